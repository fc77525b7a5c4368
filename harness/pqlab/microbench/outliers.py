"""Which launches to time again, because they took longer than the rest though the probes saw nothing.

A neighbour that takes only the core's caches, or that runs only between two probes, slows a whole launch by a
tenth or more, and so do physical pages that collide in a cache. So can a launch's own layout or inputs, and
that is a true cost. Timing the same inputs in the same layout in a new launch tells the two apart.
"""

import math

import numpy as np

from pqlab.microbench import sharing
from pqlab.microbench.cells import CORE_CYCLES, FEWEST_LAUNCHES, Launch, TimingCell

_USUAL_PERCENTILE = 25  # Not the median, since half of the launches may have been slowed.
_LAYOUT_LUCK, _STANDARD_ERRORS = 0.02, 4  # An outlier is above the usual launch by more than both together.
_AGREEMENT = 0.005  # Two slowed tries seldom come this close.
_MOST_RETRIES = 5


def unconfirmed(cell: TimingCell) -> list[Launch]:
    """A time or a count of reference cycles has none: it also moves with the clock, which is no fault."""
    launches = cell.undisturbed
    is_watched = cell.is_retried and not cell.keeps_every_launch and cell.calibration.counter in CORE_CYCLES
    if not is_watched or len(launches) < FEWEST_LAUNCHES:
        return []
    usual = np.percentile([launch.mean for launch in launches], _USUAL_PERCENTILE)
    errors = [launch.costs.std() / math.sqrt(len(launch.costs)) for launch in launches]
    limit = usual * (1 + _LAYOUT_LUCK) + _STANDARD_ERRORS * np.percentile(errors, _USUAL_PERCENTILE)
    return [launch for launch in launches if launch.mean > limit and not _is_confirmed(cell, launch)]


def settle(cell: TimingCell, first: Launch, again: Launch) -> None:
    """Other work can only add to a cost, so the lower of the two stands."""
    if _was_alone(again) and again.mean < first.mean:
        cell.launches[first.number] = again
        cell.set_aside.append(first)
    else:
        cell.set_aside.append(again)


def _is_confirmed(cell: TimingCell, launch: Launch) -> bool:
    others = [other for other in cell.set_aside if other.number == launch.number]
    agrees = any(_was_alone(other) and other.mean <= launch.mean * (1 + _AGREEMENT) for other in others)
    return agrees or len(others) >= _MOST_RETRIES


def _was_alone(launch: Launch) -> bool:
    return launch.exposure <= sharing.USUAL_EXPOSURE[True]
