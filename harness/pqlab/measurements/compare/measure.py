"""Compares two builds, operation by operation."""

import json
import logging
import math
import secrets
import statistics
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.builds.implementations import Gap, Implementation
from pqlab.builds.platform import COUNTED, Platform
from pqlab.conformance.verdict import weakest
from pqlab.measurements.compare import gains
from pqlab.measurements.compare.paired import SIDES, PairedComparison, Terms, WrongSideError
from pqlab.measurements.counts import counting
from pqlab.microbench import machine, throttling
from pqlab.microbench.figures import CounterScale, Figures, skipped
from pqlab.microbench.precheck import CheckedImplementation, precheck
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.microbench.tasks import Task, derive_seed, own_basic_tasks
from pqlab.model import comparable
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts, Point, RawOutput, Record, Result, Sample
from pqlab.model.verdicts import Comparison
from pqlab.stats import paired
from pqlab.stats.intervals import Interval, ratio_interval, with_interval
from pqlab.stats.paired import PairedJudgement

log = logging.getLogger(__name__)

METRIC = "ratio"
_SHARE_FOR_A_COST = 0.1  # of the time limit, and on top of it
_EVERY_TASK = Task("all")
Resolved = Mapping[str, Implementation | Gap]


@dataclass(frozen=True)
class _Row:
    """A row of the table is a result of the new build, with the metric `ratio`."""

    base: CheckedImplementation
    new: CheckedImplementation
    task: Task
    counter: str

    @property
    def sides(self) -> tuple[CheckedImplementation, ...]:
        return self.base, self.new

    def failed(self, error: PqlabError, samples: tuple[Sample, ...] = ()) -> Result:
        params = {"against": str(self.base)}
        return self.new.failed(self.task, METRIC, error, params=params, counter=self.counter, samples=samples)

    def judged(
        self, judgement: PairedJudgement, terms: Terms, samples: tuple[Sample, ...], more: Facts
    ) -> Result:
        details = {
            **_stored(judgement.verdict),
            "threshold": terms.threshold,
            "rows": terms.rows,
            "strict_interval": [judgement.strict.low, judgement.strict.high],
            "against_build_id": self.base.build.build_id,
            **more,
        }
        for side in self.sides:
            details |= side.conformance.omissions(self.task.name)
        ratio, params = judgement.ratio, {"against": str(self.base)}
        row = self.new.result(self.task, METRIC, params=params, counter=self.counter, value=ratio.value)
        evidence = weakest(side.conformance.evidence_of(self.task.name) for side in self.sides)
        return with_interval(replace(row, samples=samples, evidence=evidence, details=details), ratio)


def compare(
    platform: Platform,
    base: Resolved,
    new: Resolved,
    terms: Terms,
    seed: int,
    tasks: Mapping[str, Sequence[Task]] = {},
) -> Iterator[Record]:
    """`tasks` names, for an algorithm, other tasks than its basic ones."""
    built = [side for name in new for side in (base[name], new[name]) if isinstance(side, Implementation)]
    calibration = yield from machine.introduce(platform, built[-1].build if built else None)
    scale = CounterScale(calibration.counter)

    table = []
    for name in new:
        before = yield from precheck(base[name], scale.metric)
        after = yield from precheck(new[name], scale.metric)
        if before and after and (refusal := _refusal(before, after)):
            yield refusal
        elif before and after:
            own = tasks.get(name) or own_basic_tasks(after)
            table += [_Row(before, after, task, scale.counter) for task in own]
        elif before:
            yield from _one_sided(before, new[name], "removed")
        elif after:
            yield from _one_sided(after, base[name], "added")

    terms = replace(terms, rows=max(terms.rows, len(table)))
    for row in table:
        log.info("Comparing %s %s", row.new.algorithm, row.task.name)
        if scale.counter == COUNTED:
            yield from _counted(row, terms)
        else:
            own_seed = derive_seed(seed, row.new.algorithm)
            comparison = PairedComparison(row.sides, row.task, calibration, terms, own_seed)
            yield from throttling.Watch(platform).judge(_timed(row, comparison))


def _stored(verdict: Comparison) -> Facts:
    """The details from which `Result.comparison` reads it."""
    return {"verdict": verdict}


def _refusal(base: CheckedImplementation, new: CheckedImplementation) -> Result | None:
    """The row of a comparison that may not be made, as of two versions of an algorithm."""
    one, other = (side.result(_EVERY_TASK, METRIC, value=1) for side in (base, new))
    why = comparable.obstacle(one, other)
    return replace(skipped(other, why), details=_stored("inconclusive")) if why else None


def _one_sided(
    only: CheckedImplementation, other: Implementation | Gap, verdict: Comparison
) -> Iterator[Result]:
    if isinstance(other, Gap) and other.status == "skipped":  # A side that failed has its own results.
        # Two libraries, or two variants, may well differ in what they have. A revision should lose nothing.
        is_revision = other.spec.name == only.build.library
        is_lost = verdict == "removed" and is_revision and other.algorithm not in other.spec.offered()
        reason, details = f"{verdict}: only {only} has it", {**_stored(verdict), "is_lost": is_lost}
        yield only.result(_EVERY_TASK, METRIC, status="skipped", reason=reason, details=details)


def _counted(row: _Row, terms: Terms) -> Iterator[Record]:
    """The ratio is exact if both builds did the same work. If not, it is an estimate over the inputs."""
    counts = []
    for side in row.sides:
        try:
            counts.append(counting.count(side, row.task))
        except PqlabError as error:
            yield from side.blame(error)
            yield row.failed(error)
            return
    base, new = counts
    yield from [base.cost, new.cost] if base.cost.build != new.cost.build else [new.cost]
    if base.work and base.work == new.work:
        exact = sum(new.totals) / sum(base.totals)
        ratio = strict = Interval(exact, exact, exact)
    else:
        ratio = ratio_interval(new.totals, base.totals)
        strict = ratio_interval(new.totals, base.totals, 1 - paired.FALSE_ALARMS / terms.rows)
    judgement = PairedJudgement(paired.verdict(ratio, strict, terms.threshold), ratio, strict)
    samples = counting.by_input(top / bottom for top, bottom in zip(new.totals, base.totals, strict=True))
    costs = {"base": base.cost.number, "new": new.cost.number, "unit": new.cost.unit}
    gained = gains.counted(base, new) if judgement.verdict == "slower" else {}
    yield counting.marked(row.judged(judgement, terms, samples, {"costs": costs, **gained}), base, new)


def _timed(row: _Row, comparison: PairedComparison) -> Iterator[Record]:
    try:
        judgement = comparison.run()
        gained = _gains(row, comparison, judgement)
    except PqlabError as error:
        if isinstance(error, WrongSideError):
            yield from row.sides[SIDES.index(error.side)].blame(error)
        yield row.failed(error, _ratios(comparison))
        return
    yield _raw_output(row, comparison)
    costs = yield from _costs(row, comparison, judgement.ratio)
    more = {"seconds": comparison.seconds, "launches": len(comparison.launches), **costs, **gained}
    weights = tuple(Point(seq, 0, launch.weight) for seq, launch in enumerate(comparison.samples))
    yield replace(row.judged(judgement, comparison.terms, _ratios(comparison), more), series=weights)


def _gains(row: _Row, comparison: PairedComparison, judgement: PairedJudgement) -> Facts:
    if judgement.verdict != "slower":
        return {}
    log.info("The new build is slower. Sampling which functions gained the time")
    ratio, time_limit = judgement.ratio.value, comparison.terms.time_limit
    return gains.sampled(row.sides, row.task, ratio, time_limit, comparison.seed)


def _ratios(comparison: PairedComparison) -> tuple[Sample, ...]:
    token, launches = secrets.token_hex(4), comparison.samples
    return tuple(Sample(math.exp(launch.log_ratio), f"{token}/{n}") for n, launch in enumerate(launches))


def _costs(row: _Row, comparison: PairedComparison, ratio: Interval) -> Generator[Record, None, Facts]:
    """Yields each build's cost, as `bench` gives it. Returns them as the row shows them: its ratio apart.

    The comparison's own timings would be too low: its few inputs come so often that the CPU learns them.
    """
    effort = Effort(time_limit=comparison.terms.time_limit * _SHARE_FOR_A_COST)
    sides = row.sides if str(row.base) != str(row.new) else [row.new]
    figures, costs = Figures(row.counter, comparison.seed), []
    for cell in Sampler(sides, comparison.calibration, effort, comparison.seed, only=row.task).run():
        yield from cell.implementation.blame(cell.error)
        costs.append(figures.cost(cell))
    yield from costs
    if not all(cost.value for cost in costs):
        return {}
    middle, half = statistics.geometric_mean(cost.number for cost in costs), math.sqrt(ratio.value)
    return {
        "costs": {"base": middle / half, "new": middle * half, "unit": costs[0].unit},
        "costs_are_disturbed": any(cost.is_disturbed for cost in costs),
    }


def _raw_output(row: _Row, comparison: PairedComparison) -> RawOutput:
    """Every timing, by launch, pass and input. Launch n ran in layout n."""
    samples, launches = {launch.layout for launch in comparison.samples}, []
    for launch in comparison.launches:
        ticks = {side: getattr(launch, side).round().astype(int).tolist() for side in SIDES}
        launches.append({"seed": launch.inputs.seed, "is_sample": launch.layout in samples, **ticks})
    size = f"-{row.task.message_bytes}" if row.task.is_cipher else ""
    name = f"{row.new.platform.name}/{row.new.algorithm}/compare-{row.task.name}{size}.json"
    return RawOutput(name, json.dumps(launches).encode())
