"""Runs an executable under QEMU with our plugin, and gives what each of its functions executed."""

import bisect
import contextlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pqlab.builds import toolchain
from pqlab.builds.platform import Platform
from pqlab.builds.roots import emulator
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


class Tracer:
    def __init__(self, platform: Platform, executable: Path) -> None:
        assert platform.profile.emulator
        self._platform, self._plugin = platform, emulator.plugin(platform.profile.emulator)
        nm = toolchain.tool_prefix(platform.architecture) + "nm"
        command = [nm, "--format=posix", "--numeric-sort", "--demangle", str(executable)]
        self._starts: list[int] = []
        self._names: list[str] = []
        for name, start in _functions(toolchain.run(command, executable.parent)):
            self._starts.append(start)
            self._names.append(name)
        if not set(_MARKERS.values()) <= set(self._names):
            raise UnavailableError(f"{executable} has no symbols to count by.")

    @contextlib.contextmanager
    def tracing(self) -> Iterator[tuple[Platform, list[Trace]]]:
        """Launch the executable on this platform. Afterwards the list has each operation's trace."""
        traces: list[Trace] = []
        with tempfile.NamedTemporaryFile("r", prefix="pqlab-counts-") as out:
            options = [str(self._plugin), f"out={out.name}"]
            options += [f"{key}={self._starts[self._names.index(name)]:x}" for key, name in _MARKERS.items()]
            plugin = ",".join(option.replace(",", ",,") for option in options)
            yield replace(self._platform, launcher=(*self._platform.launcher, "-plugin", plugin)), traces
            traces += map(self._trace, out)

    def _trace(self, line: str) -> Trace:
        trace = Trace()
        for block in line.split():
            address, instructions, runs = map(int, block.split(":"))
            index = bisect.bisect_right(self._starts, address) - 1
            trace.instructions[self._names[index]] += instructions * runs
            if address == self._starts[index]:
                trace.calls[self._names[index]] += runs
        return trace


def _functions(listing: str) -> Iterator[tuple[str, int]]:
    """Less aliases, and labels inside a function. In assembly without sizes, a global name lasts."""
    end, is_open = 0, False
    for name, kind, address, size in re.findall(r"^([^$.].*) ([TtWw]) (\w+) (\w*)$", listing, re.MULTILINE):
        start = int(address, 16)
        if start >= end and (size or kind != "t" or not is_open):
            yield name, start
            end, is_open = start + int(size or "0", 16), not size and kind == "T"
