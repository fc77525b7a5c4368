"""The levels in a history of positive values, and the spread about them."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import jumpavg

from pqlab.stats.intervals import Interval, t_quantile

_FALSE_STEP_RATE = 0.01  # for a whole history that has no step
_FALSE_SLOPE_RATE = 0.002
FEWEST_TO_SPLIT = 4
_RESOLUTION_BITS = 10  # 0.05% of the largest value; with more, jumpavg overlooks steps in short histories


@dataclass(frozen=True)
class Spread:
    """The standard deviation of the logarithms, which is about that of the values as a share of them."""

    deviation: float
    freedom: int

    def around(self, ratio: float, sizes: tuple[int, int], confidence: float) -> Interval:
        """The interval of a ratio between the means of two groups of runs, of these sizes."""
        error = self.deviation * math.sqrt(1 / sizes[0] + 1 / sizes[1])
        factor = math.exp(min(t_quantile(self.freedom, confidence) * error, 700))
        return Interval(ratio, ratio / factor, ratio * factor)


def levels(values: Sequence[float], smallest_step: float = 0, errors: Sequence[float] = ()) -> list[range]:
    """The stretches between steps. `errors` has each value's standard error, as a share of it.

    jumpavg proposes the steps, and also splits plain noise now and then. So the weakest step is dropped until
    each stands out from the spread, allowing for its having been picked from every place that it could be.
    """
    if len(values) < FEWEST_TO_SPLIT:
        return [range(len(values))]
    found: list[range] = []
    for group in jumpavg.classify(values, sbps=_RESOLUTION_BITS):
        start = found[-1].stop if found else 0
        found.append(range(start, start + len(group)))
    while len(found) > 1:
        strengths = [_strength(values, errors, found, at, smallest_step) for at in range(len(found) - 1)]
        if min(strengths) > 1:
            break
        weakest = strengths.index(min(strengths))
        found[weakest : weakest + 2] = [range(found[weakest].start, found[weakest + 1].stop)]
    return found


def spread(values: Sequence[float], stretches: Sequence[range]) -> Spread:
    """Pooled within the stretches, so that an old step does not pass for noise."""
    squares = 0.0
    for stretch in stretches:
        mean = level(values, stretch)
        squares += sum(math.log(values[index] / mean) ** 2 for index in stretch)
    freedom = max(len(values) - len(stretches), 1)
    return Spread(math.sqrt(squares / freedom), freedom)


def pooled(stretches: Sequence[Sequence[float]]) -> Spread | None:
    """Within the stretches. One that plainly creeps is taken about its slope, which is no noise either."""
    squares, freedom = 0.0, 0
    for values in stretches:
        logs = [math.log(value) for value in values]
        if len(logs) < 2:
            continue
        own, own_freedom = statistics.variance(logs) * (len(logs) - 1), len(logs) - 1
        if len(logs) >= FEWEST_TO_SPLIT and own:
            left = own * max(1 - statistics.correlation(range(len(logs)), logs) ** 2, 0)
            if (own - left) * (len(logs) - 2) > left * t_quantile(len(logs) - 2, 1 - _FALSE_SLOPE_RATE) ** 2:
                own, own_freedom = left, len(logs) - 2
        squares, freedom = squares + own, freedom + own_freedom
    return Spread(math.sqrt(squares / freedom), freedom) if freedom else None


def error_between(errors: Sequence[float], before: range, after: range) -> float:
    """The standard error of a step's logarithm that the values' own errors alone would give."""
    return math.hypot(*(math.hypot(*errors[side.start : side.stop]) / len(side) for side in (before, after)))


def level(values: Sequence[float], stretch: range) -> float:
    return statistics.geometric_mean(values[stretch.start : stretch.stop])


def _strength(
    values: Sequence[float], errors: Sequence[float], stretches: Sequence[range], index: int, smallest: float
) -> float:
    """The step after this stretch, as a multiple of the least that counts as one."""
    before, after = stretches[index : index + 2]
    size = abs(math.log(level(values, after) / level(values, before)))
    if len(stretches) > len(values) / 2:  # Too few values are left to tell the spread.
        return size / (1 + size)
    confidence = 1 - _FALSE_STEP_RATE / len(values)
    noise = spread(values, stretches).around(1, (len(before), len(after)), confidence)
    own = statistics.NormalDist().inv_cdf((1 + confidence) / 2) * error_between(errors, before, after)
    return size / max(math.log(noise.ends[1]), own, math.log1p(smallest), 1e-12)
