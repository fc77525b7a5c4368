"""Runs, platforms or builds side by side: which results are of the same thing, and their ratios."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from pqlab.config import algorithms
from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import COST_METRICS
from pqlab.model.words import joined, run_name
from pqlab.views.page import Entry, Page
from pqlab.views.ratios import Ratio
from pqlab.views.tables import Label

_COSTS = (*COST_METRICS, "cycles_per_byte", "time_per_byte", "goodput", "packet_rate")
_MAIN = distinct(operation for operations in algorithms.OPERATIONS.values() for operation in operations)

Item = Sequence[Entry]  # one operation of one build in one place, in each of its metrics


@dataclass(frozen=True)
class Lineup:
    """What is side by side in one table. `rows` has, for each thing measured, each side's items."""

    title: str
    about: str
    sides: Sequence[str]
    rows: Sequence[dict[str, list[Item]]]
    metrics: Sequence[str]  # in the order of preference

    def ratios(self, reference: str) -> Iterator[tuple[Entry, dict[str, Ratio]]]:
        """Each of the reference's results that another side has too, with the others' ratios to it."""
        for row in self.rows:
            for item in row.get(reference, ()):
                found = {
                    side: ratio
                    for side, items in row.items()
                    if side != reference and (other := _partner(item, items, len(row[reference])))
                    if (ratio := self._ratio(other, item))
                }
                if found:
                    yield next(iter(found.values())).bottom, found

    def _ratio(self, top: Item, bottom: Item) -> Ratio | None:
        shared = [
            Ratio(one, other)
            for one in top
            for other in bottom
            if (one.result.metric, one.result.unit) == (other.result.metric, other.result.unit)
            and not comparable.obstacle(one.result, other.result)
        ]
        return min(shared, key=lambda ratio: self.metrics.index(ratio.top.result.metric), default=None)


def lineups(page: Page) -> list[Lineup]:
    """Every way in which the page has two sides that measured something in common."""
    every = items(page)
    micro = [item for item in latest(every) if item[0].result.kind == "micro"]
    tunnels = [item for item in latest(every) if item[0].result.kind == "tunnel"]
    by_time = ["time", *_COSTS]  # A cycle is not as long on one platform as on another.
    found = [
        _lineup(
            "Runs",
            "",
            every,
            lambda e: run_name(e.run),
            lambda e: (e.result.place, e.result.library, e.result.variant),
        ),
        _lineup(
            "Platforms",
            "each with its fastest build",
            fastest(micro),
            lambda e: e.result.place,
            metrics=by_time,
        ),
        _lineup("Testbeds", "", tunnels, lambda e: e.result.place),
    ]
    for where, own in grouped(micro, lambda item: item[0].result.place).items():
        found.append(_lineup("Builds", f"on {where}", own, lambda e: e.result.build or "unnamed"))
    return [each for each in found if any(next(each.ratios(side), None) for side in each.sides)]


def items(page: Page) -> list[Item]:
    def identity(e: Entry) -> Hashable:
        return e.run.run_id, e.result.place, e.series, e.result.subject, e.result.operation, _params(e)

    costs = [
        entry
        for entry in (*page.ok("micro"), *page.ok("tunnel"))
        if entry.result.metric in _COSTS and entry.value > 0
        if entry.result.origin not in ("published", "simulated") and not comparable.is_sum(entry.result)
    ]
    return list(grouped(costs, identity).values())


def latest(some: Sequence[Item]) -> list[Item]:
    """Of what was measured more than once, the last."""
    return list(
        {(i[0].result.place, i[0].result.build, *_what(i[0]), _params(i[0])): i for i in some}.values()
    )


def fastest(some: Sequence[Item]) -> list[Item]:
    """For each algorithm on each platform, the items of the build that has the most, at the least cost."""

    def cost(item: Item) -> tuple[int, float]:
        main = min(item, key=lambda entry: _COSTS.index(entry.result.metric))
        return _COSTS.index(main.result.metric), main.value

    def rank(own: Sequence[Item]) -> tuple[int, int, float]:
        main = [cost(item) for item in own if item[0].result.operation in _MAIN] or list(map(cost, own))
        return -len(main), max(metric for metric, _ in main), sum(value for _, value in main)

    rivals = grouped(some, lambda item: (item[0].result.place, comparable.title(item[0].result))).values()
    return [i for each in rivals for i in min(grouped(each, lambda i: i[0].result.build).values(), key=rank)]


def _lineup(
    title: str,
    about: str,
    some: Sequence[Item],
    side: Label,
    within: Callable[[Entry], Hashable] = lambda _: None,
    metrics: Sequence[str] = _COSTS,
) -> Lineup:
    alike = grouped(some, lambda item: (_what(item[0]), within(item[0]))).values()
    rows = [grouped(each, lambda item: side(item[0])) for each in alike]
    return Lineup(title, about, distinct(side(item[0]) for item in some), rows, metrics)


def _partner(item: Item, others: Sequence[Item], own_count: int) -> Item | None:
    """The one with its parameters. Where each side has just one, that one, whatever its parameters."""
    same = [other for other in others if _params(other[0]) == _params(item[0])]
    return same[-1] if same else others[0] if len(others) == own_count == 1 else None


def _what(entry: Entry) -> tuple[str, str]:
    return comparable.title(entry.result), entry.result.operation


def _params(entry: Entry) -> str:
    return joined(*(f"{key} {value}" for key, value in sorted(comparable.work(entry.result).items())))
