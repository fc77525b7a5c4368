"""Judges two builds by launches in which they alternated.

A launch's sample is a log ratio. The samples are looked at only at fixed counts, and the table's 1% of false
alarms is shared out over its rows and each row's looks (Bonferroni), so stopping early costs no error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from pqlab.model.verdicts import Comparison
from pqlab.stats.intervals import Interval, around, t_quantile

FALSE_ALARMS = 0.01
EARLY_LOOKS = (12, 20, 32, 48, 72, 128)
MOST_LAUNCHES = 256
_FINAL_SHARE = 0.5  # of a row's false alarms goes to the last look, which has the most to go on
# Any nearer, or from fewer, and ordinary noise is retried too: at 3 and 8, a 95% interval covers only 92%.
_OUTLIER_DEVIATIONS, _FEWEST_FOR_OUTLIERS = 6, 12
_NORMAL_QUARTILE = NormalDist().inv_cdf(0.75)  # the median distance of normal noise, in deviations
_LAYOUT_DEVIATION = 0.004  # between launches on a quiet core. With another, the weights are still fair.
_ERROR_PER_SCATTER = 0.35  # of the median of seven passes, against the range of the middle five


@dataclass(frozen=True)
class PairedJudgement:
    """The ratios are new ÷ base."""

    verdict: Comparison
    ratio: Interval  # at 95%
    strict: Interval  # at this look's share of the table's false alarms


def launch_log_ratio(base: NDArray[np.float64], new: NDArray[np.float64]) -> NDArray[np.float64]:
    """A launch's sample. The last two axes of each array are the passes and the inputs.

    An input's two timings in one pass are a slice apart, so their ratio is free of slow noise; the median
    over passes strips the interruptions. The inputs then count by what they cost, as in a mean.
    """
    half = np.exp(np.median(np.log(new / base), axis=-2) / 2)
    middle = np.median(np.sqrt(new * base), axis=-2)
    return np.asarray(np.log(np.sum(middle * half, axis=-1) / np.sum(middle / half, axis=-1)))


def launch_weight(base: NDArray[np.float64], new: NDArray[np.float64]) -> float:
    """How much a launch's sample counts: the inverse of its variance, and 1 if its passes all agree.

    On a shared core the passes scatter ten times as widely as on one that is alone. How far they scatter says
    nothing of which side is slower, so the weights favour neither.
    """
    ordered = np.sort(np.log(new / base), axis=0)
    scatter = float(np.median(ordered[-2] - ordered[1]))
    error = _ERROR_PER_SCATTER * scatter / math.sqrt(base.shape[1])
    return 1 / (1 + (error / _LAYOUT_DEVIATION) ** 2)


def outliers(log_ratios: Sequence[float], weights: Sequence[float], threshold: float) -> list[int]:
    """Which samples lie so far from the rest that their inputs should be timed again, in other layouts.

    A few launches are slow on one side, by layout or physical pages, and make most of the variance. To trim
    them would also trim a slowdown on rare inputs. Timed again, that one comes back, and bad luck does not.
    """
    if len(log_ratios) < _FEWEST_FOR_OUTLIERS:
        return []
    distances = np.abs(np.subtract(log_ratios, np.median(log_ratios)))
    scaled = distances * np.sqrt(weights)  # A noisy launch is expected to lie further out.
    reach = _OUTLIER_DEVIATIONS * float(np.median(scaled)) / _NORMAL_QUARTILE
    return [int(index) for index in np.flatnonzero((scaled > reach) & (distances > threshold))]


def judge(
    log_ratios: Sequence[float], weights: Sequence[float], threshold: float, *, rows: int, final: bool
) -> PairedJudgement:
    """Before the final look, `inconclusive` means: measure on."""
    share = _FINAL_SHARE if final else (1 - _FINAL_SHARE) / len(EARLY_LOOKS)
    ratio = ratio_of(log_ratios, weights)
    strict = ratio_of(log_ratios, weights, 1 - FALSE_ALARMS / rows * share)
    return PairedJudgement(verdict(ratio, strict, threshold, final=final), ratio, strict)


def verdict(ratio: Interval, strict: Interval, threshold: float, *, final: bool = True) -> Comparison:
    """Slower means surely so, and by an estimate of at least half the threshold. It goes before the same."""
    if ratio.low is None or ratio.high is None or strict.low is None or strict.high is None:
        return "inconclusive"
    if strict.low > 1 and ratio.value >= 1 + threshold / 2:
        return "slower"
    if strict.high < 1 and ratio.value <= 1 - threshold / 2:
        return "faster"
    low, high = (ratio if final else strict).ends
    margin = threshold if final else threshold / 2
    return "same" if 1 - margin <= low and high <= 1 + margin else "inconclusive"


def ratio_of(log_ratios: Sequence[float], weights: Sequence[float], confidence: float = 0.95) -> Interval:
    """The weighted mean. Its error comes from the residuals (HC2), so the weights need not be right.

    With equal weights, this is Student's interval.
    """
    shares = np.divide(weights, np.sum(weights))
    mean = float(shares @ log_ratios)
    if len(log_ratios) < 2:
        return Interval(math.exp(mean))
    variance = np.sum((shares * np.subtract(log_ratios, mean)) ** 2 / (1 - shares))
    freedom = 1 / np.sum(shares**2) - 1
    return around(math.exp(mean), t_quantile(freedom, confidence) * math.sqrt(variance))
