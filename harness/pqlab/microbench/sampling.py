"""Launches executables in alternation until each figure is precise enough."""

import functools
import math
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pqlab.builds.build import Build
from pqlab.builds.driver import DEFAULT_SECONDS, Driver, WrongAnswerError, request
from pqlab.builds.layouts import Layouts
from pqlab.hosts.process import HostLostError
from pqlab.microbench import outliers
from pqlab.microbench.calibration import Calibration
from pqlab.microbench.cells import FEWEST_LAUNCHES, Launch, Stop, TimingCell
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES, Task, basic_tasks, derive_seed, tasks_of
from pqlab.microbench.witness import LayoutWitness
from pqlab.model.errors import PqlabError
from pqlab.model.groups import grouped

PLANNED_LAUNCHES = 20  # An interval is not trusted to be narrow with fewer. Each has a layout of its own.
_MEMORY_LAUNCHES = 3
_ONE_PASS_SECONDS = 0.001  # The driver probes the core during so long a run, and another would be no cleaner.
_SHORTEST_PASS_SECONDS = 0.002
_PROBE_SECONDS = 3e-6
_PILOT_SECONDS, _PILOT_INPUTS = 0.02, 64
_STEADY_SPREAD = 0.1  # between the tenth and the ninetieth percentile
_MOST_INPUTS = 20_000  # in one launch, which holds them all in memory
_TIMEOUT_FACTOR = 100


@dataclass(frozen=True)
class Effort:
    precision: float = 0.01  # half the interval's width, as a share of the figure
    time_limit: float = 5.0  # seconds for each operation of each build
    count: int | None = None  # a fixed number of inputs, in place of the two above
    message_bytes: int = DEFAULT_MESSAGE_BYTES
    keccak_costs: tuple[int, ...] = (100,)  # for the what-if on instruction counts
    profile: bool = False  # Further launches sample where the time goes.


def layouts_of(build: Build, effort: Effort) -> list[Path]:
    """It links those that are missing."""
    count = min(effort.count or PLANNED_LAUNCHES, PLANNED_LAUNCHES)
    return Layouts(build, lean=False).executables(range(count))


class Sampler:
    """In each round every implementation is launched once, in random order.

    The builds of one algorithm get the same fresh inputs, and stop together. The `references` are among
    the implementations, and go on for as long as anything that is set against them. With `tasks`, each
    implementation does only those, and its memory is not measured.
    """

    def __init__(
        self,
        implementations: Sequence[CheckedImplementation],
        calibration: Calibration,
        effort: Effort,
        seed: int,
        references: Sequence[CheckedImplementation] = (),
        only: Task | None = None,
        tasks: Mapping[CheckedImplementation, Sequence[Task]] | None = None,
    ) -> None:
        self._tasks = tasks or {}
        self.cells = [
            TimingCell(implementation, task, calibration, keeps_every_launch=bool(effort.count))
            for implementation in implementations
            for task in self._tasks.get(implementation)
            or ([only] if only else tasks_of(implementation, effort.message_bytes))
        ]
        self._implementations, self.references = list(implementations), references
        self._calibration, self._effort, self._seed = calibration, effort, seed
        self._layouts: dict[CheckedImplementation, list[Path]] = {}
        self._witnesses: dict[CheckedImplementation, LayoutWitness] = {}

    def run(self) -> list[TimingCell]:
        for _ in self.rounds():
            pass
        return self.cells

    def rounds(self) -> Iterator[int]:
        """Measures, and yields after each round how many are done."""
        for implementation in self._implementations:
            self._prepare(implementation)
        number = 0
        while groups := self._open_groups():
            inputs = {cell: self._plan_inputs(group, number) for group in groups for cell in group}
            random.Random(derive_seed(self._seed, "order", number)).shuffle(self._implementations)
            for implementation in self._implementations:
                self._launch(implementation, number, inputs)
            for cell in inputs:
                self._time_outliers_again(cell)
            number += 1
            for group in sorted(self._open_groups(), key=self._has_a_reference):
                self._stop_if_done(group, number)
            yield number

    def _open_cells(self, implementation: CheckedImplementation) -> list[TimingCell]:
        return [cell for cell in self.cells if cell.is_open and cell.implementation is implementation]

    def _open_groups(self) -> list[list[TimingCell]]:
        """Each has one task of one algorithm, in all its builds."""
        still_open = [cell for cell in self.cells if cell.is_open]
        return list(grouped(still_open, lambda cell: (cell.implementation.algorithm, cell.task)).values())

    def _has_a_reference(self, group: Sequence[TimingCell]) -> bool:
        return any(cell.implementation in self.references for cell in group)

    def _prepare(self, implementation: CheckedImplementation) -> None:
        """Everything is linked first, since a linker beside a timing would disturb it."""
        if not (cells := self._open_cells(implementation)):
            return
        try:
            self._layouts[implementation] = layouts_of(implementation.build, self._effort)
            # The last task needs the answers of all the others.
            usual = basic_tasks(implementation.kind, self._effort.message_bytes)
            last = self._tasks.get(implementation, usual)[-1]
            self._witnesses[implementation] = LayoutWitness.of(implementation, last)
            for cell in cells:
                self._pilot(cell)
        except PqlabError as error:
            self._fail(implementation, error)

    def _pilot(self, cell: TimingCell) -> None:
        """Learns what a task costs and how much its inputs differ. These figures are no samples."""
        name, seed = cell.implementation.algorithm, derive_seed(self._seed, "pilot")
        prepare = functools.partial(cell.task.prepare, name, seed=seed, keys=1)
        with cell.implementation.driver as driver:
            setup = self._calibration.setup(cell.implementation.platform, seed)
            _, first = driver.ask_all([setup, prepare(inputs=1)])
            inputs = max(1, min(int(_PILOT_SECONDS * 1e9 / max(first["run_nanoseconds"], 1)), _PILOT_INPUTS))
            timing = request("time", name="pilot", passes=1, patience=round(2 * _PILOT_SECONDS * 1e6))
            prepared, timed = driver.ask_all([prepare(inputs=inputs), timing])
        pilot = Launch(0, seed, 1, prepared, timed)
        uninterrupted = np.minimum(pilot.costs, np.percentile(pilot.costs, 90))
        cell.seconds = max(float(uninterrupted.mean()), 1) * timed["nanoseconds_per_tick"] / 1e9
        cell.keygen_seconds = max(min(first["keygen_nanoseconds"], prepared["keygen_nanoseconds"]), 1) / 1e9
        # Too few inputs to tell are taken to differ as much as signing's do.
        low, middle, high = np.percentile(pilot.costs, [10, 50, 90]) if inputs >= 8 else (0.4, 1, 2)
        reach = float((high - low) / max(middle, 1))
        cell.spread = min(reach / 2.5, 1)
        # The quickest of several tries would understate a library that does other work in each.
        is_steady = timed["repeatable"] or reach < _STEADY_SPREAD
        cell.is_retried = is_steady and cell.seconds < _ONE_PASS_SECONDS
        cell.retry_bias = cell.spread if cell.is_retried and not timed["repeatable"] else 0

    def _plan_inputs(self, group: Sequence[TimingCell], number: int) -> int:
        """Enough in each launch that the planned launches reach the target, if the time limit allows."""
        if count := self._effort.count:
            return len(range(number, count, self._fixed_launches(count)))
        seconds, spread = max(cell.seconds for cell in group), max(cell.spread for cell in group)
        # 2.5 standard errors, not 2: launches differ too.
        needed = (2.5 * spread / self._effort.precision) ** 2 / PLANNED_LAUNCHES
        affordable = self._effort.time_limit / PLANNED_LAUNCHES / max(map(_seconds_an_input, group))
        enough = max(needed, _SHORTEST_PASS_SECONDS / (seconds + _PROBE_SECONDS), 32)
        return max(1, int(min(enough, affordable, _MOST_INPUTS)))

    def _fixed_launches(self, count: int) -> int:
        return max(min(count, PLANNED_LAUNCHES), math.ceil(count / _MOST_INPUTS))

    def _launch(
        self, implementation: CheckedImplementation, number: int, planned: dict[TimingCell, int]
    ) -> None:
        if not (cells := self._open_cells(implementation)):
            return
        layouts, witness = self._layouts[implementation], self._witnesses[implementation]
        try:
            with Driver(implementation.platform, layouts[number % len(layouts)]) as driver:
                if number < len(layouts):
                    witness.hold(driver.ask_all([witness.request])[0], number)
                for cell in cells:
                    cell.launches.append(self._time(driver, cell, number, planned[cell]))
        except PqlabError as error:
            self._fail(implementation, error)

    def _time_outliers_again(self, cell: TimingCell) -> None:
        """Each with its own inputs, in its own layout, for as long as the time limit allows."""
        implementation, layouts = cell.implementation, self._layouts[cell.implementation]
        try:
            while cell.is_open and cell.spent < self._effort.time_limit:
                if not (suspects := outliers.unconfirmed(cell)):
                    return
                first = max(suspects, key=lambda launch: launch.mean)
                with Driver(implementation.platform, layouts[first.number % len(layouts)]) as driver:
                    outliers.settle(cell, first, self._time(driver, cell, first.number, len(first.costs)))
        except PqlabError as error:
            self._fail(implementation, error)

    def _time(self, driver: Driver, cell: TimingCell, number: int, inputs: int) -> Launch:
        name = cell.implementation.algorithm
        seed, keys = derive_seed(derive_seed(self._seed, name), "launch", number), cell.keys_for(inputs)
        title, patience = f"{name}/{cell.task.name}", self._patience(cell, inputs)
        requests = [
            self._calibration.setup(cell.implementation.platform, seed),
            cell.task.prepare(name, seed=seed, inputs=inputs, keys=keys),
            request("time", name=title, passes=cell.most_passes, patience=round(patience * 1e6)),
        ]
        is_early = len(cell.launches) < _MEMORY_LAUNCHES
        if is_early and not self._tasks and not cell.implementation.has_runtime:
            requests.append(request("memory"))
        timeout = DEFAULT_SECONDS + patience + _TIMEOUT_FACTOR * inputs * cell.seconds
        started = time.monotonic()
        _, prepared, timed, *memory = driver.ask_all(requests, timeout=timeout)
        cell.spent += time.monotonic() - started
        cell.memory += memory
        return Launch(number, seed, keys, prepared, timed)

    def _patience(self, cell: TimingCell, inputs: int) -> float:
        """How long a launch may wait for the core: twice its share of the time limit, while that lasts."""
        limit = self._effort.time_limit
        if self._effort.count:
            return limit / PLANNED_LAUNCHES + 10 * inputs * (cell.seconds + _PROBE_SECONDS)
        return max(min(2 * limit / PLANNED_LAUNCHES, limit - cell.spent), limit / PLANNED_LAUNCHES / 2)

    def _stop_if_done(self, group: Sequence[TimingCell], launches: int) -> None:
        effort = self._effort
        if effort.count:
            done = launches >= self._fixed_launches(effort.count)
        else:
            after_one_more = max(cell.spent for cell in group) * (1 + 1 / launches)
            late = launches >= FEWEST_LAUNCHES and after_one_more > effort.time_limit
            narrow = all(len(cell.undisturbed) >= PLANNED_LAUNCHES and self._reached(cell) for cell in group)
            done = late or (narrow and not self._is_awaited(group))
        if not done:
            return
        for cell in group:
            cell.stopped = "count" if effort.count else self._reached(cell) or "time limit"

    def _is_awaited(self, group: Sequence[TimingCell]) -> bool:
        """Whether it has a reference, and something that is set against references goes on."""
        others = [other for other in self._open_groups() if not self._has_a_reference(other)]
        return self._has_a_reference(group) and any(other[0].task == group[0].task for other in others)

    def _reached(self, cell: TimingCell) -> Stop | None:
        if cell.is_disturbed:
            return None
        if cell.interval.relative_margin <= self._effort.precision:
            return "precision"
        # What is left then is the clock's margin, or one that is wider than the precision by itself.
        is_narrow = math.hypot(cell.seen_margin, cell.own_margin) <= self._effort.precision
        return "noise floor" if is_narrow or cell.seen_margin <= cell.own_margin / 3 else None

    def _fail(self, implementation: CheckedImplementation, error: PqlabError) -> None:
        """A wrong answer taints all of the algorithm's figures. After another error, finished ones stand."""
        is_lost = isinstance(error, HostLostError)
        own = [cell for cell in self.cells if cell.implementation is implementation]
        for cell in self.cells if is_lost else own:
            if is_lost and cell.is_open and len(cell.launches) >= FEWEST_LAUNCHES:
                cell.stopped = "interruption"
            elif cell.is_open or isinstance(error, WrongAnswerError):
                cell.error = error


def _seconds_an_input(cell: TimingCell) -> float:
    """What one more input adds to a launch: making it, checking it, timing it, and waiting for the core."""
    run = cell.seconds + _PROBE_SECONDS
    most = run * (20 if cell.is_retried else 8)  # Past this the core was not to be had, whatever the count.
    if not cell.launches:
        return most / 2
    return min(cell.spent / sum(len(launch.costs) for launch in cell.launches), most)
