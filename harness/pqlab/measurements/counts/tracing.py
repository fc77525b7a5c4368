"""Runs an executable under QEMU with our plugin, and gives what each of its functions executed."""

import bisect
import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path

from pqlab.builds.driver import Driver
from pqlab.builds.platform import Platform
from pqlab.builds.roots import emulator
from pqlab.microbench import symbols
from pqlab.model.errors import UnavailableError

_MARKERS = {"begin": "pqlab_count_begin", "end": "pqlab_count_end"}


@dataclass(frozen=True)
class Trace:
    """One operation on one input, by function. A function's instructions are its own, not its callees'."""

    instructions: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.instructions.total()


@contextlib.contextmanager
def tracing(platform: Platform, executable: Path) -> Iterator[tuple[Driver, list[Trace]]]:
    """Afterwards the list has the trace of each operation that the driver was asked to count."""
    assert platform.profile.emulator
    plugin = emulator.plugin(platform.profile.emulator)
    functions = symbols.read(executable, platform.architecture).functions
    starts = {function.name: function.start for function in functions}
    if not set(_MARKERS.values()) <= set(starts):
        raise UnavailableError(f"{executable} has no symbols, which pqlab needs to count its instructions.")
    traces: list[Trace] = []
    with tempfile.NamedTemporaryFile("r", prefix="pqlab-counts-") as out:
        options = [str(plugin), f"out={out.name}", *(f"{k}={starts[name]:x}" for k, name in _MARKERS.items())]
        escaped = ",".join(option.replace(",", ",,") for option in options)
        traced = replace(platform, launcher=(*platform.launcher, "-plugin", escaped))
        with Driver(traced, executable) as driver:
            yield driver, traces
        traces += (_trace(line, functions) for line in out)


def _trace(line: str, functions: Sequence[symbols.Function]) -> Trace:
    trace = Trace()
    for block in line.split():
        address, instructions, runs = map(int, block.split(":"))
        name, start, _ = functions[bisect.bisect_right(functions, address, key=itemgetter(1)) - 1]
        trace.instructions[name] += instructions * runs
        if address == start:
            trace.calls[name] += runs
    return trace
