"""What has been timed of one task in one build, and which of it counts."""

import math
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pqlab.microbench import sharing
from pqlab.microbench.calibration import Calibration
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.stats.intervals import Interval, mean_interval

FEWEST_LAUNCHES = 5  # even past the time limit
CORE_CYCLES = ("pmu", "calibrated")
_MOST_PASSES = 6
_WIDE_SPREAD = 0.3
# A branch predictor learns a few inputs that come again and again, and a real caller's never do.
_FEWEST_UNLEARNT_INPUTS, _LEARNT_MARGIN = 16, 0.05

Stop = Literal["precision", "noise floor", "time limit", "count", "interruption"]


@dataclass(frozen=True)
class Launch:
    number: int
    seed: int
    keys: int
    prepared: dict[str, Any]  # the replies to `prepare` and `time`
    timed: dict[str, Any]

    @cached_property
    def costs(self) -> NDArray[np.float64]:
        """Of each input, in the counter's ticks."""
        return sharing.corrected(np.array(self.timed["ticks"], float), np.array(self.timed["shared"], float))

    @cached_property
    def mean(self) -> float:
        return float(self.costs.mean())

    @cached_property
    def exposure(self) -> float:
        """The share of the timed work that is not known to have had the core alone."""
        return min(max(float(sum(self.timed["shared"]) / max(sum(self.timed["ticks"]), 1)), 0), 1)


@dataclass(eq=False)
class TimingCell:
    implementation: CheckedImplementation
    task: Task
    calibration: Calibration
    keeps_every_launch: bool
    seconds: float = 0.0  # of one run, and of one keygen, by the pilot
    keygen_seconds: float = 0.0
    spread: float = 0.0  # of the inputs' costs, as a share of their mean
    is_retried: bool = True  # An input is timed until its timings agree, and not just once.
    retry_bias: float = 0.0  # the most that this can take off, if the library does other work each time
    memory: list[dict[str, float]] = field(default_factory=list)  # the peaks of the first launches
    launches: list[Launch] = field(default_factory=list)  # by their numbers
    set_aside: list[Launch] = field(default_factory=list)  # the other tries of those that were timed again
    spent: float = 0.0
    stopped: Stop | None = None
    error: PqlabError | None = None

    @property
    def is_open(self) -> bool:
        return not self.stopped and not self.error

    @property
    def varies_widely(self) -> bool:
        """Then time is better spent on more inputs than on more keys, or on more timings of each."""
        return self.spread > _WIDE_SPREAD

    @property
    def most_passes(self) -> int:
        if not self.is_retried:
            return 1
        return 2 if self.varies_widely else _MOST_PASSES

    @property
    def undisturbed(self) -> list[Launch]:
        usual = sharing.USUAL_EXPOSURE[self.is_retried]
        return [launch for launch in self.launches if launch.exposure <= usual]

    @property
    def samples(self) -> list[Launch]:
        """The launches that had the core alone or, if those are too few, the half that had it most."""
        if self.keeps_every_launch:
            return self.launches
        if len(undisturbed := self.undisturbed) >= FEWEST_LAUNCHES:
            return undisturbed
        ranked = sorted(self.launches, key=lambda launch: launch.exposure)
        return sorted(ranked[: max(FEWEST_LAUNCHES, len(ranked) // 2)], key=lambda launch: launch.number)

    @property
    def tries(self) -> list[tuple[Launch, bool]]:
        """All that was timed, each with whether it is a sample."""
        samples = set(map(id, self.samples))
        return [(launch, id(launch) in samples) for launch in (*self.launches, *self.set_aside)]

    @property
    def exposure(self) -> float:
        return statistics.fmean(launch.exposure for launch in self.samples)

    @property
    def is_disturbed(self) -> bool:
        return self.exposure > sharing.USUAL_EXPOSURE[self.is_retried]

    @property
    def seen_margin(self) -> float:
        """The part of the interval that more launches would narrow."""
        return mean_interval([launch.mean for launch in self.samples]).relative_margin

    @property
    def interval(self) -> Interval:
        return mean_interval([launch.mean for launch in self.samples], unseen=self.unseen_margin())

    @property
    def own_margin(self) -> float:
        """The part that its samples cannot show, and that the other cells of its rounds do not share."""
        inputs = statistics.median(len(launch.costs) for launch in self.samples)
        is_learnt = self.is_retried and inputs < _FEWEST_UNLEARNT_INPUTS
        of_sharing = sharing.margin(self.exposure, retried=self.is_retried)
        return math.hypot(of_sharing, self.retry_bias, _LEARNT_MARGIN if is_learnt else 0)

    def unseen_margin(self, *, of_time: bool = False) -> float:
        """All that its samples cannot show, since it would move every one of them."""
        if not of_time and self.calibration.counter in CORE_CYCLES:
            return self.own_margin
        clocks = [launch.timed["nanoseconds_per_cycle"] for launch in self.samples]
        return math.hypot(self.own_margin, sharing.clock_margin(clocks, least=self.calibration.clock_margin))

    def keys_for(self, inputs: int) -> int:
        """A key for every input, unless making keys would take too large a share of the time."""
        if self.task.operation == "keygen":
            return min(inputs, 4)  # Here it is how many of the keys get a round trip.
        share = 1 / 8 if self.varies_widely else 1 / 2
        return max(1, min(inputs, int(share * inputs * self.seconds / self.keygen_seconds)))
