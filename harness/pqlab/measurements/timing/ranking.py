"""The builds of each algorithm in order, the fastest first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pqlab.config import algorithms
from pqlab.conformance.verdict import weakest
from pqlab.measurements.timing.uses import USES, total_of
from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.views.entries import Entry
from pqlab.views.ratios import Ratio, multiple_cell
from pqlab.views.tables import Content, Table, TableRow, Text

EXPLANATION = (
    "The rank is by the cost of one use: all three operations of a key exchange, or to sign and to verify."
    " A build shares a rank unless it is surely slower than the first build of that rank."
)
_COSTS = ("keygen", "encaps / sign", "decaps / verify")
_HEADINGS = {"encaps": "encaps / sign", "sign": "encaps / sign"}
_HEADINGS |= {"decaps": "decaps / verify", "verify": "decaps / verify", "keygen": "keygen"}


@dataclass(frozen=True)
class _Build:
    """One build's costs for one algorithm, by operation, and the operations that it is ranked by."""

    costs: Mapping[str, Entry]
    ranked_by: Sequence[str]

    @property
    def first(self) -> Entry:
        return next(iter(self.costs.values()))

    @cached_property
    def use(self) -> Entry | None:
        parts = [self.costs.get(operation) for operation in self.ranked_by]
        sound = [part for part in parts if part and part.result.status == "ok" and part.value > 0]
        return total_of(sound) if sound and len(sound) == len(parts) else None

    @property
    def can_be_ranked(self) -> bool:
        """Not if it was disturbed or has no interval, for then nothing is surely slower or faster than it."""
        return (
            self.use is not None and not self.use.result.is_disturbed and self.use.result.ci_low is not None
        )

    def against(self, other: "_Build") -> Ratio | None:
        if not self.use or not other.use or self.use.scale != other.use.scale:
            return None
        return None if comparable.obstacle(self.use.result, other.use.result) else Ratio(self.use, other.use)


def table(platform: str, costs: Sequence[Entry], multiples: Sequence[Entry]) -> Table:
    """It has no rows unless some algorithm has two builds. `multiples` say what each was set against."""
    costs = [cost for cost in costs if cost.result.operation in _HEADINGS and _kind(cost) in USES]
    rivals = [builds for own in grouped(costs, _contest).values() for builds in _by_scale(list(_builds(own)))]
    every = [build for builds in rivals for build in builds]
    rows = [row for builds in rivals for row in _rows(builds, every, multiples)]
    return Table(
        "Libraries, ranked", rows if len(every) > len(rivals) else [], f"on {platform}", repeated=_COSTS
    )


def _kind(entry: Entry) -> str:
    return algorithms.kind(entry.result.subject) or ""


def _contest(entry: Entry) -> tuple[str, str]:
    """Only one version of one algorithm is ranked together, and only figures of one origin."""
    return entry.title, entry.result.origin


def _builds(costs: Sequence[Entry]) -> Iterator[_Build]:
    """A library that only verifies is ranked with the others by that alone."""
    by_build = [
        {cost.result.operation: cost for cost in own if cost.result.status != "skipped"}
        for own in grouped(_of_one_message(costs), lambda cost: cost.series).values()
    ]
    is_verifier = any(list(own) == ["verify"] for own in by_build)
    ranked_by = ["verify"] if is_verifier else USES[_kind(costs[0])].operations
    return (_Build(own, ranked_by) for own in by_build if own)


def _by_scale(builds: Sequence[_Build]) -> list[list[_Build]]:
    """Seconds are not ranked with cycles. A build that has no cost of a use goes with the first that has."""
    first = next((build.use.scale for build in builds if build.use), None)
    return list(grouped(builds, lambda build: build.use.scale if build.use else first).values())


def _of_one_message(costs: Sequence[Entry]) -> list[Entry]:
    lengths = distinct(cost.result.params.get("message_bytes") for cost in costs)
    length = next((each for each in lengths if each is not None), None)
    return [cost for cost in costs if cost.result.params.get("message_bytes") in (None, length)]


def _rows(
    builds: Sequence[_Build], every: Sequence[_Build], multiples: Sequence[Entry]
) -> Iterator[TableRow]:
    builds = sorted(builds, key=lambda build: build.use.value if build.use else math.inf)
    fastest, ranks = builds[0], _ranks(builds)
    for build in builds:
        behind = build.against(fastest)
        row: dict[str, Content] = {
            "Algorithm": build.first.title,
            "Rank": Text(str(ranks.get(id(build), ""))),
            "Build": build.first.series,
            **dict.fromkeys(_COSTS, Text()),
        }
        row |= {_HEADINGS[operation]: cost for operation, cost in build.costs.items()}
        row["Against the fastest"] = _multiple(behind) if behind and build is not fastest else Text()
        row["Against classical"] = _against_classical(build, every, multiples)
        row["Evidence"] = weakest(cost.result.evidence for cost in build.costs.values())
        yield row


def _ranks(builds: Sequence[_Build]) -> dict[int, int]:
    """By each build's `id`. The builds are in order, and one alone has no rank."""
    sound = [build for build in builds if build.can_be_ranked]
    sound = [build for build in sound if build.against(sound[0])]
    if len(sound) < 2:
        return {}
    found, leader, rank = {}, sound[0], 1
    for place, build in enumerate(sound, 1):
        if (step := build.against(leader)) and step.verdict == "slower":
            leader, rank = build, place
        found[id(build)] = rank
    return found


def _against_classical(build: _Build, every: Sequence[_Build], multiples: Sequence[Entry]) -> Text:
    """In the build that the run set it against, which is its own library's where that has one."""
    own = build.first
    for multiple in multiples:
        name, its_build = multiple.result.params.get("against"), multiple.result.details.get("against_build")
        if (multiple.title, multiple.series) != (own.title, own.series) or name not in algorithms.CLASSICAL:
            continue
        for other in every:
            is_it = (other.first.result.subject, other.first.result.build) == (name, its_build)
            if is_it and (ratio := build.against(_Build(other.costs, build.ranked_by))):
                is_own = other.first.result.library == own.result.library
                return _multiple(ratio, name if is_own else f"{name} of {other.first.result.library}")
    return Text()


def _multiple(ratio: Ratio, of: str = "") -> Text:
    return multiple_cell(ratio.interval, ratio.sides, note=of, restates=True)
