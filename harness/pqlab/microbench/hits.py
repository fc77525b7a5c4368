"""Turns the driver's samples of the program counter into functions."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqlab.builds import cache
from pqlab.builds.implementations import Implementation
from pqlab.hosts.local import LocalHost
from pqlab.hosts.process import CommandError
from pqlab.microbench import instructions, symbols
from pqlab.microbench.symbols import SymbolTable

# The C library and Go's runtime choose vector code of their own, whatever the library under test does.
_RUNTIME_FILES = re.compile(r"(libc|libm|libstdc\+\+|libgcc_s|ld-linux[\w-]*|linux-vdso)[.-]")
_RUNTIME_FUNCTIONS = re.compile(
    r"_*(w?mem(p?cpy|move|set|cmp|cmpeq|r?chr)|(st[rp]|wcs)n?(len|cpy|cmp|r?chr)|bzero|bcmp)(_|$)"
    r"|_*(libc_|int_)?(malloc|calloc|realloc|c?free|memalign)(_consolidate)?$|unlink_chunk|__wrap_"
    r"|runtime\.|internal/bytealg\.|indexbytebody|memeqbody|cmpbody|pqlab_randombytes|pqlab::Stream::"
)


@dataclass(frozen=True)
class Hit:
    """The samples at one address."""

    function: str | None  # None: the file has no symbol for it
    file: str  # a shared library's name; empty for the executable
    samples: int
    vectors: str | None  # the kind of vector instruction there

    @property
    def is_runtime(self) -> bool:
        return bool(_RUNTIME_FILES.match(self.file) or _RUNTIME_FUNCTIONS.match(self.function or ""))


def read(reply: Mapping[str, Any], implementation: Implementation, executable: Path) -> Iterator[Hit]:
    """From a reply to `sample` by this executable, which is the build's own or one of its layouts."""
    architecture = implementation.platform.architecture
    for file in reply.get("files", ()):
        path = os.fsdecode(bytes.fromhex(file["path"]))
        table = _of_shared(Path(path), implementation) if path else symbols.read(executable, architecture)
        for place in file["places"]:
            vectors = instructions.kind_of(bytes.fromhex(place["code"]), architecture)
            yield Hit(table.name_at(int(place["address"])), Path(path).name, place["samples"], vectors)
    if reply.get("elsewhere"):
        yield Hit(None, "generated code", reply["elsewhere"], None)


def by_function(hits: Iterable[Hit]) -> Counter[str]:
    """Those that have a name."""
    counts = Counter[str]()
    for hit in hits:
        if hit.function:
            counts[hit.function] += hit.samples
    return counts


def _of_shared(loaded: Path, implementation: Implementation) -> SymbolTable:
    """On another machine, only a library that we sent there has its symbols here."""
    platform = implementation.platform
    if isinstance(platform.host, LocalHost) and not platform.launcher and loaded.is_absolute():
        candidates = [loaded]
    else:
        candidates = [folder / loaded.name for folder in sorted(cache.entries_in(implementation.build.link))]
    found = next((path for path in candidates if path.is_file()), None)
    try:
        return symbols.read(found, platform.architecture) if found else SymbolTable(())
    except CommandError:
        return SymbolTable(())
