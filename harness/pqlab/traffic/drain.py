"""Waits for the frames that are still on their way when a generator stops.

A gateway with a long queue loses nothing of an overload, but delivers it late. That is not forwarding at the
trial's rate: so the wait is timed, and what comes after it is lost. Nor may it spill into the next trial.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from pqlab.traffic.base import LoadError

T = TypeVar("T")

SECONDS = 0.15
_POLL_SECONDS, _QUIET_SECONDS, _LONGEST_SECONDS = 0.004, 0.05, 60
_FEW = 3  # frames, which may be others', and show no queue


@dataclass(frozen=True)
class Drained(Generic[T]):
    counters: T  # when the wait ended
    tail: float  # seconds of it until the last of those frames was seen
    late: int  # frames that came after it


def drain(
    delay: float, read: Callable[[], T], frames: Callable[[T], int], longest: float = _LONGEST_SECONDS
) -> Drained[T]:
    """`delay` is the link's own. `frames` gives the arrivals that a reading of the counters shows."""
    time.sleep(delay)
    started, seen = time.monotonic(), []
    while True:
        at, counters = time.monotonic() - started, read()
        seen.append((at, frames(counters)))
        if at >= SECONDS:
            break
        time.sleep(_POLL_SECONDS)
    last = timely = frames(counters)
    # The queue emptied between two readings. The later one counts, so that a slow poll cannot pass for speed.
    tail = max((at for (_, count), (at, _) in pairwise(seen) if count < timely - _FEW), default=0)
    while time.monotonic() < started + longest:
        time.sleep(_QUIET_SECONDS)
        before, last = last, frames(read())
        if last == before:
            return Drained(counters, tail, last - timely)
    raise LoadError(f"frames still arrive {longest:.0f} s after the trial. Something else is sending.")
