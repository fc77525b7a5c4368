"""What a buyer weighs: speed against size, each role's cost by platform, and PQC against classical."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from pqlab.config import algorithms
from pqlab.model import comparable
from pqlab.model.groups import grouped
from pqlab.model.metrics import COST_METRICS
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views import figures, rows, sides
from pqlab.views.figures import Figure, Json, text, xy_layout
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Entry, Page, caveat, worked_out
from pqlab.views.ratios import Ratio

# By kind: what one use sends, the operations that it takes, and the classical algorithm that it replaces.
_USES = {
    "kem": (("public_key_size", "ciphertext_size"), ("keygen", "encaps", "decaps"), "X25519"),
    "signature": (("public_key_size", "signature_size"), ("sign", "verify"), "ECDSA-P256"),
}
_TITLES = {"kem": "Key exchange", "signature": "Signatures"}
_SIDES = ("middle right", "middle left")  # of a label, since a draft and its standard lie close together


def speed_against_size(page: Page) -> Iterator[Figure]:
    """For each platform and kind that has two algorithms or more, each in its fastest build."""
    sizes = {(_name(e), e.result.metric): e for e in page.ok("micro") if e.result.unit == "B"}
    points = []
    for costs in grouped(_best(page), lambda entry: (entry.result.place, _name(entry))).values():
        subject = _name(costs[0])
        sent, operations, _ = _USES.get(algorithms.kind(costs[0].result.subject) or "", ((), (), ""))
        parts = list({e.result.operation: e for e in costs if e.result.operation in operations}.values())
        is_whole = len(parts) == len(operations) and len(set(map(_scale, parts))) == 1
        is_whole = is_whole and not any(comparable.obstacle(parts[0].result, e.result) for e in parts)
        if is_whole and all((subject, name) in sizes for name in sent):
            points.append((_sum(parts), [sizes[subject, name] for name in sent]))
    by_axis = grouped(
        points, lambda p: (p[0].result.place, algorithms.kind(p[0].result.subject), _scale(p[0]))
    )
    for (where, kind, _), some in by_axis.items():
        if len(some) > 1 and kind:
            yield _scatter(f"{_TITLES[kind]} on {where}", kind, some)


def roles(page: Page) -> Iterator[Figure]:
    """Platforms share an axis only in time, and a role's time is the sum of its operations'."""
    chosen = {(e.result.place, e.result.subject, e.result.build) for e in _best(page)}
    times = {_work(e.result, e.result.operation): e for e in page.ok("micro") if e.result.metric == "time"}
    found = []
    for entry in page.ok("micro"):
        result = entry.result
        if comparable.is_sum(result) and (result.place, result.subject, result.build) in chosen:
            parts = [times.get(_work(result, name)) for name in result.details.get("operations", ())]
            if parts and all(parts):
                title = _role_title(result)
                total = _sum(list(filter(None, parts)), title)
                found.append(
                    replace(total, name=entry.name, series=joined(result.place, page.which(entry.run)))
                )
    looks = figures.styles(found)
    for (_, counter, origin), alike in grouped(found, _scale).items():
        axis = joined(f"s ({counter or 'counter unknown'})", origin.removesuffix("measured"))
        for title, some in grouped(alike, lambda entry: entry.result.operation).items():
            yield interval_plot(title, axis, some, looks, alike, "each platform's fastest build")


def _role_title(result: Result) -> str:
    """From what it really adds up, since rows of format 1 have the same names for other sums."""
    return f"The {result.operation}: {' + '.join(result.details['operations'])}"


def _work(result: Result, operation: str) -> Hashable:
    size = result.params.get("message_bytes") if operation in ("sign", "verify") else None
    return result.run_id, result.place, result.subject, result.build_id, operation, size


def against_classical(page: Page) -> Iterator[Figure]:
    """From their rounds together where the run had those, and else from the two results."""
    best = _best(page)
    stored = {
        (
            e.result.place,
            e.result.subject,
            e.result.build,
            e.result.operation,
            _signed_bytes(e),
            e.result.params.get("against"),
        ): e
        for e in page.ok("micro")
        if e.result.metric == "relative_cost"
    }
    costs = {(e.result.place, e.result.subject, e.result.operation, _scale(e)): e for e in best}
    found = []
    for entry in best:
        result, kind = entry.result, algorithms.kind(entry.result.subject)
        if kind not in _USES or result.subject in algorithms.CLASSICAL:
            continue
        classical = _USES[kind][2]
        multiple = stored.get(
            (result.place, result.subject, result.build, result.operation, _signed_bytes(entry), classical)
        )
        other = costs.get((entry.result.place, classical, result.operation, _scale(entry)))
        if not multiple and other and not comparable.obstacle(result, other.result):
            interval = Ratio(entry, other).interval
            if interval.high is None or math.isfinite(interval.high):
                multiple = worked_out([entry, other], interval, metric="relative_cost", unit="ratio")
        if multiple and result.operation in algorithms.OPERATIONS[kind]:
            found.append((classical, replace(multiple, name=_name(entry), series=result.operation)))
    looks = figures.styles(entry for _, entry in found)
    for (classical, where, _), some in grouped(
        found, lambda p: (p[0], p[1].result.place, _scale(p[1]))
    ).items():
        entries = [entry for _, entry in some]
        first = entries[0].result
        axis = joined(f"× the cost of {classical}", first.counter, first.origin.removesuffix("measured"))
        yield interval_plot(f"Against {classical}, on {where}", axis, entries, looks)


def _best(page: Page) -> list[Entry]:
    """Each operation's main cost, in each algorithm's fastest build on each platform."""
    micro = [item for item in sides.latest(sides.items(page)) if item[0].result.kind == "micro"]
    sizes = Counter(_signed_bytes(item[0]) for item in micro if _signed_bytes(item[0]) is not None)
    usual = max(sizes, key=sizes.__getitem__, default=None)  # Sums and multiples need one length of message.
    micro = [item for item in micro if _signed_bytes(item[0]) in (None, usual)]
    mains = (
        [entry for entry in item if entry.result.metric in COST_METRICS] for item in sides.fastest(micro)
    )
    return [min(own, key=lambda entry: COST_METRICS.index(entry.result.metric)) for own in mains if own]


def _name(entry: Entry) -> str:
    return comparable.title(entry.result)


def _signed_bytes(entry: Entry) -> int | None:
    signs = entry.result.operation.removesuffix("-prepared") in ("sign", "verify")
    return entry.result.params.get("message_bytes") if signs else None


def _scale(entry: Entry) -> tuple[str, str | None, str]:
    return entry.result.unit, entry.result.counter, entry.result.origin


def _sum(parts: Sequence[Entry], operation: str | None = None) -> Entry:
    """Their margins are added, which holds however their errors go together."""
    lows, highs = ([getattr(part.result, end) for part in parts] for end in ("ci_low", "ci_high"))
    total = sum(part.value for part in parts)
    interval = Interval(total) if None in lows + highs else Interval(total, sum(lows), sum(highs))
    return worked_out(parts, interval, operation=operation or "+".join(p.result.operation for p in parts))


def _scatter(title: str, kind: str, points: Sequence[tuple[Entry, Sequence[Entry]]]) -> Figure:
    named = [replace(cost, series=algorithms.family(cost.result.subject) or "") for cost, _ in points]
    sizes = {
        id(entry): sum(size.value for size in own) for entry, (_, own) in zip(named, points, strict=True)
    }
    looks, first = figures.styles(named), named[0].result
    traces: list[Json] = [
        {
            **{"type": "scatter", "mode": "markers+text", "cliponaxis": False},
            **{"x": [sizes[id(entry)] for entry in some], "y": [entry.value for entry in some]},
            "error_y": {
                "array": [(entry.result.ci_high or entry.value) - entry.value for entry in some],
                **{"color": looks[family].colour, "thickness": 1, "width": 0},
            },
            # The legend has the family, so a point needs only the rest of its name.
            "text": [text(_name(e).removeprefix(family).strip("-") or family) for e in some],
            **{
                "textposition": _SIDES[number % len(_SIDES)],
                "textfont": {"size": 10, "color": looks[family].colour},
            },
            "marker": {
                **{"color": looks[family].colour, "size": 8},
                "symbol": [looks[family].symbol + ("-open" if entry.marks else "") for entry in some],
            },
            "hoverinfo": "text",
            "hovertext": [
                text(f"{_name(e)}, {e.result.build}: {e.estimate}, {sizes[id(e)]:,.0f} B{caveat([e])}")
                for e in some
            ],
            "customdata": list(map(figures.result_ids, some)),
        }
        for number, (family, some) in enumerate(grouped(named, lambda entry: entry.series).items())
    ]
    sent, operations, _ = _USES[kind]
    x_title = " + ".join(name.removesuffix("_size").replace("_", " ") for name in sent) + ", in bytes"
    unit = joined(
        f"{first.unit} ({first.counter or 'counter unknown'})", first.origin.removesuffix("measured")
    )
    log = {"type": "log", "tickformat": "~s", "dtick": "D2"}
    layout = xy_layout(x_title, log, f"{' + '.join(operations)}<br>{text(unit)}", log)
    layout["margin"] |= {"l": 76, "t": 18, "r": 40}
    data = [rows.plotted(entry) | {"bytes": sizes[id(entry)]} for entry in named]
    of = [*named, *(size for _, own in points for size in own)]
    return Figure(
        title, {"data": traces, "layout": layout}, data, figures.keys(named, looks), of, "speed against size"
    )
