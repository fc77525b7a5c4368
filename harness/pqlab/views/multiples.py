"""The one way in which a multiple is written: `1.25× ±1.1%`."""

import math

from pqlab.analysis.wording import ratio_text
from pqlab.model import units
from pqlab.stats.intervals import Interval

_WIDEST_PLUS_MINUS = 0.25  # A wider interval is too lopsided for a ±.


def times(ratio: float) -> str:
    """Three digits, and one more near 1, where the small differences are."""
    if ratio >= 100:
        return f"{float(f'{ratio:.3g}'):,.0f}"
    return f"{ratio:.3f}" if 0.9 < ratio < 1.1 else f"{ratio:#.3g}".rstrip(".")


def with_margin(interval: Interval) -> str:
    """The ± is a share of the multiple. A wide interval is given by its ends, and an exact one not at all."""
    value, low, high = interval.value, interval.low, interval.high
    said = f"{times(value)}×"
    if low is None or high is None or low == high:
        return said
    if math.isinf(high):
        return f"{said} (at least {times(low)}×)" if low > 0 else f"{said} (unbounded)"
    if low <= 0:
        return f"{said} (at most {times(high)}×)"
    margin = max(high - value, value - low) / value
    if margin > _WIDEST_PLUS_MINUS:
        return f"{said} ({times(low)}× to {times(high)}×)"
    return f"{said} ±{units.format_percent(max(margin, 0.0001))}"


def as_change(interval: Interval) -> str:
    """`+25% (+24% to +26%)`. Twice or half as much, or beyond, is a multiple."""
    if interval.low == 0 and interval.value:  # It has no lower end.
        return with_margin(interval)
    is_near = all(0.5 < ratio < 2 for ratio in (interval.value, interval.low, interval.high) if ratio)
    return ratio_text(interval) if is_near else with_margin(interval)
