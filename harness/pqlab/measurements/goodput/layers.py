"""What each layer of a tunnel costs in goodput, beside what its headers alone would."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph
from pqlab.views.entries import Entry, worked_out
from pqlab.views.interval_figures import interval_plot
from pqlab.views.ratios import Ratio, change_cell
from pqlab.views.tables import Table, TableRow, share_cell

# A scenario's last layer: its name, its goodput ÷ that of a scenario with one layer fewer, and the model's.
_Layer = tuple[str, Ratio, float]


def blocks(goodputs: Sequence[Entry], about: str) -> Iterator[Block]:
    known = [entry for entry in goodputs if "mtus" in entry.result.details and entry.value > 0]
    alike = grouped(known, lambda e: (e.series, names.part(e.result), e.result.details.get("link_rate")))
    if layers := [layer for entries in alike.values() for layer in _layers(entries)]:
        yield Heading("What each layer costs", is_minor=True)
        yield Paragraph(
            "The goodput lost against the scenario that has one layer fewer."
            " The model is what the added headers alone would cost."
        )
        yield Gallery(_plot(layers, about))
        yield Table("Cost by layer", [_row(*layer) for layer in layers], about, is_headline=False)


def _layers(entries: Sequence[Entry]) -> Iterator[_Layer]:
    for top in sorted(entries, key=_depth):
        below = next((e for e in entries if _depth(e) == _depth(top) - 1 and e.result.expected), None)
        if below and below.result.expected and top.result.expected:
            name = f"Layer {_depth(top)}: {top.name} against {below.name}"
            yield name, Ratio(top, below), top.result.expected / below.result.expected


def _depth(entry: Entry) -> int:
    """The link has an MTU, and so has the inside of each layer."""
    return len(entry.result.details["mtus"]) - 1


def _row(name: str, ratio: Ratio, model: float) -> TableRow:
    return {
        "Layer": joined(name, ratio.top.series),
        "Measured": change_cell(ratio.interval, ratio.sides),
        "Model": change_cell(Interval(model), ratio.sides),
        "Unexplained": share_cell(ratio.interval.value - model, ratio.sides, signed=True),
    }


def _plot(layers: Sequence[_Layer], about: str) -> Iterator[figures.Figure]:
    """Without a layer whose cost is not known, since one of its sides is only a lower bound."""
    points = []
    for name, ratio, model in layers:
        if ratio.interval.low == 0 or not math.isfinite(ratio.interval.high or 0):
            continue
        low, high = (None if end is None else 1 - end for end in (ratio.interval.high, ratio.interval.low))
        lost = Interval(1 - ratio.interval.value, low, high)
        point = worked_out(ratio.sides, lost, metric="goodput_lost", unit="ratio", expected=1 - model)
        points.append(replace(point, name=name))
    if points:
        axis = joined("share of the goodput", names.origin(points[0].result))
        yield interval_plot("Goodput lost to each layer", axis, points, about)
