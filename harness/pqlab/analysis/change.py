"""How far a result has moved between two runs, and how surely."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab.analysis import wording
from pqlab.analysis.history import is_of_two_builds
from pqlab.analysis.verdicts import Method
from pqlab.model import metrics, units
from pqlab.model.records import Result
from pqlab.stats import clock, ratios, steps
from pqlab.stats.intervals import Interval
from pqlab.stats.steps import Spread

# What runs are taken to differ by until their history shows less. Core cycles repeat to 1%, and a link's
# limit does not move. On a shared machine, reference cycles and CPU-bound tunnels differ by up to 9%.
_STEADY, _UNSTEADY = Spread(0.02, 30), Spread(0.10, 30)
_LEAST_FREEDOM = 10  # Of a spread above those. With Student's t at 1 or 2, not even 10 times slower is sure.
_STEADY_COUNTERS = ("calibrated", "pmu", "qemu")
_PLAIN_STEP = 5  # times the assumed spread: a jump that is no noise, however short the history
_NOISY = 5  # times the usual error, for a result whose value says little about the spread between runs


@dataclass(frozen=True)
class Change:
    """New ÷ old. An alarm must clear `strict`, the wider interval that allows for all the other results."""

    method: Method
    interval: Interval
    strict: Interval
    basis: str  # where the interval comes from, in words
    count: int = 0  # of launches, or of past runs
    gains: str = ""  # a sentence on the functions that gained the time

    @property
    def resolution(self) -> float | None:
        """The smallest change that would have been sure, as a share."""
        return self.strict.high / self.strict.value - 1 if self.strict.high else None

    def agrees_with(self, other: "Change") -> bool:
        both = self.strict, other.strict
        return max(each.ends[0] for each in both) <= min(each.ends[1] for each in both)


def exact(ratio: float, basis: str) -> Change:
    interval = Interval(ratio, ratio, ratio)
    return Change("exact", interval, interval, basis)


def from_alternation(row: Result) -> Change:
    """`row` is the ratio that `compare` measured."""
    how = "on the same inputs" if row.ci_low == row.ci_high else f"in {row.n} alternating launches"
    return Change(
        "remeasured",
        Interval.of(row),
        Interval(row.number, *row.details["strict_interval"]),
        f"with both builds measured again {how}",
        row.n,
        wording.gains_text(row),
    )


def measured_earlier(old: Result, new: Result, results: Sequence[Result]) -> Change | None:
    """What a gate found, if it timed these two builds in alternation and left the ratio among `results`."""

    def work(r: Result) -> tuple[object, ...]:
        return r.platform, r.build_id, r.subject, r.operation, r.params.get("message_bytes")

    if metrics.of(new).group not in ("cost", "cost per byte") or old.build_id == new.build_id:
        return None
    for row in reversed(results):
        is_of_both = is_of_two_builds(row) and row.details["against_build_id"] == old.build_id
        if is_of_both and row.status == "ok" and not row.is_disturbed and work(row) == work(new):
            return from_alternation(row)
    return None


def from_figures(
    old: Result, new: Result, seen: Spread | None, confidence: float, *, wary: bool = False
) -> Change | None:
    """Runs differ by more than one run's samples do, so the interval comes from the spread between them.

    `seen` is the spread of past runs. If `wary`, it never narrows the assumed one. None if a figure is zero.
    """
    if not new.value or not old.value or min(new.value, old.value) < 0:
        return None
    ratio = new.value / old.value
    same_work = new.details.get("work") and new.details["work"] == old.details.get("work")
    is_count = metrics.of(new).interval == "count"
    if same_work or (is_count and all(ratios.standard_error(side) == 0 for side in (old, new))):
        return exact(ratio, "both exact")
    spread = assumed = _STEADY if _is_steady(old) and _is_steady(new) else _UNSTEADY
    basis = f"assuming that runs differ by {units.format_percent(assumed.deviation)}, for lack of a history"
    if seen and (seen.deviation > assumed.deviation or (not wary and _is_tighter(seen, assumed, confidence))):
        spread = seen
        if seen.deviation > assumed.deviation:
            spread = replace(seen, freedom=max(seen.freedom, _LEAST_FREEDOM))
        basis = f"given a spread of {units.format_percent(seen.deviation)} between past runs"
    # A few past runs can agree by luck more closely than these two were even measured.
    own = math.hypot(relative_error(old), relative_error(new)) / math.sqrt(2)
    if own > spread.deviation:
        spread, basis = replace(spread, deviation=own), "given the two results' own intervals"
    interval, strict = (spread.around(ratio, (1, 1), level) for level in (0.95, confidence))
    return Change("history", interval, strict, basis, seen.freedom + 1 if seen else 1)


def spread_of(past: Sequence[Sequence[Result]], like: Result) -> Spread | None:
    """About each sequence's levels, so that an earlier regression does not pass for noise."""
    assumed = _STEADY if _is_steady(like) else _UNSTEADY
    errors = sorted(relative_error(result) for results in past for result in results)
    most = max(_NOISY * errors[len(errors) // 2], assumed.deviation) if errors else 0
    stretches: list[Sequence[float]] = []
    for results in past:
        values = [r.value for r in results if r.value and r.value > 0 and relative_error(r) <= most]
        if len(values) >= steps.FEWEST_TO_SPLIT:
            stretches += [values[level.start : level.stop] for level in steps.levels(values)]
        elif values:
            stretches.append(part := values[:1])
            for before, value in itertools.pairwise(values):
                if abs(math.log(value / before)) > _PLAIN_STEP * assumed.deviation:
                    stretches.append(part := [])
                part.append(value)
    return steps.pooled(stretches)


def relative_error(result: Result) -> float:
    """Its standard error as a share of its value, or 0 if it has no interval.

    A testbed's margin is left out. It is a guess at how runs differ, which a history shows for itself.
    """
    error = ratios.standard_error(clock.without_margin(result) if result.testbed else result)
    return error / abs(result.value) if error and result.value else 0


def _is_steady(result: Result) -> bool:
    return result.counter in _STEADY_COUNTERS or result.bound == "link"


def _is_tighter(seen: Spread, assumed: Spread, confidence: float) -> bool:
    """Two or three runs tell so little of their spread that the assumed one is often the better guide."""
    own, other = (spread.around(1, (1, 1), confidence).ends[1] for spread in (seen, assumed))
    return own < other
