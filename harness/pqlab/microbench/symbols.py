"""The functions of an executable or a shared library, by address."""

import bisect
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pqlab.builds import toolchain

_SYMBOL = re.compile(r"^([^$.\n].*) ([TtWwi]) (\w+) (\w*)$", re.MULTILINE)
# Assembly often gives its symbols neither sizes nor types. Then only a name tells a label from a function.
_LABEL = re.compile(r"loop|^L_|_(start|end|exit|done)\d*$", re.IGNORECASE)
_ROUTINE = re.compile(r"_avx\d*$")


class Function(NamedTuple):
    name: str
    start: int
    size: int | None  # None: it lasts until the next


@dataclass(frozen=True)
class SymbolTable:
    functions: Sequence[Function]  # in the order of their addresses

    def name_at(self, address: int) -> str | None:
        """None where the symbol was stripped: the function before it must not get its time."""
        index = bisect.bisect_right(self.functions, address, key=attrgetter("start")) - 1
        if index < 0:
            return None
        name, start, size = self.functions[index]
        return name if size is None or address < start + size else None


def read(path: Path, architecture: str) -> SymbolTable:
    """Of a stripped shared library, the functions that it exports."""
    return _read(path, architecture, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=32)
def _read(path: Path, architecture: str, _modified: int) -> SymbolTable:
    nm = [toolchain.tool_prefix(architecture) + "nm", "--format=posix", "--numeric-sort", "--demangle"]
    if table := parse(toolchain.run([*nm, path], path.parent)).functions:
        return SymbolTable(table)
    exported = parse(toolchain.run([*nm, "--dynamic", "--without-symbol-versions", path], path.parent))
    return SymbolTable([function for function in exported.functions if function.size])


def parse(listing: str) -> SymbolTable:
    """From nm's output."""
    return SymbolTable(list(_functions(listing)))


def _functions(listing: str) -> Iterator[Function]:
    """Less aliases, and labels inside a function."""
    found = [
        (int(at, 16), int(size or "0", 16), name, kind) for name, kind, at, size in _SYMBOL.findall(listing)
    ]
    found.sort(
        key=lambda symbol: (symbol[0], not symbol[1], symbol[2].startswith("_"))
    )  # the best alias first
    end, open_kind = 0, None  # the kind of the last function's symbol, if it has no size
    for start, size, name, kind in found:
        is_bare = not size and kind == "t" and open_kind is not None
        is_label = is_bare and (_LABEL.search(name) or (open_kind == "T" and not _ROUTINE.search(name)))
        if start >= end and not is_label:
            yield Function(name, start, size or None)
            end, open_kind = start + max(size, 1), None if size else kind
