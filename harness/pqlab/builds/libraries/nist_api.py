"""Compiles code that has the NIST API. PQClean and vendors' libraries both come through here."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import cache, toolchain
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.files import paths

ADAPTERS = paths.shipped("micro") / "adapters"
_DEFAULT_FLAGS = ("-O3", *toolchain.SECTION_FLAGS)


@dataclass(frozen=True)
class SourceFiles:
    sources: Sequence[Path]
    flags: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One algorithm."""

    name: str
    style: str  # "kem", or how it signs: "detached", "detached-context" or "attached"
    header: Path | str  # the file, or its text
    prefix: str
    own: SourceFiles
    common: SourceFiles  # linked only as far as the algorithm uses them
    static_libraries: Sequence[Path] = ()


class NistLibrary(Library):
    adapter = ADAPTERS / "nist_api.cc"
    glue: Sequence[Path] = sorted(ADAPTERS.glob("nist_api*.[ch]"))

    @abstractmethod
    def unit(self, algorithm: str, variant: Variant) -> Unit: ...

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        """Links each algorithm by itself, and hides all its symbols but one.

        Two algorithms, or two snapshots of a library, often use the same names. Linked together they would
        give no error, and one's code would serve both.
        """
        tools, variant = wanted.toolchain, wanted.variant
        units = {f"pqlab_entry_{n}": self.unit(name, variant) for n, name in enumerate(wanted.algorithms)}
        jobs: dict[Path, tuple[Path, list[str]]] = {}  # each object's source and flags

        def objects(files: SourceFiles) -> list[Path]:
            flags = [*_DEFAULT_FLAGS, *variant.flags, *files.flags, *wanted.settings.cflags]
            own = {scratch / f"{c.stem}-{cache.digest([c, flags])}.o": (c, flags) for c in files.sources}
            jobs.update(own)
            return list(own)

        random = objects(SourceFiles([ADAPTERS / "nist_api_randombytes.c"], []))
        parts = {}
        for entry, unit in units.items():
            style = unit.style.upper().replace("-", "_")
            header = unit.header
            if isinstance(header, str):
                (scratch / f"{entry}.h").write_text(header, encoding="utf-8")
                header = scratch / f"{entry}.h"
            macros = [f"ENTRY={entry}", f"PREFIX={unit.prefix}", f'HEADER="{header}"', style]
            flags = [*unit.own.flags, *(f"-DPQLAB_{macro}" for macro in macros)]
            described = objects(SourceFiles([ADAPTERS / "nist_api_entry.c"], flags))
            parts[entry] = ([*described, *random, *objects(unit.own)], objects(unit.common))
        with ThreadPoolExecutor(toolchain.jobs()) as pool:
            list(pool.map(lambda output: _compile_file(tools, output, *jobs[output]), jobs))

        for entry, (own, common) in parts.items():
            toolchain.run([tools.tool("ar"), "rcs", f"{entry}.a", *common], scratch)
            group = ["--start-group", f"{entry}.a", *map(str, units[entry].static_libraries), "--end-group"]
            toolchain.run([tools.tool("ld"), "-r", "-d", "-o", f"{entry}.o", *own, *group], scratch)
            hide = [tools.tool("objcopy"), f"--keep-global-symbol={entry}", f"{entry}.o"]
            toolchain.run([*hide, kept / f"{entry}.o"], scratch)
        own_flags = [flag for unit in units.values() for flag in unit.own.flags if not flag.startswith("-I")]
        return Compiled(
            table=[f'PQLAB_ALGORITHM("{unit.name}", {entry})' for entry, unit in units.items()],
            objects=[f"{kept}/{entry}.o" for entry in units],
            flags=[*_DEFAULT_FLAGS, *variant.flags, *dict.fromkeys(own_flags), *wanted.settings.cflags],
        )


def _compile_file(tools: Toolchain, output: Path, source: Path, flags: Sequence[str]) -> None:
    toolchain.run([*tools.cc, *flags, "-Wfatal-errors", "-c", source, "-o", output], output.parent)
    if source.suffix in (".S", ".s"):  # A section of its own, as each C function has.
        name = re.sub(r"\W", "_", source.stem)
        toolchain.run([tools.tool("objcopy"), f"--rename-section=.text=.text.{name}", output], output.parent)
