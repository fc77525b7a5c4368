"""One result divided by another, with an interval."""

import math
import statistics
from collections.abc import Sequence

from pqlab.model.groups import grouped
from pqlab.model.records import Result
from pqlab.stats.intervals import Interval, around, paired_margin, ratio_interval, t_quantile, widened

_NORMAL_QUANTILE = statistics.NormalDist().inv_cdf(0.975)
# Settling a claim four times in five, rather than one in two, takes a narrower interval, by these factors:
# (1.96 + 0.84) / 1.96 to clear one limit, and (1.96 + 1.28) / 1.96 to fit between two.
POWER_ONE_LIMIT, POWER_TWO_LIMITS = 1.43, 1.65


def pairs(top: Result, bottom: Result) -> list[tuple[float, float]]:
    """The values that were measured in the same rounds. Empty unless those are most of both results."""
    if top.run_id != bottom.run_id:
        return []
    tops, bottoms = _by_round(top), _by_round(bottom)
    shared = [(value, bottoms[pair_id]) for pair_id, value in tops.items() if pair_id in bottoms]
    return shared if len(shared) >= max(2, min(top.n, bottom.n) / 2) else []


def of_results(top: Result, bottom: Result) -> Interval:
    """The ratio of the two values as they are shown. What moved both in the same rounds cancels."""
    shared = pairs(top, bottom)
    if not shared or min(min(pair) for pair in shared) <= 0:
        return unpaired_ratio(top, bottom)
    assert top.value is not None and bottom.value
    paired = paired_ratio(shared)
    assert paired.high is not None
    # A side that ran in more rounds than the other has a mean of its own in those, which nothing cancels.
    margin = math.hypot(
        math.log(paired.high / paired.value), *(_unshared_margin(side, len(shared)) for side in (top, bottom))
    )
    return widened(around(top.value / bottom.value, margin), max(paired_margin(top), paired_margin(bottom)))


def paired_ratio(values: Sequence[tuple[float, float]]) -> Interval:
    """The ratio of the two sides' means. Whatever slowed both sides of a round cancels."""
    return ratio_interval([top for top, _ in values], [bottom for _, bottom in values])


def unpaired_ratio(top: Result, bottom: Result) -> Interval:
    """With Welch's degrees of freedom: on the log scale if both are surely positive, else by Fieller's rule.

    It has no bounds if `bottom` may be zero.
    """
    assert top.value is not None and bottom.value
    ratio, top_error, bottom_error = top.value / bottom.value, standard_error(top), standard_error(bottom)
    if top_error is None or bottom_error is None:
        return Interval(ratio)
    variances = (top_error**2, (ratio * bottom_error) ** 2)
    if not any(variances):
        return Interval(ratio, ratio, ratio)
    shares = [variance / sum(variances) for variance in variances]
    t = t_quantile(1 / (shares[0] ** 2 / _freedom(top) + shares[1] ** 2 / _freedom(bottom)), 0.95)
    if _is_positive(top) and _is_positive(bottom):
        return around(ratio, t * math.sqrt(sum(variances)) / top.value)
    firmness = 1 - (t * bottom_error / bottom.value) ** 2
    if firmness <= 0:
        return Interval(ratio, -math.inf, math.inf)
    margin = t / abs(bottom.value) * math.sqrt(variances[0] * firmness + variances[1])
    return Interval(ratio, (ratio - margin) / firmness, (ratio + margin) / firmness)


def standard_error(result: Result) -> float | None:
    """As its interval implies."""
    if result.value is None or result.ci_low is None or result.ci_high is None:
        return None
    if _is_positive(result):
        margin = result.value * Interval.of(result).log_margin
    else:
        margin = (result.ci_high - result.ci_low) / 2
    return margin / t_quantile(_freedom(result), 0.95)


def samples_needed(count: int, margin: float, wanted: float) -> int:
    """How many samples would narrow the 95% margin that `count` of them gave to the one `wanted`."""
    deviation = margin * math.sqrt(count) / t_quantile(count - 1, 0.95)
    needed = max(count + 1, math.ceil((_NORMAL_QUANTILE * deviation / wanted) ** 2))
    while needed < 1000 and t_quantile(needed - 1, 0.95) * deviation / math.sqrt(needed) > wanted:
        needed += 1
    return needed


def _is_positive(result: Result) -> bool:
    return result.ci_low is not None and result.ci_low > 0


def _unshared_margin(result: Result, shared: int) -> float:
    """How far the mean of all its rounds may lie from the mean of the shared ones, as a share of it."""
    values = list(_by_round(result).values())
    deviation = statistics.stdev(values) / statistics.fmean(values)
    return t_quantile(len(values) - 1, 0.95) * deviation * math.sqrt(1 / shared - 1 / len(values))


def _freedom(result: Result) -> float:
    # An interval that came without its samples is taken as a normal one.
    return result.n - 1 if result.n > 1 else 1e6


def _by_round(result: Result) -> dict[str, float]:
    rounds = grouped(result.samples, lambda sample: sample.pair_id).items()
    return {name: statistics.fmean(s.value for s in samples) for name, samples in rounds if name is not None}
