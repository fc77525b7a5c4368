"""The terminal's table of operations: one row for each thing measured, and one column for each build."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from pqlab.model import comparable, units
from pqlab.model.metrics import COST_METRICS
from pqlab.model.records import Result
from pqlab.views.operations import Names

Table = tuple[str, Sequence[str], Sequence[Sequence[str]]]  # a title, headers and rows
Figure = Callable[[Result], str]

_BEST_FIRST = ("cycles_per_byte", "time_per_byte", *COST_METRICS)
_ALWAYS_SHOWN = ("ratio", "relative_cost", "energy")
_UNNAMED = ("cycles", "instructions", "cycles_per_byte")  # The unit says which it is.


def headlines(results: Sequence[Result]) -> list[Result]:
    """The cost that each timing gave, by the best metric that it has."""
    costs = [result for result in results if result.metric in _BEST_FIRST and not comparable.is_sum(result)]
    metrics: dict[Hashable, set[str]] = defaultdict(set)
    for result in costs:
        metrics[_timing(result)].add(result.metric)
    best = [cost for cost in costs if cost.metric == min(metrics[_timing(cost)], key=_BEST_FIRST.index)]
    return best + [result for result in results if result.metric in _ALWAYS_SHOWN]


def tables(shown: Sequence[Result], every: Sequence[Result], figure: Figure) -> Iterator[Table]:
    """A table for each platform. The times that stand beside the cycles are found among `every`."""
    times = {_timing(r): r for r in every if r.metric == "time" and r.status == "ok" and r.samples}
    for platform in dict.fromkeys(result.platform for result in shown):
        here = [result for result in shown if result.platform == platform]
        here.sort(key=lambda result: result.status != "ok")  # Gaps are found first, and belong last.
        builds, names = list(dict.fromkeys(result.build or "" for result in here)), Names(here)
        cells: dict[str, dict[str, dict[str, list[str]]]] = defaultdict(lambda: defaultdict(dict))
        seen: Counter[Hashable] = Counter()
        for result in here:
            title, what, build = comparable.title(result), _what(result, names), result.build or ""
            seen[title, what, build] += 1
            if (count := seen[title, what, build]) > 1:
                what += f", repeat {count}"
            time = (
                times.get(_timing(result)) if result.status == "ok" and result.metric in _BEST_FIRST else None
            )
            cells[title][what][build] = [figure(result), *_speed(result, time)]
        rows = [(title, what, row) for title, own in cells.items() for what, row in own.items()]
        heading = f"Operations on {platform}, with 95% intervals"
        if len(builds) == 1 and any(len(row[builds[0]]) > 1 for _, _, row in rows):
            headers = ["Algorithm", "Operation", *builds, "Time", "A second"]
            yield heading, headers, [[title, what, *row[builds[0]]] for title, what, row in rows]
        else:
            lines = [[title, what, *(_lines(row.get(b, [""])) for b in builds)] for title, what, row in rows]
            yield heading, ["Algorithm", "Operation", *builds], lines


def _what(result: Result, names: Names) -> str:
    what = names.of(result)
    if "against" in result.params:
        return f"{what} ÷ {result.params['against']}"
    return what if result.metric in _UNNAMED else f"{what} {result.metric}"


def _speed(cost: Result, time: Result | None) -> list[str]:
    """The time of one operation, unless that is the cost itself, and how many one core does in a second."""
    if not time or not time.value or (cost is time and cost.counter != "clock"):
        return []
    low, high = (1 / end if end else None for end in (time.ci_high, time.ci_low))
    rate = units.format_estimate(1 / time.value, low, high, "op/s")
    return ["" if cost is time else units.format_estimate(time.value, time.ci_low, time.ci_high, "s"), rate]


def _lines(parts: Sequence[str]) -> str:
    return "\n".join(filter(None, [parts[0], ", ".join(filter(None, parts[1:]))]))


def _work(result: Result) -> Hashable:
    where = result.platform, result.origin, result.build, result.build_id
    return where, result.subject, result.operation, repr(sorted(comparable.work(result).items()))


def _timing(result: Result) -> Hashable:
    """Results that come from the same launches share it."""
    return _work(result), result.samples[0].pair_id if result.samples else None
