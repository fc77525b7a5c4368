"""What a buyer weighs: speed against size, each role's cost by platform, and PQC against classical."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from pqlab.config import algorithms
from pqlab.measurements.timing.uses import USES, Use, total_of
from pqlab.model import comparable, metrics
from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.views import figures, sides
from pqlab.views.blocks import Fold, Gallery, Paragraph, Section
from pqlab.views.entries import Entry, by, caveat, having, worked_out
from pqlab.views.figures import Figure, text
from pqlab.views.interval_figures import interval_plot
from pqlab.views.names import origin
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio

_TITLES = {"kem": "Key exchange", "signature": "Signatures"}
_MOST_UNFOLDED = 2  # platforms


def section(page: Page) -> Section:
    entries = page.ok("micro")
    is_open = len({entry.result.place for entry in entries}) <= _MOST_UNFOLDED

    def fold(title: str, note: str, gallery: Gallery) -> Fold:
        return Fold(title, [Paragraph(note), gallery], is_open, is_heading=True)

    sizes = fold(
        "Speed against size",
        "What one use sends and costs, in each algorithm's fastest build. Lower and further left is better;"
        " both axes are logarithmic.",
        Gallery(_speed_against_size(entries), "side by side"),
    )
    roles = fold(
        "Client and server",
        "The time of each role, in each platform's fastest build. The margin is the sum of its operations'.",
        Gallery(_roles(page, entries), "under one legend"),
    )
    classical = fold(
        "Post-quantum against classical",
        "Each operation as a multiple of the same operation of the algorithm that it replaces.",
        Gallery(_against_classical(entries), "side by side"),
    )
    return Section("tradeoffs", "Trade-offs", [sizes, roles, classical])


def _speed_against_size(entries: Sequence[Entry]) -> Iterator[Figure]:
    """For each platform and kind that has two algorithms or more, each in its fastest build."""
    sizes = {(entry.title, entry.result.metric): entry for entry in having(entries, unit="B")}
    points = []
    for (_, title), costs in grouped(_best(entries), lambda e: (e.result.place, e.title)).items():
        sent, operations = USES.get(_kind(costs[0]), Use())
        parts = list({e.result.operation: e for e in costs if e.result.operation in operations}.values())
        is_whole = len(parts) == len(operations) and len({part.scale for part in parts}) == 1
        is_whole = is_whole and not any(comparable.obstacle(parts[0].result, e.result) for e in parts)
        if is_whole and all((title, name) in sizes and sizes[title, name].value > 0 for name in sent):
            points.append((total_of(parts), [sizes[title, name] for name in sent]))
    for (kind, where, _), some in grouped(points, lambda point: _axis(point[0])).items():
        if len(some) > 1:
            yield _scatter(f"{_TITLES[kind]} on {where}", kind, some)


def _roles(page: Page, entries: Sequence[Entry]) -> Iterator[Figure]:
    """Platforms share an axis only in time, and a role's time is the sum of its operations'."""
    chosen = {_implementation(entry) for entry in _best(entries)}
    times = {(e.run.run_id, _task(e, e.result.operation)): e for e in having(entries, metric="time")}
    found = []
    for entry in entries:
        result, operations = entry.result, entry.result.details.get("operations", ())
        if comparable.is_sum(result) and _implementation(entry) in chosen:
            parts = [times.get((entry.run.run_id, _task(entry, name))) for name in operations]
            if parts and all(parts):
                # From what it really adds up, since rows of format 1 have the same names for other sums.
                total = total_of(
                    list(filter(None, parts)), f"The {result.operation}: {' + '.join(operations)}"
                )
                series = joined(result.place, page.which(entry.run))
                found.append(replace(total, name=entry.name, series=series))
    looks = figures.styles(found)
    for alike in grouped(found, lambda entry: entry.scale).values():
        axis = figures.axis_title(alike[0])
        for title, some in by(alike, "operation").items():
            yield interval_plot(title, axis, some, "each platform's fastest build", looks=looks, beside=alike)


def _against_classical(entries: Sequence[Entry]) -> Iterator[Figure]:
    """From their rounds together where the run had those, and else from the two results."""
    best, multiples = _best(entries), having(entries, metric="relative_cost")
    stored = {(_task(e, e.result.operation), e.result.params.get("against")): e for e in multiples}
    costs = {(e.result.place, e.result.subject, e.result.operation, e.scale): e for e in best}
    found = defaultdict[tuple[Hashable, str], list[Entry]](list)
    for entry in best:
        result, kind = entry.result, algorithms.kind(entry.result.subject)
        if not kind or not (classical := _counterpart(result.subject, entries)):
            continue
        multiple = stored.get((_task(entry, result.operation), classical))
        other = costs.get((result.place, classical, result.operation, entry.scale))
        if not multiple and other and not comparable.obstacle(result, other.result):
            interval = Ratio(entry, other).interval
            if interval.high is None or math.isfinite(interval.high):
                multiple = worked_out([entry, other], interval, metric="relative_cost", unit="ratio")
        if multiple and result.operation in algorithms.OPERATIONS[kind]:
            found[_axis(multiple), classical].append(
                replace(multiple, name=entry.title, series=result.operation)
            )
    looks = figures.styles([entry for some in found.values() for entry in some])
    for (_, classical), some in found.items():
        first = some[0].result
        axis = joined("× its cost", first.counter, origin(first))
        yield interval_plot(f"Against {classical}, on {first.place}", axis, some, looks=looks)


def _counterpart(algorithm: str, entries: Sequence[Entry]) -> str | None:
    """The classical algorithm that it replaces or, if that was not measured, one that it was set against."""
    if (twin := algorithms.replaces(algorithm)) is None or having(entries, subject=twin):
        return twin
    named = (entry.result.params.get("against") for entry in having(entries, subject=algorithm))
    return next((name for name in named if name in algorithms.CLASSICAL), None)


def _best(entries: Sequence[Entry]) -> list[Entry]:
    """Each operation's main cost, in each algorithm's fastest build on each platform."""
    works = sides.latest(sides.works(entries))
    lengths = [_signed_bytes(work[0], work[0].result.operation) for work in works]
    # Sums and multiples need one length of message.
    usual = statistics.mode([length for length in lengths if length is not None] or [0])
    works = [work for work, length in zip(works, lengths, strict=True) if length in (None, usual)]
    return [work[0] for work in sides.fastest(works) if metrics.of(work[0].result).group == "cost"]


def _kind(entry: Entry) -> str:
    return algorithms.kind(entry.result.subject) or ""


def _axis(entry: Entry) -> tuple[str, str, Hashable]:
    return _kind(entry), entry.result.place, entry.scale


def _implementation(entry: Entry) -> Hashable:
    return entry.work.without("operation", *comparable.work(entry.result))


def _task(entry: Entry, operation: str) -> Hashable:
    """Of an operation of this result's implementation, on this result's message."""
    return _implementation(entry), entry.result.build_id, operation, _signed_bytes(entry, operation)


def _signed_bytes(entry: Entry, operation: str) -> int | None:
    signs = operation.removesuffix("-prepared") in ("sign", "verify")
    return entry.result.params.get("message_bytes") if signs else None


def _scatter(title: str, kind: str, points: Sequence[tuple[Entry, Sequence[Entry]]]) -> Figure:
    named = [replace(cost, series=algorithms.family(cost.result.subject) or "") for cost, _ in points]
    sizes = {cost.title: sum(size.value for size in own) for cost, own in points}

    def hover(e: Entry) -> str:
        return f"{e.title}, {e.result.build}: {e.estimate}, {sizes[e.title]:,.0f} B{caveat([e])}"

    looks, traces = figures.styles(named), []
    for family, some in grouped(named, lambda entry: entry.series).items():
        traces.append(figures.points(some, [sizes[e.title] for e in some], looks[family], hover))
    sent, operations = USES[kind]
    x_title = " + ".join(metrics.TABLE[name].label.lower() for name in sent) + ", in bytes"
    y_title = f"{' + '.join(operations)}<br>{text(figures.axis_title(named[0]))}"
    x_axis, y_axis = figures.log_axis(list(sizes.values())), figures.log_axis([e.value for e in named])
    layout = figures.xy_layout(x_title, x_axis, y_title, y_axis, l=76, t=18)
    layout = figures.named_in_margin(
        layout, [(sizes[e.title], e.value, e.title, looks[e.series].colour) for e in named]
    )
    data = [figures.plotted(entry) | {"bytes": sizes[entry.title]} for entry in named]
    of = [*named, *(size for _, own in points for size in own)]
    return Figure(title, traces, layout, of, figures.keys(named, looks), data, "speed against size")
