"""Results of any kind, for those that no measurement's own section shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Gallery, Section
from pqlab.views.entries import Entry, Label, by
from pqlab.views.interval_figures import interval_plot
from pqlab.views.tables import metric_label, model_below, pivot

_LABELS: dict[str, Label] = {
    "Subject": lambda entry: entry.title,
    "Operation": lambda entry: entry.result.operation,
    "Settings": lambda entry: names.settings(entry.result, *names.said_apart()),
    "Where": lambda entry: joined(entry.series, entry.result.place),
}


def sections(entries: Sequence[Entry]) -> Iterator[Section]:
    by_kind = by(entries, "kind")
    blocks = [block for kind, some in by_kind.items() for block in overview(f"Results of kind {kind}", some)]
    yield Section("other", "Other results", blocks)


def overview(title: str, entries: Sequence[Entry]) -> list[Block]:
    """A figure for each operation and metric, and one table of them all."""
    return [Gallery(_plots(entries), "under one legend"), pivot(title, entries, _LABELS, below=model_below)]


def _plots(entries: Sequence[Entry]) -> Iterator[figures.Figure]:
    placed = [replace(entry, series=_LABELS["Where"](entry)) for entry in entries]
    looks = figures.styles(placed)
    for some in grouped(placed, lambda e: (e.result.operation, e.result.metric, e.scale)).values():
        first = some[0].result
        axis = joined(units.written(first.unit), first.counter, names.origin(first))
        yield interval_plot(f"{metric_label(some[0])}: {first.operation}", axis, some, looks=looks)
