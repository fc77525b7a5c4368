"""Times one task in two builds, in alternating slices, until the rule can decide."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pqlab.builds.driver import DEFAULT_SECONDS, Driver, WrongAnswerError, request
from pqlab.builds.implementations import Implementation
from pqlab.builds.layouts import Layouts
from pqlab.microbench.calibration import Calibration
from pqlab.microbench.tasks import Task, derive_seed, setup
from pqlab.microbench.witness import LayoutWitness
from pqlab.stats import paired
from pqlab.stats.paired import PairedJudgement

SIDES = ("base", "new")
# A shared machine changes speed within a millisecond, and launches differ about as much however long each is.
# So slices and launches are short, and many.
_SLICE_SECONDS = 0.00015
_FEWEST_IN_A_SLICE = 4  # of an operation under a millisecond, which starts cold after the other side's turn
_PASSES = 7
_SHORTEST_LAUNCH_SECONDS = 0.003  # Below this, starting the two processes would take most of the time.
_FEWEST_LAUNCHES = 4  # even past the time limit
_BATCH = 4  # launches to a round trip; it divides every look
_MARGIN = 2  # A launch is begun only if there is time for it to take this much longer than the last did.


class WrongSideError(WrongAnswerError):
    def __init__(self, side: str, cause: object) -> None:
        super().__init__(f"the {side} build: {cause}")
        self.side = side


@dataclass(frozen=True)
class Terms:
    threshold: float = 0.01
    time_limit: float = 5.0  # seconds for each operation, both builds together, linking apart
    rows: int = 1  # of the whole table, which shares the false alarms


@dataclass(frozen=True)
class Inputs:
    seed: int
    count: int


@dataclass(frozen=True)
class PairedLaunch:
    """One launch of both builds. Each array has a row for each pass, and a column for each input."""

    layout: int
    inputs: Inputs
    base: NDArray[np.float64]
    new: NDArray[np.float64]

    @cached_property
    def log_ratio(self) -> float:
        return float(paired.launch_log_ratio(self.base, self.new))

    @cached_property
    def weight(self) -> float:
        return paired.launch_weight(self.base, self.new)


@dataclass(eq=False)
class PairedComparison:
    """Of one task."""

    sides: Sequence[Implementation]  # base, new
    task: Task
    calibration: Calibration
    terms: Terms
    seed: int
    launches: list[PairedLaunch] = field(default_factory=list)
    samples: list[PairedLaunch] = field(default_factory=list)  # one of the launches of each set of inputs
    witnesses: list[LayoutWitness] = field(default_factory=list)
    seconds: float = 0.0

    def run(self) -> PairedJudgement:
        self._platform = self.sides[0].platform
        self._layouts = [Layouts(side.build) for side in self.sides]
        self._started = time.monotonic()
        for side, implementation in zip(SIDES, self.sides, strict=True):
            with blaming(side):
                self.witnesses.append(LayoutWitness.of(implementation, self.task))
        limit = self.terms.time_limit
        work = share = limit / paired.MOST_LAUNCHES
        with self.sides[1].driver as conductor:  # The sides follow it from core to core.
            conductor.ask_all([self.calibration.setup(self._platform, 0)])
            while True:
                work, before = max(work, _SHORTEST_LAUNCH_SECONDS), self._elapsed()
                numbers = range(len(self.samples), len(self.samples) + _BATCH)
                self.samples += self._launch(conductor, [self._inputs(number, work) for number in numbers])
                each = (self._elapsed() - before) / _BATCH
                work = min(work * share / each, share)  # On a busy machine, shorter launches and no fewer.
                self._retry_outliers(conductor, room=int((limit - self._elapsed()) / each / _MARGIN))
                self.seconds, count = self._elapsed(), len(self.samples)
                late = count >= _FEWEST_LAUNCHES and self.seconds + _MARGIN * _BATCH * each > limit
                final = late or len(self.launches) + _BATCH > paired.MOST_LAUNCHES
                if final or count in paired.EARLY_LOOKS:
                    judgement = paired.judge(
                        *self._weighted(), self.terms.threshold, rows=self.terms.rows, final=final
                    )
                    if final or judgement.verdict != "inconclusive":
                        return judgement

    def _weighted(self) -> tuple[list[float], list[float]]:
        return [launch.log_ratio for launch in self.samples], [launch.weight for launch in self.samples]

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _retry_outliers(self, conductor: Driver, room: int) -> None:
        """An outlier's inputs get two more launches, and the middle one counts. There is time for `room`."""
        tries = Counter(launch.inputs for launch in self.launches)
        outliers = paired.outliers(*self._weighted(), self.terms.threshold)
        untried = [index for index in outliers if tries[self.samples[index].inputs] == 1]
        if chosen := untried[: max(room, 0) // 2]:
            again = self._launch(
                conductor, [self.samples[index].inputs for index in chosen for _ in range(2)]
            )
            for index, second, third in zip(chosen, again[::2], again[1::2], strict=True):
                three = sorted([self.samples[index], second, third], key=lambda launch: launch.log_ratio)
                self.samples[index] = three[1]

    def _launch(self, conductor: Driver, sets: Sequence[Inputs]) -> list[PairedLaunch]:
        """Each set of inputs in a layout that has not been used."""
        numbers = range(len(self.launches), len(self.launches) + len(sets))
        paths = self._executables(numbers)
        requests = [self._conduct(*launch) for launch in zip(numbers, sets, *paths, strict=True)]
        replies = conductor.ask_all(requests, timeout=DEFAULT_SECONDS + 10 * self.terms.time_limit)
        for number, inputs, reply in zip(numbers, sets, replies, strict=True):
            if "wrong_side" in reply:
                raise WrongSideError(reply["wrong_side"], reply["its_reply"]["error"])
            for side, witness in zip(SIDES, self.witnesses, strict=True):
                with blaming(side):
                    witness.hold(reply[f"{side}_witness"], number)
            self.launches.append(PairedLaunch(number, inputs, *(_ticks(reply[side]) for side in SIDES)))
        return self.launches[-len(sets) :]

    def _executables(self, numbers: Sequence[int]) -> list[list[str]]:
        """Each side's, on the target. The clock stands meanwhile."""
        host, stopped = self._platform.host, time.monotonic()
        paths = [
            [host.copy(path, timeout=600) for path in side.executables(numbers)] for side in self._layouts
        ]
        self._started += time.monotonic() - stopped
        return paths

    def _seconds_of(self, step: str) -> float:
        return float(max(max(witness.reply[f"{step}_nanoseconds"], 1) for witness in self.witnesses) / 1e9)

    def _inputs(self, number: int, work: float) -> Inputs:
        """As many as both sides can time in `work` seconds. Making and checking an input is two runs."""
        count = int(work / (2 * self._seconds_of("run") * (_PASSES + 2)))
        return Inputs(derive_seed(self.seed, self.task, number), max(count, 1))

    def _conduct(self, layout: int, inputs: Inputs, base: str, new: str) -> str:
        run, count = self._seconds_of("run"), inputs.count
        keys = int(count * min(run / self._seconds_of("keygen"), 1) / 4)
        slices = math.ceil(count / max(_SLICE_SECONDS / run, _FEWEST_IN_A_SLICE if run < 0.001 else 1))
        luck = derive_seed(inputs.seed, layout)
        return request(
            "conduct",
            base=base.encode(),
            new=new.encode(),
            setup=setup(self._platform, self.calibration.timer(self._platform), luck).encode(),
            witness=self.witnesses[0].request.encode(),
            prepare=self.task.prepare(
                self.sides[0].algorithm,
                seed=inputs.seed,
                inputs=count,
                keys=1 if self.task.operation == "keygen" else max(keys, 1),
            ).encode(),
            slice=math.ceil(count / slices),
            passes=_PASSES,
            patience=round(count * run * _PASSES * 1e6),  # half as long as the timing itself
            seed=luck,
        )


@contextlib.contextmanager
def blaming(side: str) -> Iterator[None]:
    try:
        yield
    except WrongAnswerError as error:
        raise WrongSideError(side, error) from None


def _ticks(slices: Sequence[dict[str, Any]]) -> NDArray[np.float64]:
    ticks = np.array([max(each, 1) for piece in slices for each in piece["ticks"]], float)
    return ticks.reshape(_PASSES, -1)
