"""The same code, linked in many orders.

Where a function lands in memory moves its speed by a percent or so, and any edit to a program moves its
functions. More launches of two fixed executables only measure that luck more precisely. So every launch
has a layout of its own, and the luck becomes noise that the interval covers.
"""

import hashlib
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pqlab.builds import cache, runtime, toolchain
from pqlab.builds.build import Build
from pqlab.hosts import locks

_WITHOUT_GOOGLE_BENCHMARK = "-Wl,--defsym=pqlab_time=0"
_MOVED = (".text", ".rodata")
_LINE_BYTES = 64
# A line of a linker map: an input section's name, its address, its size and its file.
_PLACED = re.compile(r"^ (\.(?:text|rodata)[\w.$]*)\s+0x\w+\s+0x0*([1-9a-f]\w*) (\S.*)$", re.MULTILINE)
_MOST_SECTIONS = 1500  # The linker's time grows with their square. Past this, whole files are moved.


class Layouts:
    """They are linked when first asked for, and then cached. A `lean` one lacks the verb `time`, and is quick
    to link, to copy and to launch. A `named` one keeps its symbols, for a profile.
    """

    def __init__(self, build: Build, *, lean: bool = True, named: bool = False) -> None:
        self._build, self._lean, self._named = build, lean, named
        # An old build is linked with today's C runtime, as the build that it is compared with is.
        today = runtime.sha256(build.link[0])[:16]
        self._folder = cache.entry(f"builds/{build.linked_as}-layouts-{today}", self._map)

    def executables(self, numbers: Sequence[int]) -> list[Path]:
        if all(path.exists() for path in map(self._path, numbers)):
            return list(map(self._path, numbers))
        with locks.while_compiling(), ThreadPoolExecutor(toolchain.jobs()) as pool:
            return list(pool.map(self._executable, numbers))

    def _link(self, folder: Path, *options: str) -> None:
        compiler, *rest = self._build.link
        toolchain.run([compiler, "-Wl,--strip-debug" if self._named else "-s", *options, *rest], folder)

    def _map(self, folder: Path) -> None:
        """Lists the pieces to move: the library's and our own. The C library's follow, and are shifted."""
        self._link(folder, _WITHOUT_GOOGLE_BENCHMARK, "-Wl,-Map=map", "-o", "unmoved")
        placed = (folder / "map").read_text(encoding="utf-8").partition("Linker script and memory map")[2]
        sections = _PLACED.findall(placed)
        ours = [(name, file) for name, _, file in sections if file.split("(")[0] in self._build.link]
        whole_files = len(ours) > _MOST_SECTIONS
        pieces = {_pattern(name, file, whole_file=whole_files) for name, file in ours if ".str" not in name}
        (folder / "pieces").write_text("\n".join(sorted(pieces)), encoding="utf-8")
        for scrap in ("map", "unmoved"):
            (folder / scrap).unlink()

    def _path(self, number: int) -> Path:
        name = f"layout-{number}" if self._lean else f"whole-layout-{number}"
        return self._folder / (f"named-{name}" if self._named else name)

    def _executable(self, number: int) -> Path:
        path = self._path(number)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as name:
                scratch = Path(name)
                pieces = (self._folder / "pieces").read_text(encoding="utf-8").splitlines()
                (scratch / "order.ld").write_text(script(pieces, number), encoding="utf-8")
                lean = [_WITHOUT_GOOGLE_BENCHMARK] if self._lean else []
                self._link(scratch, *lean, "-Wl,-T,order.ld", "-o", "linked")
                (scratch / "linked").rename(path)
            cache.note(path)
        return path


def script(pieces: Sequence[str], number: int) -> str:
    """A linker script for one layout.

    A piece's turn, and its place in a cache line, come from its own name. So layout n of two builds is as
    alike as their code allows, and most of the luck cancels within a pair of launches.
    """

    def luck(piece: str) -> int:
        return int.from_bytes(hashlib.sha256(f"{number} {piece}".encode()).digest()[:8], "big")

    def place(piece: str) -> str:
        return f". = ALIGN({_LINE_BYTES}) + {luck(piece) % 4 * _LINE_BYTES // 4}; {piece}"

    sections = []
    for kind in _MOVED:
        lines = [place(piece) for piece in sorted(pieces, key=luck) if f"({kind}" in piece]
        body = "\n".join([*lines, f". = ALIGN(4096) + {luck(kind) % 256 * 16};"])
        sections.append(f"SECTIONS {{ {kind}.moved : {{\n{body}\n}} }} INSERT BEFORE {kind};\n")
    return "".join(sections)


def _pattern(section: str, file: str, *, whole_file: bool) -> str:
    """Names a piece in a way that does not depend on the build's folder."""
    if section not in _MOVED and not whole_file:
        return f"*({section})"
    kind = next(kind for kind in _MOVED if section.startswith(kind))
    name = re.sub(r"\((.*)\)$", r":\1", Path(file).name)  # libx.a(y.o) is libx.a:y.o in a script
    return f"*/{re.sub(r'[^A-Za-z0-9_.:-]', '?', name)}({kind}{'*' if whole_file else ''})"
