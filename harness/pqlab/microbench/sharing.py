"""What to make of work that was timed while another thread may have had a share of the core."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Of the cycles that pass on a shared core, about this part goes to the other thread, give or take the doubt.
# The doubt reaches from no slowdown at all to one of two times.
_LOST, _DOUBT = 0.3, 0.3
# Work that can be timed again is nearly all caught alone. Work that is timed once has the ends of its quiet
# spells in it, and its interruptions. These are by whether it is retried; with more, it is disturbed.
USUAL_EXPOSURE = {True: 0.05, False: 0.25}
_LEAST_MARGIN = {True: 0.007, False: 0.02}


def corrected(ticks: NDArray[np.float64], shared: NDArray[np.float64]) -> NDArray[np.float64]:
    """The likeliest cost of each timing on a core that is alone."""
    return ticks - _LOST * shared


def margin(exposure: float, *, retried: bool) -> float:
    """How far all of a run's samples may be off together, as a share of their mean."""
    return math.hypot(_LEAST_MARGIN[retried], _DOUBT * exposure / (1 - _LOST * exposure))


def clock_margin(nanoseconds_per_cycle: Sequence[float], *, least: float) -> float:
    """A time also moves with the core's clock, and another run may stay where this one only went."""
    mean = float(np.mean(nanoseconds_per_cycle))
    if not mean:  # The core was not probed.
        return 0.0
    seen = float(np.max(np.abs(np.percentile(nanoseconds_per_cycle, [5, 95]) - mean))) / mean
    return max(seen, least)
