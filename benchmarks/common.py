"""What the benchmarks share."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace

from pqlab.builds import platform
from pqlab.builds.implementations import Implementation, resolve
from pqlab.builds.spec import parse
from pqlab.hosts.local import LocalHost
from pqlab.microbench.calibration import calibrate
from pqlab.microbench.cells import TimingCell
from pqlab.microbench.machine import probe
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort, Sampler

HERE = platform.local()


def checked(build: str, algorithm: str) -> CheckedImplementation:
    implementation = resolve(parse(build), HERE, [algorithm])[algorithm]
    if not isinstance(implementation, Implementation):
        sys.exit(f"{build}: {implementation.reason}")
    found = CheckedImplementation.of(implementation)
    if found.conformance.failure:
        sys.exit(f"{build}: {found.conformance.failure}")
    return found


def cells(
    timed: CheckedImplementation, effort: Effort, seed: int, counter: str = "auto"
) -> dict[str, TimingCell]:
    """Each operation, timed as `pqlab bench` does."""
    calibration = calibrate(replace(HERE, counter=counter), timed.build)
    return {cell.task.name: cell for cell in Sampler([timed], calibration, effort, seed).run()}


def describe_machine() -> str:
    facts = probe(HERE, None)
    return f"{facts['cpu']}; {facts['cores']} cores"


@contextlib.contextmanager
def hogs() -> Iterator[None]:
    """A busy loop pinned to each core."""
    with contextlib.ExitStack() as running:
        for cpu in os.sched_getaffinity(0):
            loop = ["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]
            running.enter_context(LocalHost().start(loop))
        yield


def conclude(targets: dict[str, bool]) -> None:
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {target}")
    sys.exit(0 if all(targets.values()) else 1)
