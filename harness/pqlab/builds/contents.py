"""What a cache entry held when it was made, so that damage to it is noticed."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def files(folder: Path) -> Iterator[Path]:
    """The regular files and the links."""
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from files(Path(entry.path))
        elif entry.is_symlink() or entry.is_file():
            yield Path(entry.path)


def line(folder: Path, path: Path) -> str:
    """A file's line in the list of its entry's contents."""
    status = path.lstat()
    return json.dumps([str(path.relative_to(folder)), status.st_size, _content(str(path), status)]) + "\n"


def damage(folder: Path, listed: bytes, since: float) -> str | None:
    """What is wrong, if anything. A file that has not been touched `since` then is not read."""
    try:
        rows = json.loads(b"[%s]" % b",".join(listed.splitlines()))
        expected = {name: (size, content) for name, size, content in rows}
    except (ValueError, TypeError):
        expected = {}
    if not expected:
        return "the list of its files is unreadable"
    for name, (size, content) in expected.items():
        path = f"{folder}/{name}"
        try:
            status = os.lstat(path)
            if status.st_size != size or (status.st_ctime >= since and _content(path, status) != content):
                return f"{name} has changed"
        except (FileNotFoundError, NotADirectoryError):
            return f"{name} is missing"
        except OSError as error:
            return f"{name} cannot be read ({error.strerror})"
    return None


def _content(path: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return str(Path(path).readlink())
    return f"{file_hash(Path(path))}{'*' if status.st_mode & stat.S_IXUSR else ''}"
