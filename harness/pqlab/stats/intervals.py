"""Estimates with their intervals."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pqlab.model.records import Result, Sample

_RESAMPLES = 200
_WIDEST_LOG_MARGIN = 50  # Two wild samples can give bounds past what a float holds.


@dataclass(frozen=True)
class Interval:
    """An estimate. One sample gives no bounds."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, result: Result) -> "Interval":
        return cls(result.number, result.ci_low, result.ci_high)

    @property
    def ends(self) -> tuple[float, float]:
        """With no bounds, it reaches all the way."""
        return (-math.inf, math.inf) if self.low is None or self.high is None else (self.low, self.high)

    @staticmethod
    def as_json(interval: "Interval | None", name: str = "value") -> dict[str, float | None]:
        """Its value under this name, and its ends. JSON has no infinity, so an open end is null."""
        numbers = (interval.value, interval.low, interval.high) if interval else (None, None, None)
        finite = (each if each is not None and math.isfinite(each) else None for each in numbers)
        return dict(zip((name, "ci_low", "ci_high"), finite, strict=True))

    def may_be(self, value: float) -> bool:
        low, high = self.ends
        return low <= value <= high

    @property
    def relative_margin(self) -> float:
        """Half the width, as a share of the value."""
        if self.low is None or self.high is None:
            return math.inf
        return (self.high - self.low) / 2 / abs(self.value) if self.value else 0.0

    @property
    def log_margin(self) -> float:
        """Half the width in logarithms, as `around` takes it. Infinite unless both ends are positive."""
        if self.low is None or self.high is None or self.low <= 0:
            return math.inf
        return math.log(self.high / self.low) / 2


def t_quantile(degrees_of_freedom: float, confidence: float) -> float:
    """The two-sided critical value."""
    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def around(value: float, log_margin: float) -> Interval:
    """The interval of a positive quantity: the same factor below it as above, so it never reaches zero."""
    factor = math.exp(min(log_margin, _WIDEST_LOG_MARGIN))
    return Interval(value, value / factor, value * factor)


def student_interval(values: Sequence[float], confidence: float = 0.95) -> Interval:
    """Of the mean of a quantity that may have either sign."""
    mean = statistics.fmean(values)
    if len(values) < 2:
        return Interval(mean)
    margin = t_quantile(len(values) - 1, confidence) * statistics.stdev(values) / math.sqrt(len(values))
    return Interval(mean, mean - margin, mean + margin)


def mean_interval(values: Sequence[float], confidence: float = 0.95, *, unseen: float = 0.0) -> Interval:
    """Student's interval, carried to the log scale if every value is positive.

    `unseen` is a margin, as a share of the mean, for what moves all the values together.
    """
    plain = student_interval(values, confidence)
    if plain.low is None or min(values) <= 0:
        return plain
    return around(plain.value, math.hypot(plain.relative_margin, unseen))


def with_samples(result: Result, samples: Sequence[Sample]) -> Result:
    """The result with these samples, their mean and its 95% interval."""
    interval = mean_interval([sample.value for sample in samples], unseen=unseen_margin(result))
    return with_interval(replace(result, samples=tuple(samples)), interval)


def with_interval(result: Result, interval: Interval) -> Result:
    return replace(result, value=interval.value, ci_low=interval.low, ci_high=interval.high)


def unseen_margin(result: Result) -> float:
    """The part of its interval that its samples cannot show, as a share of its value."""
    return float(result.details.get("unseen_margin", 0.0))


def paired_margin(result: Result) -> float:
    """The part of that which does not cancel against a result from the same rounds, as the clock's does."""
    return float(result.details.get("paired_margin", unseen_margin(result)))


def widened(interval: Interval, unseen: float) -> Interval:
    """A positive interval, with a margin added to each side for what its samples cannot show."""
    if not unseen or not interval.low or not interval.high or interval.low < 0:
        return interval
    below, above = math.log(interval.value / interval.low), math.log(interval.high / interval.value)
    low = around(interval.value, math.hypot(below, unseen)).low
    high = around(interval.value, math.hypot(above, unseen)).high
    return Interval(interval.value, low, high)


def linearised(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    """Values whose mean is the ratio of the two means, and whose spread gives its error: the delta method."""
    scale = statistics.fmean(bottoms)
    ratio = statistics.fmean(tops) / scale
    return [ratio + (top - ratio * bottom) / scale for top, bottom in zip(tops, bottoms, strict=True)]


def ratio_interval(tops: Sequence[float], bottoms: Sequence[float], confidence: float = 0.95) -> Interval:
    """The ratio of two means, from paired samples."""
    plain = student_interval(linearised(tops, bottoms), confidence)
    return plain if plain.low is None or plain.value <= 0 else around(plain.value, plain.relative_margin)


def pooled_percentiles(
    groups: Sequence[NDArray[np.float64]], ranks: Sequence[int], seed: int
) -> list[Interval]:
    """Percentiles of all the groups' values. The bootstrap draws whole groups: only they are independent."""

    def percentiles(chosen: Iterable[int]) -> NDArray[np.float64]:
        return np.asarray(np.percentile(np.concatenate([groups[index] for index in chosen]), ranks))

    values = percentiles(range(len(groups)))
    if len(groups) < 2:
        return [Interval(float(value)) for value in values]
    draws = np.random.default_rng(seed).integers(len(groups), size=(_RESAMPLES, len(groups)))
    lows, highs = np.percentile([percentiles(draw) for draw in draws], [2.5, 97.5], axis=0)
    return [Interval(*map(float, bounds)) for bounds in zip(values, lows, highs, strict=True)]
