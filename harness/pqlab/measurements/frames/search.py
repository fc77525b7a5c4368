"""Finds the no-drop and the partial-drop rate, and keeps the generator's faults apart from the device's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from MLRsearch import Config, GoalResult, MeasurementResult, MultipleLossRatioSearch, SearchGoal

from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count, Trial

LOSS = {"ndr": 0.0, "pdr": 0.005}  # CSIT's, as is the width
WIDTH = 0.005
_STRETCH = 0.01  # of the rate, which a generator may fall short by
_STRAYS = 10  # frames of others, such as ARP, that a port may count in one trial
_ATTEMPTS = 3
_CALIBRATION_SECONDS, _CALIBRATION_STEPS, _BACK_OFF = 1, 12, 0.9
_LOWEST_SHARE = 0.001  # of the highest load

RunTrial = Callable[[Trial], Count]


@dataclass(frozen=True)
class Criteria:
    """A load passes if at least half of `seconds_sum`, in trials of `seconds`, is within the loss."""

    seconds: float
    seconds_sum: float
    rough_rounds: int  # of fewer trials and a greater width, before the final one
    expansion: int

    def lasting(self, seconds: float) -> "Criteria":
        return replace(self, seconds=seconds, seconds_sum=seconds * self.seconds_sum / self.seconds)


# In `quick`, one good trial passes a load and two bad ones fail it, since noise adds loss and never hides it.
PRESETS = {"quick": Criteria(5, 10, 1, 4), "csit": Criteria(1, 21, 2, 2)}


def fault(count: Count) -> str | None:
    """Why this trial says nothing against the device, if it does not."""
    if count.sent_rate < (1 - _STRETCH) * count.trial.rate:
        return f"it sent {count.sent_rate:,.0f} of the {count.trial.rate:,.0f} packet/s that were asked for"
    if min(count.arrived.values()) < 0 or count.received > count.sent + _STRAYS:
        return f"it counted {count.received:,} frames, of {count.sent:,} sent"
    lost = count.sent - count.received
    if any(lost - count.missed <= allowed * count.sent < lost for allowed in LOSS.values()):
        return f"it dropped {count.missed:,} frames itself, as they arrived"
    return None


def attempt(run: RunTrial, trial: Trial) -> Count:
    """The first trial without a fault, or else the last."""
    for _ in range(_ATTEMPTS):
        if not fault(count := run(trial)):
            break
    return count


def calibrate(run: RunTrial, trial: Trial) -> float:
    """The trial's rate, or the highest below it at which the generator is seen to work on the plain path.

    That path leads through the gateways. What they did not forward is no fault of the generator's.
    """
    trial = replace(trial, seconds=_CALIBRATION_SECONDS)
    for _ in range(_CALIBRATION_STEPS):
        best = 0.0
        for _ in range(_ATTEMPTS):
            count = run(trial)
            due = count.sent if count.forwarded is None else min(count.forwarded, count.sent)
            took_all = count.received > 0 and count.received >= (1 - LOSS["pdr"]) * due - _STRAYS
            if took_all and not fault(count):
                return trial.rate
            best = max(best, count.sent_rate if took_all else count.received_rate)
            if best < trial.rate / 2:  # too far off to be noise
                break
        if not best:
            break
        trial = replace(trial, rate=min(best, trial.rate) * _BACK_OFF)
    why = fault(count) or f"{count.received:,} of its {count.sent:,} frames arrived"
    raise LoadError(f"the generator does not work on the plain path, with no tunnel: {why}.")


@dataclass(frozen=True)
class FoundRate:
    rate: float  # packet/s that were received; 0 if even the lowest load lost too much
    passed: float | None  # the highest load that did
    loss: float  # at that load
    failed: Sequence[Count]  # the trials at the load next above it; none if the highest load passed


@dataclass
class Search:
    run: RunTrial
    highest: Trial  # Each trial is this one, at its own rate.
    criteria: Criteria
    counts: list[Count] = field(default_factory=list)

    def find(self) -> dict[str, FoundRate]:
        goals = {
            name: SearchGoal(
                loss_ratio=loss,
                exceed_ratio=0.5,
                relative_width=WIDTH,
                # Shorter trials would save nothing: a queue hides more of their loss, so they mislead.
                initial_trial_duration=self.criteria.seconds,
                final_trial_duration=self.criteria.seconds,
                duration_sum=self.criteria.seconds_sum,
                preceding_targets=self.criteria.rough_rounds,
                expansion_coefficient=self.criteria.expansion,
                fail_fast=False,
            )
            for name, loss in LOSS.items()
        }
        config = Config(goals=list(goals.values()), min_load=self.lowest, max_load=self.highest.rate)
        config.warmup_duration, config.search_duration_max = 0, math.inf
        results = MultipleLossRatioSearch(config).search(self, debug=lambda _: None)
        ndr, pdr = (self._found(results[goals[name]], LOSS[name]) for name in ("ndr", "pdr"))
        # Where the device is saturated, either trial may deliver more. One without loss meets both goals.
        return {"pdr": replace(pdr, rate=ndr.rate, loss=0) if ndr.rate > pdr.rate else pdr, "ndr": ndr}

    @property
    def lowest(self) -> float:
        """High enough for one lost frame to be within the partial-drop rate, where the link allows."""
        enough = 1 / LOSS["pdr"] / self.criteria.seconds
        return min(max(self.highest.rate * _LOWEST_SHARE, enough), self.highest.rate / 10)

    def at(self, load: float) -> list[Count]:
        return [count for count in self.counts if math.isclose(count.trial.rate, load)]

    def measure(self, intended_duration: float, intended_load: float) -> MeasurementResult:
        """MLRsearch calls it. A load that the generator cannot judge fails, and `FoundRate` knows why."""
        count = attempt(self.run, replace(self.highest, rate=intended_load, seconds=intended_duration))
        self.counts.append(count)
        loss = count.loss
        if fault(count):
            loss = max(1 - count.received_rate / intended_load, 2 * LOSS["pdr"])
        # It tries next the rate that arrived, and raises if that is below the lowest load.
        loss = min(loss, max(1 - self.lowest / intended_load - WIDTH, 2 * LOSS["pdr"]))
        offered = max(count.sent, 1 << 20) if loss else count.sent  # so that no loss is rounded away
        return MeasurementResult(intended_duration, intended_load, offered, round(offered * loss))

    def _found(self, result: GoalResult, allowed: float) -> FoundRate:
        lower, upper = result.relevant_lower_bound, result.relevant_upper_bound
        failed = [c for c in self.at(float(upper)) if fault(c) or c.loss > allowed] if upper else []
        if not lower:
            return FoundRate(0, None, 0, failed)
        good = [count for count in self.at(float(lower)) if not fault(count) and count.loss <= allowed]
        middle = sorted(good, key=lambda count: count.received_rate)[(len(good) - 1) // 2]
        return FoundRate(middle.received_rate, float(lower), middle.loss, failed)
