"""Works each stored figure out again from its samples, as the code that measured it did."""

import functools
import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pqlab.builds.platform import COUNTED
from pqlab.microbench import sharing
from pqlab.microbench.figures import PERCENTILES, CounterScale
from pqlab.microbench.tasks import derive_seed
from pqlab.model import words
from pqlab.model.groups import grouped
from pqlab.model.metrics import COST_METRICS
from pqlab.model.records import RawOutput, Result, RunRecords
from pqlab.stats import intervals, paired, ratios
from pqlab.stats.intervals import Interval

_ROUNDING = 1e-9
_RATIOS = ("relative_cost", "speedup", "ratio")

Launches = Callable[[str], list[list[NDArray[np.float64]]]]


def faults(records: RunRecords, outputs: Sequence[RawOutput]) -> Iterator[str]:
    """A sentence on each result whose value or interval is not what its samples give."""
    alike = grouped(records.results, lambda r: (r.platform, r.build_id, r.subject, r.operation))
    launches = functools.lru_cache(1)(functools.partial(_launches, outputs))
    for result in filter(can_be_recomputed, records.results):
        beside = alike[result.platform, result.build_id, result.subject, result.operation]
        if result.metric == "relative_cost" and "unseen_margin" in result.details:
            build_id, name = result.details.get("against_build_id"), result.params.get("against", "")
            beside = [*beside, *alike.get((result.platform, build_id, name, result.operation), ())]
        try:
            ways = list(_estimates(result, beside, launches, records.run.seed))
        except (
            ArithmeticError,
            LookupError,
            TypeError,
            ValueError,
        ):  # Its evidence is not as pqlab wrote it.
            ways = []
        if not any(_agrees(result, way) for way in ways):
            found = f"its samples give {_words(ways[0])}" if ways else "its samples do not match their source"
            stored = _words(Interval.of(result))
            name = words.result_name(result)
            yield f"result {result.result_id}, {name}, is stored as {stored}, but {found}."


def can_be_recomputed(result: Result) -> bool:
    """An imported figure is what its file said, however that was worked out."""
    return result.status == "ok" and bool(result.samples) and result.origin != "imported"


def _rank(result: Result) -> int | None:
    ranks = (rank for rank in PERCENTILES if result.metric.endswith(f"_p{rank}"))
    return next(ranks, None) if result.build_id else None


def _estimates(result: Result, beside: Sequence[Result], launches: Launches, seed: int) -> Iterator[Interval]:
    """Its figure by today's rule, and then by that of format 1, whose intervals are all symmetric."""
    values, unseen = [sample.value for sample in result.samples], intervals.unseen_margin(result)
    if rank := _rank(result):
        # A sample is one launch's percentile. The figure is of all their inputs, which the raw output has.
        per_tick = CounterScale(result.counter or "").per_tick
        for task in (task for task in launches(result.subject) if len(task) == result.n):
            groups = [ticks * per_tick for ticks in task]
            pairs = zip(groups, values, strict=True)
            if all(math.isclose(np.percentile(group, rank), value) for group, value in pairs):
                pooled = intervals.pooled_percentiles(groups, [rank], derive_seed(seed, result.subject))
                yield intervals.widened(pooled[0], unseen)
    elif not result.build_id or result.metric not in _RATIOS:
        yield intervals.mean_interval(values, unseen=unseen)
        if not unseen:
            yield intervals.student_interval(values)
    elif result.metric == "relative_cost" and unseen:
        costs = [each for each in beside if each.metric in COST_METRICS and each.status == "ok"]
        for top, bottom in itertools.permutations(costs, 2):
            if top.subject == result.subject != bottom.subject and top.metric == bottom.metric:
                rounds = [own / other for own, other in ratios.pairs(top, bottom)] or values
                if len(rounds) == len(values) and np.allclose(rounds, values, rtol=_ROUNDING):
                    yield ratios.of_results(top, bottom)
    elif result.metric == "ratio" and result.counter != COUNTED:
        weights = [point.value for point in result.series] or [1.0] * result.n  # Format 1 has none.
        yield paired.ratio_of([math.log(value) for value in values], weights)
    else:
        # A sample is one round's cost over another's, and the figure is the ratio of the two means.
        for cost in (each for each in beside if each.metric in COST_METRICS):
            by_round = {sample.pair_id: sample.value for sample in cost.samples}
            if all(sample.pair_id in by_round for sample in result.samples):
                tops = [by_round[sample.pair_id] for sample in result.samples]
                bottoms = [top / each for top, each in zip(tops, values, strict=True)]
                ratio = intervals.ratio_interval(tops, bottoms)
                yield intervals.widened(ratio, unseen)
                if not unseen:
                    yield intervals.student_interval(intervals.linearised(tops, bottoms))
                if result.metric == "ratio":  # It is exact where both builds did the same work.
                    yield Interval(ratio.value, ratio.value, ratio.value)


def _launches(outputs: Sequence[RawOutput], subject: str) -> list[list[NDArray[np.float64]]]:
    """For each task that was timed of this algorithm, every input's cost in each launch."""
    tasks = []
    for raw in (raw for raw in outputs if f"/{subject}/" in raw.name and b'"ticks"' in raw.content):
        samples = [launch for launch in json.loads(raw.content) if launch.get("is_sample", True)]
        by_task = grouped(samples, lambda launch: (launch["operation"], launch["prepared"]))
        tasks += [
            [
                sharing.corrected(np.array(launch["ticks"]), np.array(launch.get("shared", 0)))
                for launch in task
            ]
            for task in by_task.values()
        ]
    return tasks


def _agrees(result: Result, interval: Interval) -> bool:
    def same(stored: float | None, found: float | None) -> bool:
        if stored is None or found is None:
            return stored is found
        return math.isclose(stored, found, rel_tol=_ROUNDING, abs_tol=_ROUNDING * abs(interval.value))

    if not result.build_id and interval.low is not None and interval.high is not None:
        # It ends where its quantity does, and is widened for losses too rare to have been seen.
        stored_low, stored_high = Interval.of(result).ends
        is_share = result.unit == "ratio" and interval.value <= 1
        low, high = max(interval.low, 0), min(interval.high, 1 if is_share else math.inf)
        interval = Interval(interval.value, min(stored_low, low), max(stored_high, high))
    bounds = same(result.ci_low, interval.low) and same(result.ci_high, interval.high)
    return same(result.value, interval.value) and bounds


def _words(interval: Interval) -> str:
    ends = (
        ""
        if interval.low is None or interval.high is None
        else f" ({interval.low:.9g} to {interval.high:.9g})"
    )
    return f"{interval.value:.9g}{ends}"
