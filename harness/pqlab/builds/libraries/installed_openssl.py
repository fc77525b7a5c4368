"""An OpenSSL that is not compiled here: a platform's own, or the shared libraries that a library file names.

A board has no headers, so those of this machine serve. Within one major version OpenSSL keeps its ABI, and
its headers are the same on every 64-bit architecture that pqlab builds for.
"""

import platform as this_machine
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.builds import packages, shared_objects
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import SharedObject, UnsuitedError

_HEADERS = Path("/usr/include/openssl")
_OWN_HEADERS = Path(f"/usr/include/{this_machine.machine()}-linux-gnu/openssl")  # Debian's, by architecture
_OLDEST_MAJOR = 3


def find(
    platform: Platform, files: Sequence[Path] = (), parts: Sequence[str] = ("crypto",)
) -> list[SharedObject]:
    """`parts` are such as "ssl" and "crypto". Given `files`, it takes those in place of the platform's."""
    shared_objects.require_loader(platform)
    major = _major_of_the_headers()
    if files:
        found = shared_objects.of_files(files, platform)
    else:
        found = shared_objects.of_system([f"lib{part}.so.{major}" for part in parts], platform)
    found = [
        replace(each, version=_text(each, rb"\0OpenSSL (\d+\.\d+\.\d+)\S* +\d+ \w+ \d{4}")) for each in found
    ]
    if version(found)[:1] != (major,):
        raise UnsuitedError(
            f"{found[0].origin} is not OpenSSL {major}, the version of this machine's headers"
        )
    return found


def version(found: Sequence[SharedObject]) -> tuple[int, ...]:
    return next((tuple(map(int, each.version.split("."))) for each in found if each.version), ())


def flags(found: Sequence[SharedObject]) -> list[str]:
    """Those that its maker compiled libcrypto with, as it records them. Its paths and macros are left out."""
    words = [word for each in found for word in (_text(each, rb"\0compiler: ([^\0]+)") or "").split()]
    return [word for word in words if word.startswith(("-O", "-f", "-m")) and "/" not in word]


def headers() -> list[Path]:
    packages.require({str(_HEADERS / "evp.h"): "libssl-dev"})
    return sorted([*_HEADERS.glob("*.h"), *_OWN_HEADERS.glob("*.h")])


def include_flags(kept: Path) -> list[str]:
    """Copies the headers into `kept`, since a cross compiler must see no other header of this machine."""
    (kept / "openssl").mkdir(exist_ok=True)
    for header in headers():
        shutil.copy(header, kept / "openssl")
    return [f"-I{kept}"]


def _major_of_the_headers() -> int:
    text = "".join(header.read_text("utf-8") for header in headers() if header.name == "opensslv.h")
    major = re.search(r"define OPENSSL_VERSION_MAJOR +(\d+)", text)
    if not major:
        raise UnsuitedError(f"the headers in {_HEADERS} are older than OpenSSL {_OLDEST_MAJOR}")
    return int(major[1])


def _text(shared: SharedObject, pattern: bytes) -> str | None:
    found = re.search(pattern, shared.path.read_bytes())
    return found[1].decode(errors="replace") if found else None
