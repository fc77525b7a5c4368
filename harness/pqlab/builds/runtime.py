"""The C and C++ runtimes that the linker puts into an executable.

A library spends part of its time in their `memcpy` and `malloc`. An upgrade of the system replaces them, and
leaves the compiler's version as it was.
"""

import functools
import hashlib
import shutil
from pathlib import Path

from pqlab.builds.contents import file_hash
from pqlab.hosts.local import LocalHost

_ARCHIVES = ("libc.a", "libm.a", "libstdc++.a", "libgcc.a")


def sha256(compiler: str) -> str:
    """Of those that this compiler would link now."""
    archives = _archives(shutil.which(compiler) or compiler)
    hashes = [_hash(path, path.stat().st_ctime_ns) for path in archives if path.exists()]
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


@functools.cache
def _archives(compiler: str) -> list[Path]:
    answers = (LocalHost().run([compiler, f"-print-file-name={name}"], timeout=60) for name in _ARCHIVES)
    found = [path for answer in answers if (path := Path(answer.text.strip())).is_absolute()]
    # On x86-64, libm.a is only a script that names the archive.
    return found + [real for path in found if path.stem == "libm" for real in path.parent.glob("libm-*.a")]


@functools.cache
def _hash(path: Path, _changed_at: int) -> str:
    return file_hash(path)
