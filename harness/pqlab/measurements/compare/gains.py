"""Names the functions that gained the time, once a comparison has found a slowdown."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from pqlab.builds.driver import WrongAnswerError
from pqlab.measurements.compare.paired import SIDES, blaming
from pqlab.measurements.counts.counting import TaskCounts
from pqlab.microbench import parts, profiling
from pqlab.microbench.cells import FEWEST_LAUNCHES
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.profiling import Profiler
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts
from pqlab.stats.intervals import Interval, student_interval

_MOST_NAMED = 3
_LEAST_PART = 0.1  # of the slowdown, for a function to be named
_SURELY = 0.998  # There are many functions, and several looks.
_EXPLAINED = 0.5  # Sampling stops once the named functions surely have this much of the slowdown.
_MOST_PASSES = 4  # through the layouts
# The sides take turns in short bursts, since a neighbour on the core slows some functions more than others.
_BURSTS, _SAMPLES = 4, 1600  # in one launch of one side
_LONG_SECONDS = 0.05  # One such operation gives a launch all its samples.


@dataclass(frozen=True)
class Gain:
    function: str
    share: Interval  # of the base's whole operation

    @property
    def facts(self) -> Facts:
        return {"function": self.function, **asdict(self.share)}


def sampled(
    sides: Sequence[CheckedImplementation], task: Task, ratio: float, time_limit: float, seed: int
) -> Facts:
    """The details for the row. A wrong answer is raised; after any other error, the ratio stands."""
    try:
        return _stored(_sample(sides, task, ratio, time_limit, seed))
    except WrongAnswerError:
        raise
    except PqlabError as error:
        is_old = str(error) == "no verb sample"
        return {
            "why_no_gains": "an earlier version of pqlab made one of the builds" if is_old else str(error)
        }


def counted(base: TaskCounts, new: TaskCounts) -> Facts:
    before, after = ([_merged(trace.instructions) for trace in side.traces] for side in (base, new))
    whole = sum(base.totals) / len(base.totals)
    gains = []
    for function in sorted(set().union(*after)):
        each = [
            (ours[function] - theirs[function]) / whole for theirs, ours in zip(before, after, strict=True)
        ]
        share = student_interval(each)
        if base.work and base.work == new.work:  # The same inputs, so it is exact.
            share = Interval(share.value, share.value, share.value)
        if share.ends[0] > 0:
            gains.append(Gain(function, share))
    return _stored(_largest(gains, sum(new.totals) / sum(base.totals)))


def of_launches(before: Sequence[Counter[str]], after: Sequence[Counter[str]], ratio: float) -> list[Gain]:
    """A function's time is its share of its side's time, and the new side's time is `ratio` of the base's."""
    gains = []
    for function in sorted(set().union(*after)):
        pairs = zip(profiling.shares(before, [function]), profiling.shares(after, [function]), strict=True)
        each = [new * ratio - base for base, new in pairs]
        if student_interval(each, _SURELY).ends[0] > 0:
            gains.append(Gain(function, student_interval(each)))
    return _largest(gains, ratio)


def _sample(
    sides: Sequence[CheckedImplementation], task: Task, ratio: float, time_limit: float, seed: int
) -> list[Gain]:
    profilers = []
    for name, side in zip(SIDES, sides, strict=True):
        with blaming(name):
            profilers.append(Profiler(side, task, seed))
    base, new = profilers
    gains: list[Gain] = []
    for launches in range(1, _MOST_PASSES * profiling.LAYOUTS + 1):
        _launch_both(profilers)
        is_late = launches >= FEWEST_LAUNCHES and base.seconds > time_limit
        if is_late or launches % profiling.LAYOUTS == 0:
            layouts = [n for n in base.by_layout if base.by_layout[n].total() and new.by_layout[n].total()]
            gains = of_launches(
                [base.by_layout[n] for n in layouts], [new.by_layout[n] for n in layouts], ratio
            )
            if is_late or sum(gain.share.ends[0] for gain in gains) >= _EXPLAINED * (ratio - 1):
                break
    return gains


def _launch_both(profilers: Sequence[Profiler]) -> None:
    with contextlib.ExitStack() as launched:
        bursts = {}
        for name, profiler in zip(SIDES, profilers, strict=True):
            with blaming(name):
                bursts[name] = launched.enter_context(profiler.launch())
        turns = 1 if any(each.run_seconds > _LONG_SECONDS for each in profilers) else _BURSTS
        for turn in range(turns):
            for name in SIDES if turn % 2 else reversed(SIDES):
                with blaming(name):
                    bursts[name](_SAMPLES // turns)


def _largest(gains: Iterable[Gain], ratio: float) -> list[Gain]:
    large = [gain for gain in gains if gain.share.value >= _LEAST_PART * (ratio - 1)]
    return sorted(large, key=lambda gain: -gain.share.value)[:_MOST_NAMED]


def _merged(instructions: Counter[str]) -> Counter[str]:
    merged = Counter[str]()
    for function, count in instructions.items():
        merged[parts.plain_name(function)] += count
    return merged


def _stored(gains: Sequence[Gain]) -> Facts:
    return {"gains": [gain.facts for gain in gains]}
