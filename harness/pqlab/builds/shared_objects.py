"""Shared libraries, measured from copies in the cache.

An executable loads only those copies. So it stays the same build after the user's file is replaced or the
package is upgraded, and a gate can measure it again.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import cache, elf, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.elf import Elf
from pqlab.builds.platform import Platform
from pqlab.builds.sources import Source
from pqlab.files import paths
from pqlab.model.errors import PqlabError, UnavailableError

HIDING_OUR_SYMBOLS = "-Wl,--exclude-libs=ALL"  # so that none takes the place of a library's own
_COPY_SECONDS = 600
# Each architecture's ABI fixes the place of glibc's loader.
_LOADERS = {
    "x86_64": "/lib64/ld-linux-x86-64.so.2",
    "aarch64": "/lib/ld-linux-aarch64.so.1",
    "riscv64": "/lib/ld-linux-riscv64-lp64d.so.1",
}
_RUNTIME = re.compile(r"(ld-linux[\w-]*|lib(c|m|mvec|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+))\.so[.\d]*")


class UnsuitedError(UnavailableError):
    """The platform cannot run this library at all. Its algorithms are skipped there, with this reason."""


@dataclass(frozen=True)
class SharedObject:
    path: Path  # of our copy
    sha256: str
    origin: str  # where it was found
    elf: Elf
    version: str | None = None

    @property
    def source(self) -> Source:
        facts = {"name": self.elf.name, "shared_library": self.origin}
        return Source(self.path, self.sha256, {**facts, "version": self.version} if self.version else facts)


def is_runtime(name: str) -> bool:
    """The C and C++ runtimes belong to the machine, and are never copied."""
    return bool(_RUNTIME.fullmatch(name))


def keep(path: Path, origin: str | None = None) -> SharedObject:
    """Copies one of this machine's files into the cache."""
    described, sha256 = elf.read(path), file_hash(path)

    def make(folder: Path) -> None:
        if file_hash(Path(shutil.copyfile(path, folder / described.name))) != sha256:
            raise PqlabError(f"{path} changed while it was read.", "Run the command again.")

    folder = cache.entry(_entry(described.name, sha256), make)
    return SharedObject(folder / described.name, sha256, origin or str(path), described)


def copy_of(name: str, sha256: str) -> Path:
    """Where `keep` has put the file of this name and hash."""
    return paths.cache() / _entry(name, sha256) / name


def installed(platform: Platform, name: str) -> SharedObject | None:
    """The file that the platform's own loader takes for this name, if it finds one."""
    require_loader(platform)
    command = [*platform.launcher, _LOADERS[platform.architecture], "--preload", name, "--list"]
    blank = platform.host.copy(_blank_library(platform.architecture), timeout=_COPY_SECONDS)
    done = platform.host.run([*command, blank], timeout=60, check=False)
    found = re.search(rf"^\s*{re.escape(name)} => (/.*) \(0x\w+\)$", done.text, re.MULTILINE)
    if done.status and not found:
        cause = done.stderr.decode(errors="replace").strip().rstrip(".")
        raise UnavailableError(f"{platform.name}: glibc's loader cannot load {name}: {cause}.")
    if not found:
        return None
    sha256 = platform.host.run(["sha256sum", found[1]], timeout=_COPY_SECONDS).text.lstrip("\\")[:64]
    if cache.is_whole(copy_of(name, sha256).parent):
        return keep(copy_of(name, sha256), origin=found[1])
    with tempfile.TemporaryDirectory() as scratch:
        fetched = Path(scratch, name)
        fetched.write_bytes(platform.host.run(["cat", found[1]], timeout=_COPY_SECONDS).stdout)
        return keep(fetched, origin=found[1])


def require_loader(platform: Platform) -> None:
    if platform.profile.emulator:
        raise UnsuitedError(f"{platform.name} is an emulator, which has no system to load a shared library")
    if platform.architecture not in _LOADERS:
        raise UnsuitedError(f"pqlab loads no shared library on {platform.architecture}")


def of_files(files: Sequence[Path], platform: Platform) -> list[SharedObject]:
    """The user's files, and then all that they need."""
    require_loader(platform)
    given = [keep(path) for path in files]
    for each in given:
        if (own := each.elf.architecture) != platform.architecture:
            raise UnsuitedError(
                f"{each.path.name} is for {own}, and {platform.name} is {platform.architecture}"
            )

    def find(name: str, user: SharedObject) -> SharedObject | None:
        is_ours = Path(user.origin) in nearby
        for path in (folder / name for folder in _folders_of(user) if is_ours):
            if elf.is_elf(path) and elf.read(path).architecture == platform.architecture:
                nearby.add(path)
                return keep(path)
        return installed(platform, name)

    nearby = set(files)
    return _with_needed(given, find, platform)


def of_system(names: Sequence[str], platform: Platform) -> list[SharedObject]:
    """The platform's own files of these names, and then all that they need."""
    given = []
    for name in names:
        if not (found := installed(platform, name)):
            raise UnsuitedError(f"{platform.name} has no {name}")
        given.append(found)
    return _with_needed(given, lambda name, _: installed(platform, name), platform)


def link_flags(objects: Sequence[SharedObject]) -> list[str]:
    """Each is loaded by the executable itself, and so before any other file of its name can be.

    The first path leads to it within the cache. The second does on a board, where `send` puts each file
    into a folder that is named by its hash. Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
    """
    flags = ["-Wl,--push-state,--no-as-needed"]
    for each in objects:
        flags += [f"-L{each.path.parent}", f"-l:{each.path.name}"]
        flags.append(f"-Wl,-rpath=$ORIGIN/../{each.path.parent.name}:$ORIGIN/../{each.sha256}")
    # The platform's C library may be newer than ours, and it may lack the C++ one.
    flags += ["-Wl,--pop-state,--disable-new-dtags,--allow-shlib-undefined", HIDING_OUR_SYMBOLS]
    return [*flags, "-no-pie", "-static-libstdc++", "-static-libgcc"]


def send(copies: Sequence[Path], platform: Platform) -> None:
    """Puts our copies where an executable that is copied to the platform finds them."""
    for path in copies:
        platform.host.copy(path, timeout=_COPY_SECONDS)


def _blank_library(architecture: str) -> Path:
    """The loader lists what it would load for some file, and no file has one place on every system."""
    tools = toolchain.toolchain_for(architecture)
    command = [tools.tool("gcc"), "-shared", "-xc", "/dev/null", "-Wl,--no-as-needed", "-o", "blank.so"]
    name = f"builds/blank-{cache.digest([command, architecture])}"
    return cache.entry(name, lambda folder: toolchain.run(command, folder)) / "blank.so"


def _entry(name: str, sha256: str) -> str:
    return f"builds/shared-{cache.digest([name, sha256])}"


def _with_needed(
    given: Sequence[SharedObject],
    find: Callable[[str, SharedObject], SharedObject | None],
    platform: Platform,
) -> list[SharedObject]:
    found = list({each.path: each for each in given}.values())
    for user in found:
        for name in user.elf.needed:
            if is_runtime(name) or name in (each.elf.name for each in found):
                continue
            if not (needed := find(name, user)):
                raise UnavailableError(
                    f"{user.elf.name} needs {name}, which is neither beside it nor on {platform.name}.",
                    "Install it there, or add it to `shared_libraries`.",
                )
            found.append(needed)
    return found


def _folders_of(user: SharedObject) -> list[Path]:
    """Where a file of this machine has those that it needs: on its own search path, or beside it."""
    beside = Path(user.origin).parent
    expanded = (re.sub(r"\$\{?ORIGIN\}?", lambda _: str(beside), each) for each in user.elf.search_path)
    return [*map(Path, expanded), beside]
