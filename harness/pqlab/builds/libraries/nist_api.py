"""Compiles code that has the NIST API. PQClean and vendors' libraries both come through here."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import cache, toolchain
from pqlab.builds.libraries.base import Compiled, Recipe
from pqlab.files import paths

_DEFAULT_FLAGS = ("-O3", *toolchain.SECTION_FLAGS)


@dataclass(frozen=True)
class Files:
    sources: Sequence[Path]
    flags: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One algorithm."""

    name: str
    style: str  # "kem", or how it signs: "detached", "detached-context" or "attached"
    header: Path
    prefix: str
    own: Files
    common: Files  # linked only as far as the algorithm uses them
    static_libraries: Sequence[Path] = ()


def compile_units(units: Sequence[Unit], recipe: Recipe, scratch: Path, kept: Path) -> Compiled:
    """Links each algorithm by itself, and hides all its symbols but one.

    Two algorithms, or two snapshots of a library, often use the same names. Linked together they would give
    no error, and one's code would serve both.
    """
    tools, adapters = recipe.toolchain, paths.shipped("micro") / "adapters"
    commands: dict[Path, list[str | Path]] = {}

    def objects(files: Files) -> list[Path]:
        outputs = []
        for source in files.sources:
            flags = [*_DEFAULT_FLAGS, *recipe.variant.flags, *files.flags, *recipe.settings.cflags]
            outputs.append(scratch / f"{source.stem}-{cache.digest([source, flags])}.o")
            commands[outputs[-1]] = [*tools.cc, *flags, "-Wfatal-errors", "-c", source, "-o", outputs[-1]]
        return outputs

    entries = {f"pqlab_entry_{number}": unit for number, unit in enumerate(units)}
    random = objects(Files([adapters / "nist_api_randombytes.c"], []))
    parts = {}
    for entry, unit in entries.items():
        macros = [
            f"-DPQLAB_ENTRY={entry}",
            f"-DPQLAB_PREFIX={unit.prefix}",
            f'-DPQLAB_HEADER="{unit.header}"',
        ]
        macros.append(f"-DPQLAB_{unit.style.upper().replace('-', '_')}")
        described = objects(Files([adapters / "nist_api_entry.c"], [*unit.own.flags, *macros]))
        parts[entry] = ([*described, *random, *objects(unit.own)], objects(unit.common))
    with ThreadPoolExecutor(toolchain.jobs()) as pool:
        list(pool.map(lambda command: toolchain.run(command, scratch), commands.values()))
    for output, command in commands.items():
        if Path(command[-3]).suffix in (".S", ".s"):  # A section of its own, as each C function has.
            name = re.sub(r"\W", "_", Path(command[-3]).stem)
            toolchain.run([tools.tool("objcopy"), f"--rename-section=.text=.text.{name}", output], scratch)

    for entry, (own, common) in parts.items():
        toolchain.run([tools.tool("ar"), "rcs", f"{entry}.a", *common], scratch)
        archives = ["--start-group", f"{entry}.a", *map(str, entries[entry].static_libraries), "--end-group"]
        toolchain.run([tools.tool("ld"), "-r", "-d", "-o", f"{entry}.o", *own, *archives], scratch)
        hide = [tools.tool("objcopy"), f"--keep-global-symbol={entry}", f"{entry}.o"]
        toolchain.run([*hide, kept / f"{entry}.o"], scratch)
    own_flags = dict.fromkeys(flag for unit in units for flag in unit.own.flags if not flag.startswith("-I"))
    return Compiled(
        adapter="nist_api.cc",
        table=[f'PQLAB_ALGORITHM("{unit.name}", {entry})' for entry, unit in entries.items()],
        objects=[f"{kept}/{entry}.o" for entry in entries],
        flags=[*_DEFAULT_FLAGS, *recipe.variant.flags, *own_flags, *recipe.settings.cflags],
    )
