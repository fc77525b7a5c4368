"""The steps in each series' history, with what changed in the provenance at each."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from pqlab.analysis import change, changes
from pqlab.analysis.history import History
from pqlab.model import comparable, metrics
from pqlab.model.records import Result
from pqlab.stats import steps
from pqlab.stats.intervals import Interval, around

FEWEST_RUNS = steps.FEWEST_TO_SPLIT
_NORMAL_95 = 1.96


@dataclass(frozen=True)
class LevelShift:
    before: Sequence[Result]  # the runs at the old level
    after: Sequence[Result]
    levels: tuple[float, float]
    ratio: Interval
    changed: Sequence[str]
    comparable: bool  # False if the CPU, counter, data plane or origin changed: then the code is not to blame


def headlines(results: Sequence[Result]) -> list[Result]:
    """Time would only repeat what cycles say, and a role what its operations do."""

    def work(r: Result) -> Hashable:
        return r.key.series.any_metric, r.build

    counted = {work(r) for r in results if r.metric == "cycles"}
    return [
        r
        for r in results
        if metrics.of(r).is_headline
        and not comparable.is_sum(r)
        and (r.metric != "time" or work(r) not in counted)
    ]


def series(results: Sequence[Result], last: int) -> list[list[Result]]:
    """Like results, one a run, oldest first.

    Sources measured side by side are kept apart, and so are results that have no ratio. A disturbed result
    is in no series.
    """
    alike: dict[Hashable, list[list[Result]]] = defaultdict(list)
    for result in results:
        if result.value and result.value > 0 and not result.is_disturbed:
            lines = alike[result.key.series]
            fitting = (line for line in reversed(lines) if not comparable.obstacle(line[-1], result))
            if own := next(fitting, None):
                own.append(result)
            else:
                lines.append([result])
    found = []
    for members in itertools.chain.from_iterable(alike.values()):
        sources = {(result.run_id, result.build) for result in members}
        side_by_side = len(sources) > len({run_id for run_id, _ in sources})
        by_source: dict[str | None, dict[int, Result]] = defaultdict(dict)
        for result in members:
            by_source[result.build if side_by_side else None][result.run] = result
        found += [[runs[run_id] for run_id in sorted(runs)][-last:] for runs in by_source.values()]
    return found


def steps_in(results: Sequence[Result], history: History, smallest: float) -> Iterator[LevelShift]:
    values = [result.number for result in results]
    errors = [change.relative_error(result) for result in results]
    stretches = steps.levels(values, smallest, errors)
    if len(stretches) < 2:
        return
    spread = steps.spread(values, stretches)
    facts = [history.facts(result) for result in results]
    ignored = changes.restless(facts, {stretch.start for stretch in stretches})
    for before, after in itertools.pairwise(stretches):
        old, new = results[before.stop - 1], results[after.start]
        levels = steps.level(values, before), steps.level(values, after)
        setting = changes.between(history.setting(old), history.setting(new))
        others = {
            key: both
            for key, both in changes.between(facts[before.stop - 1], facts[after.start]).items()
            if key not in ignored and both not in setting.values()
        }
        ratio = spread.around(levels[1] / levels[0], (len(before), len(after)), 0.95)
        own_margin = _NORMAL_95 * steps.error_between(errors, before, after)
        yield LevelShift(
            results[before.start : before.stop],
            results[after.start : after.stop],
            levels,
            around(ratio.value, max(math.log(ratio.ends[1] / ratio.value), own_margin)),
            changes.describe(setting | others),
            not setting,
        )
