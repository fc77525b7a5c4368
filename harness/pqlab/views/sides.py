"""Runs, platforms or builds side by side: which results are of the same thing, and their ratios."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from pqlab.config import algorithms
from pqlab.model import comparable, metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import run_name
from pqlab.views.entries import Entry, Label
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio

_MAIN = distinct(operation for operations in algorithms.OPERATIONS.values() for operation in operations)

Work = Sequence[Entry]  # one operation of one build in one place, in each of its metrics, the main one first


@dataclass(frozen=True)
class SideBySide:
    """What is in one table. `rows` has, for each thing measured, each side's work."""

    title: str
    about: str
    sides: Sequence[str]
    rows: Sequence[dict[str, list[Work]]]

    def ratios(self, reference: str) -> Iterator[tuple[Entry, dict[str, Ratio]]]:
        """Each of the reference's results that another side has too, with the others' ratios to it."""
        for row in self.rows:
            for work in row.get(reference, ()):
                found = {
                    side: ratio
                    for side, others in row.items()
                    if side != reference and (other := _partner(work, others, len(row[reference])))
                    if (ratio := self._ratio(other, work))
                }
                if found:
                    yield next(iter(found.values())).bottom, found

    def _ratio(self, top: Work, bottom: Work) -> Ratio | None:
        shared = [
            Ratio(one, other)
            for one in top
            for other in bottom
            if (one.result.metric, one.result.unit) == (other.result.metric, other.result.unit)
            and not comparable.obstacle(one.result, other.result)
        ]
        if self.title == "Platforms":  # A cycle is not as long on one platform as on another.
            shared.sort(key=lambda ratio: ratio.top.result.metric != "time")
        return shared[0] if shared else None


def of(page: Page) -> list[SideBySide]:
    """Every way in which the page has two sides that measured something in common."""
    every = works(page.ok())
    of_networks = grouped(latest(every), lambda work: _is_of_a_network(work[0]))
    of_builds = of_networks.get(False, [])
    found = [
        _side_by_side("Runs", "", every, lambda e: run_name(e.run), "place", "library", "variant"),
        _side_by_side("Platforms", "each with its fastest build", fastest(of_builds), _place),
        _side_by_side("Testbeds", "", of_networks.get(True, []), _place),
    ]
    for where, own in grouped(of_builds, lambda work: _place(work[0])).items():
        found.append(_side_by_side("Builds", f"on {where}", own, lambda e: e.result.build or "unnamed"))
    return [each for each in found if any(next(each.ratios(side), None) for side in each.sides)]


def works(entries: Sequence[Entry]) -> list[Work]:
    order = _compared_metrics()
    costs = [
        entry
        for entry in entries
        if entry.result.metric in order and entry.value > 0
        if entry.result.origin not in ("published", "simulated") and not comparable.is_sum(entry.result)
    ]
    alike = grouped(costs, lambda entry: (entry.run.run_id, entry.series, entry.work)).values()
    return [sorted(work, key=lambda entry: order.index(entry.result.metric)) for work in alike]


def latest(some: Sequence[Work]) -> list[Work]:
    """Of what was measured more than once, the last."""
    return list({(work[0].title, work[0].work.without("version")): work for work in some}.values())


def fastest(some: Sequence[Work]) -> list[Work]:
    """For each algorithm on each platform, the work of the build that has the most, at the least cost."""
    order = _compared_metrics()

    def rank(own: Sequence[Work]) -> tuple[int, int, float]:
        costs = [work[0] for work in own]
        main = [cost for cost in costs if cost.result.operation in _MAIN] or costs
        sign = -1 if metrics.of(main[0].result).better == "higher" else 1
        return -len(main), max(order.index(e.result.metric) for e in main), sign * sum(e.value for e in main)

    found: list[Work] = []
    for rivals in grouped(some, lambda work: (_place(work[0]), work[0].title)).values():
        found += min(grouped(rivals, lambda work: work[0].result.build).values(), key=rank)
    return found


def _compared_metrics() -> list[str]:
    return distinct([*metrics.names("cost", "cost per byte", "rate"), *metrics.headlines()])


def _is_of_a_network(entry: Entry) -> bool:
    """An imported rate has no testbed."""
    return bool(entry.result.testbed) or metrics.of(entry.result).group == "rate"


def _place(entry: Entry) -> str:
    return entry.result.place


def _side_by_side(title: str, about: str, some: Sequence[Work], side: Label, *within: str) -> SideBySide:
    """The sides of a row may differ in anything but what was measured, and the columns `within`."""

    def what(work: Work) -> Hashable:
        return work[0].title, *(getattr(work[0].result, name) for name in ("kind", "operation", *within))

    rows = [grouped(each, lambda work: side(work[0])) for each in grouped(some, what).values()]
    return SideBySide(title, about, distinct(side(work[0]) for work in some), rows)


def _partner(work: Work, others: Sequence[Work], own_count: int) -> Work | None:
    """The likest with its parameters. Where each side has just one, that one, whatever its parameters."""
    own = work[0].result
    if same := [other for other in others if comparable.work(other[0].result) == comparable.work(own)]:
        return min(reversed(same), key=lambda other: len(own.key.differences(other[0].result.key)))
    return others[0] if len(others) == own_count == 1 else None
