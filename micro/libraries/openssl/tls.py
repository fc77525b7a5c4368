"""OpenSSL's libssl, which is compiled only when a handshake is asked for."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from pqlab.builds import cache, packages, toolchain
from pqlab.builds.libraries import installed_openssl
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import UnsuitedError

_ARGUMENTS_OF_CONFIGURE = r'print "$_\n" for @{$config{perlargv}}'


def on(library: Library, platform: Platform) -> Library:
    """An installed OpenSSL loads its libssl too."""
    plain = library.on(platform)
    if not plain.shared:
        return plain
    found = installed_openssl.find(platform, library.shared_files, ("ssl", "crypto"))
    if not any(each.elf.name.startswith("libssl") for each in found):
        raise UnsuitedError("its `shared_libraries` have no libssl")
    both = plain.loading(found)
    both.sources = [each.source for each in found]
    return both


def with_tls(library: Library, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
    compiled = library.compile(wanted, scratch, kept)
    if library.shared:
        return compiled
    libcrypto = Path(compiled.objects[0]).parent
    name = libcrypto.name.replace("libcrypto", "libssl")
    libssl = cache.entry(f"builds/{name}", lambda folder: _make(library.root, libcrypto, wanted, folder))
    return replace(compiled, objects=[f"{libssl}/libssl.a", *compiled.objects])


def _make(source: Path, libcrypto: Path, wanted: Configuration, folder: Path) -> None:
    """With the options that libcrypto was configured with, and so with the same headers."""
    packages.require({"make": "make", "/usr/share/perl": "perl"})
    recorded = toolchain.run(["perl", "-I.", "-Mconfigdata", "-e", _ARGUMENTS_OF_CONFIGURE], libcrypto)
    options = [option for option in recorded.splitlines() if not option.startswith("CC=")]
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        compiler = wanted.toolchain.wrapper(scratch, [*toolchain.SECTION_FLAGS, *wanted.cflags])
        (scratch / "apps/include").mkdir(parents=True)  # 4.1 writes there, even with no-apps.
        toolchain.run(["perl", source / "Configure", *options, f"CC={compiler}"], scratch)
        # Copies are newer than the Makefile, and so are not generated again.
        shutil.copytree(
            libcrypto / "include", scratch / "include", copy_function=shutil.copy, dirs_exist_ok=True
        )
        toolchain.run(["make", f"-j{toolchain.jobs()}", "libssl.a"], scratch)
        shutil.move(scratch / "libssl.a", folder)
