"""Compilers, and the variants that they build."""

import functools
import os
import platform
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pqlab.builds import packages
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import InputError, UnavailableError
from pqlab.model.groups import distinct

BUILD_SECONDS = 3600
NATIVE_NEEDS = {"gcc": "gcc", "g++": "g++", "cmake": "cmake", "ninja": "ninja-build"}
# Each function in a section of its own, so that the linker can drop it, and `compare` can move it.
SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
_CLANG = "clang-19"  # for RISC-V, where gcc 12 does not vectorise, and takes a quarter more instructions
# Where a distribution lacks that one. Its own clang suits its own linker, and Ubuntu 22.04 has 14 and 15.
_OTHER_CLANGS = tuple(f"clang-{version}" for version in (20, 21, 22, 18, 17, 16, 15, 14))
_RISCV_BASELINE = ("-march=rv64gc",)
# Those of RVA23 that a compiler uses unasked. Ubuntu's gcc assumes RVA23 from 25.10 on.
_RISCV_EXTENSIONS = ("v", "zba", "zbb", "zbs", "zcb", "zfa", "zicond")
_HASWELL = frozenset({"avx2", "bmi1", "bmi2", "aes", "fma"})
# All that the libraries ask for before they take their AVX-512 code. A hypervisor may hide any of it.
_ICE_LAKE = _HASWELL | {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vbmi", "avx512_vbmi2"}
_ICE_LAKE |= {"avx512ifma", "vaes", "vpclmulqdq"}
_RVV_128 = frozenset({"v", "zbb"})
# Code for 256-bit vectors is wrong on shorter ones. Linux does not give the length, so users do.
_RVV_256 = _RVV_128 | {"zvl256b"}

Code = Literal["portable", "avx2", "avx512", "neon", "rvv"]


@dataclass(frozen=True)
class Variant:
    name: str
    code: Code = "portable"  # which of a library's implementations it takes
    flags: tuple[str, ...] = ()
    needs: frozenset[str] = frozenset()  # CPU features, as /proc/cpuinfo names them
    is_simulated: bool = False  # It has a model of an instruction that no CPU has, and can only be counted.


# By architecture, fastest first, with a simulated one after the real ones of its kind of code.
# Not -march=native: a build must mean the same on every machine.
# `avx512` has the flags of `avx2`, so that the two differ only in the library's own tuned code.
VARIANTS: dict[str, tuple[Variant, ...]] = {
    "x86_64": (
        Variant("avx512", "avx512", ("-march=haswell", "-maes"), _ICE_LAKE),
        Variant("avx2", "avx2", ("-march=haswell", "-maes"), _HASWELL),
        Variant("portable"),
    ),
    "aarch64": (Variant("neon", "neon", needs=frozenset({"asimd"})), Variant("portable")),
    "riscv64": (
        Variant("vlen256", "rvv", ("-march=rv64gcv_zbb_zvl256b",), _RVV_256),
        Variant("vlen128", "rvv", ("-march=rv64gcv_zbb",), _RVV_128),
        Variant("keccak", "rvv", ("-march=rv64gcv_zbb_zvl256b",), _RVV_256, is_simulated=True),
        # Portable C, which the compiler vectorises.
        Variant("rvv", flags=("-march=rv64gcv_zbb_zvl256b",), needs=_RVV_256),
        Variant("zbb", flags=("-march=rv64gc_zbb",), needs=frozenset({"zbb"})),
        Variant("portable", flags=_RISCV_BASELINE),
    ),
}
EVERY_VARIANT = distinct(variant for variants in VARIANTS.values() for variant in variants)
VARIANT_NAMES = distinct(variant.name for variant in EVERY_VARIANT)
SIMULATED_VARIANTS = [variant.name for variant in EVERY_VARIANT if variant.is_simulated]


@dataclass(frozen=True)
class Settings:
    """The user's say in a build. It is part of the build's identity."""

    cc: str | None = None
    cflags: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # for the library's own build system, such as CMake

    @staticmethod
    def given(cc: str | None = None, cflags: str | None = None, options: Sequence[str] = ()) -> "Settings":
        """As typed in a command, or else as in the environment's CC and CFLAGS."""
        flags = os.environ.get("CFLAGS", "") if cflags is None else cflags
        return Settings(cc or os.environ.get("CC") or None, _split(flags), tuple(options))

    def then(self, later: "Settings") -> "Settings":
        return Settings(later.cc or self.cc, self.cflags + later.cflags, self.options + later.options)


@dataclass(frozen=True)
class Toolchain:
    architecture: str
    cc: tuple[str, ...]  # compiles the library under test

    def tool(self, name: str) -> str:
        """One of the GNU tools, which build the driver and link."""
        return tool_prefix(self.architecture) + name

    @property
    def baseline(self) -> tuple[str, ...]:
        """Flags for our own code, so that it runs on every CPU of the architecture."""
        return _RISCV_BASELINE if self.architecture == "riscv64" else ()

    def require_runtime_on(self, name: str, features: frozenset[str]) -> None:
        """A distribution compiles its C library, which is in every executable, with its gcc's defaults."""
        if self.architecture != "riscv64":
            return
        macros = LocalHost().run([self.tool("gcc"), "-dM", "-E", "-xc", "/dev/null"], timeout=60).text.split()
        if lacking := [
            each for each in _RISCV_EXTENSIONS if f"__riscv_{each}" in macros and each not in features
        ]:
            raise UnavailableError(
                f"this machine's C library for RISC-V uses {', '.join(lacking)}, which {name} lacks.",
                "Run pqlab on a system that builds for RV64GC, such as Debian or Ubuntu 24.04.",
            )

    @property
    def facts(self) -> dict[str, str]:
        return {
            "architecture": self.architecture,
            "cc": shlex.join(self.cc),
            "compiler": _ask(self.cc),
            "driver_compiler": _ask((self.tool("g++"),)),
            "linker": _ask((self.tool("ld"),)),
        }

    def wrapper(self, folder: Path, flags: Sequence[str]) -> Path:
        """A compiler that puts `flags` last, where they win over those of a library's own build system."""
        script = folder / "cc"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(self.cc)} "$@" {shlex.join(flags)}\n', "utf-8")
        script.chmod(0o755)
        return script


def needs(architecture: str, cc: str | None = None) -> dict[str, str]:
    """The programs that build for this architecture, each with its package."""
    prefix = tool_prefix(architecture)
    cross = {f"{prefix}g++": f"g++-{architecture.replace('_', '-')}-linux-gnu"} if prefix else {}
    clang = [_clang()] if architecture == "riscv64" and not cc else []
    return NATIVE_NEEDS | cross | {name: name for name in clang}


def _clang() -> str:
    """Until apt has read its lists, it offers none."""
    if shutil.which(_CLANG) or not (offered := packages.offered("clang-")) or _CLANG in offered:
        return _CLANG
    installed = filter(shutil.which, _OTHER_CLANGS)
    return next(installed, None) or next((name for name in _OTHER_CLANGS if name in offered), _CLANG)


def toolchain_for(architecture: str, cc: str | None = None) -> Toolchain:
    """Installs it if need be. `cc` replaces the C compiler."""
    packages.require(needs(architecture, cc))
    prefix = tool_prefix(architecture)
    command = _split(cc or "") or (_clang() if architecture == "riscv64" else f"{prefix}gcc",)
    if not shutil.which(command[0]):
        raise InputError(f'there is no C compiler "{command[0]}".')
    program = str(Path(command[0]).absolute()) if "/" in command[0] else command[0]
    command = (program, *command[1:])
    if prefix and "clang" in _ask(command):
        command = (program, f"--target={prefix.rstrip('-')}", *command[1:])
    if prefix and not (target := _ask(command, "-dumpmachine")).startswith(architecture):
        remedy = f"Unset CC, or give --cc {prefix}gcc."
        raise InputError(f'"{cc}" compiles for {target}, not for {architecture}.', remedy)
    return Toolchain(architecture, command)


def run(argv: Sequence[str | Path], folder: Path) -> str:
    """One step of a build. The flags of the environment are in `Settings` already, or are no part of it."""
    # Unset, not empty: OpenSSL takes an empty CFLAGS in place of its -O3.
    unset = [f"--unset={name}FLAGS" for name in ("C", "CXX", "CPP", "LD", "ASM", "MAKE")]
    return LocalHost(folder).run(["env", *unset, *map(str, argv)], timeout=BUILD_SECONDS).text


def jobs() -> int:
    return len(os.sched_getaffinity(0))


def _split(words: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(words))
    except ValueError as error:
        raise InputError(f"{words}: {error}.") from None


def tool_prefix(architecture: str) -> str:
    return "" if architecture == platform.machine() else f"{architecture}-linux-gnu-"


@functools.cache
def _ask(command: tuple[str, ...], option: str = "--version") -> str:
    return LocalHost().run([*command, option], timeout=60).text.partition("\n")[0]
