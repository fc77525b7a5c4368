"""QEMU's user-mode emulators, and our plugin for them."""

import functools
import logging
import platform
import re
import shutil
from pathlib import Path

from pqlab.builds import cache, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.roots import debian
from pqlab.config.profile import Emulator
from pqlab.files import paths
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

_FIRST_WITH_VECTORS = 7  # RISC-V's, in version 1.0. Ubuntu 22.04 has QEMU 6.2.
_FIRST_WITH_API_2 = 9  # It refuses a plugin that is written for API 1, and its elders one for API 2.

_SUITE = "bookworm"  # Later Debians build QEMU without plugins.
_ENTRY = f"roots/qemu-user-{_SUITE}"
_KEPT = ("qemu-aarch64", "qemu-riscv64")


def command(emulator: Emulator) -> list[str]:
    """The machine's own program if that can count, and else ours, which `provide` makes."""
    if not is_ours(emulator):
        return [shutil.which(emulator.program) or emulator.program]
    root = paths.cache() / _ENTRY / "root"
    triple = f"{platform.machine()}-linux-gnu"
    libraries = [root / "lib" / triple, root / "usr/lib" / triple]
    loader = next((path for folder in libraries for path in folder.glob("ld-linux*")), "ld.so")
    search_path = ":".join(map(str, libraries))
    return [str(loader), "--library-path", search_path, f"{root}/usr/bin/{emulator.program}"]


def is_ours(emulator: Emulator) -> bool:
    own = shutil.which(emulator.program)
    serves = own and "-plugin" in _ask(own, "-h") and _major(_ask(own, "--version")) >= _FIRST_WITH_VECTORS
    return emulator.program in _KEPT and not serves


def _major(version: str) -> int:
    return int(re.findall(r"version (\d+)", version)[0])


def is_provided(emulator: Emulator) -> bool:
    return not is_ours(emulator) or cache.is_whole(paths.cache() / _ENTRY)


def provide(emulator: Emulator) -> None:
    def make(folder: Path) -> None:
        log.info(
            "Getting a QEMU that can count instructions, from Debian %s (once, in under a minute)", _SUITE
        )
        architecture = debian.architecture_of(platform.machine())
        debian.unpack(folder / "root", architecture, ["qemu-user"], suite=_SUITE)
        for program in folder.glob("root/usr/bin/qemu-*"):
            if program.name not in _KEPT:
                program.unlink()

    if is_ours(emulator):
        cache.entry(_ENTRY, make)


def version(emulator: Emulator) -> str:
    return _ask(*command(emulator), "--version").partition("\n")[0]


def why_no_counts(emulator: Emulator) -> str | None:
    if "-plugin" in _ask(*command(emulator), "-h"):
        return None
    return f"{emulator.program} needs plugins to count instructions. Build QEMU with --enable-plugins."


def plugin(emulator: Emulator) -> Path:
    if reason := why_no_counts(emulator):
        raise UnavailableError(reason)
    source = paths.shipped("micro") / "qemu" / "count.c"
    api = 2 if _major(version(emulator)) >= _FIRST_WITH_API_2 else 1
    compile_ = ["gcc", "-O2", "-shared", "-fPIC", f"-DAPI_VERSION={api}", str(source), "-o", "count.so"]
    name = f"builds/plugin-{cache.digest([file_hash(source), api])}"
    return cache.entry(name, lambda folder: toolchain.run(compile_, folder)) / "count.so"


@functools.cache
def _ask(*argv: str) -> str:
    return LocalHost().run(argv, timeout=60).text
