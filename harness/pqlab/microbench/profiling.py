"""Samples where one task's time goes, in launches that time nothing."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from pqlab.builds.driver import DEFAULT_SECONDS, Driver
from pqlab.builds.layouts import Layouts
from pqlab.microbench import hits, parts
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import Task, derive_seed, setup
from pqlab.microbench.witness import LayoutWitness

LAYOUTS = 10
_UNNAMED = "(no symbol"
# So many inputs that a branch predictor cannot learn them, unless making them would take too long.
_MOST_INPUTS, _INPUTS_SECONDS, _KEYS_SECONDS = 256, 0.02, 0.01
_TIMEOUT_FACTOR = 100

Burst = Callable[[int], None]  # takes about so many samples


def is_unnamed(function: str) -> bool:
    return function.startswith(_UNNAMED)


class Profiler:
    """Of one task in one build. Each layout's samples are kept apart, as only those are independent."""

    def __init__(self, implementation: CheckedImplementation, task: Task, seed: int) -> None:
        self.implementation, self.task = implementation, task
        self.by_layout: dict[int, Counter[str]] = defaultdict(Counter)  # samples, by function
        self.of_runtime: set[str] = set()  # the functions that are the C library's, or the like
        self.seconds = 0.0
        self._seed, self._launches = derive_seed(seed, "profile", implementation.algorithm, task), 0
        self._executables = Layouts(implementation.build, named=True).executables(range(LAYOUTS))
        self._witness = LayoutWitness.of(implementation, task)

    @property
    def run_seconds(self) -> float:
        return self._seconds_of("run")

    @property
    def launches(self) -> list[Counter[str]]:
        return [counts for counts in self.by_layout.values() if counts.total()]

    @contextlib.contextmanager
    def launch(self) -> Iterator[Burst]:
        """In the next layout, with fresh inputs. Two builds with one seed get the same."""
        implementation, layout = self.implementation, self._launches % LAYOUTS
        seed, executable = derive_seed(self._seed, self._launches), self._executables[layout]
        self._launches += 1
        run, keygen = self.run_seconds, self._seconds_of("keygen")
        inputs = max(1, min(int(_INPUTS_SECONDS / run), _MOST_INPUTS))
        keys = max(1, min(int(_KEYS_SECONDS / keygen), inputs))
        timeout, started = DEFAULT_SECONDS + _TIMEOUT_FACTOR * (run + keygen), time.monotonic()

        def burst(samples: int) -> None:
            luck = derive_seed(seed, self.by_layout[layout].total())
            reply = driver.ask("sample", samples=samples, seed=luck, timeout=timeout)
            for hit in hits.read(reply, implementation, executable):
                function = _name(hit)
                self.by_layout[layout][function] += hit.samples
                if hit.is_runtime:
                    self.of_runtime.add(function)

        with Driver(implementation.platform, executable) as driver:
            prepare = self.task.prepare(implementation.algorithm, seed=seed, inputs=inputs, keys=keys)
            requests = [setup(implementation.platform, "clock", seed), self._witness.request, prepare]
            self._witness.hold(driver.ask_all(requests, timeout=timeout)[1], layout)
            yield burst
        self.seconds += time.monotonic() - started

    def _seconds_of(self, step: str) -> float:
        return float(max(self._witness.reply[f"{step}_nanoseconds"], 1) / 1e9)


def shares(launches: Sequence[Counter[str]], functions: Sequence[str]) -> list[float]:
    """In each launch, the share that these functions have together."""
    return [sum(counts[function] for function in functions) / counts.total() for counts in launches]


def _name(hit: hits.Hit) -> str:
    if hit.function:
        return parts.plain_name(hit.function)
    return f"{_UNNAMED}, in {hit.file})" if hit.file else f"{_UNNAMED})"
