"""Folders of the cache. Each is whole or absent, whatever interrupts its making or damages it later."""

import contextlib
import fcntl
import hashlib
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pqlab.builds import contents, progress
from pqlab.files import outputs, paths
from pqlab.hosts import locks
from pqlab.model.errors import PqlabError, full_disk, is_full_disk

log = logging.getLogger(__name__)

_WHOLE = ".whole"  # Its time is that of the entry's last check, and so of its last use.
_DIRECTORIES = ("builds", "roots", "sources")  # Nothing else is deleted: PQLAB_CACHE may be any folder.
_DAY = 86400
_in_use: dict[Path, int] = {}  # the entries that this process has checked, each with its shared lock


def digest(identity: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()[:16]


def is_whole(folder: Path) -> bool:
    """Whether it was finished, and is as it was made. If so, nobody deletes it while this process lives.

    Its first use each day reads every file. Later ones read only those that were touched.
    """
    with contextlib.suppress(FileNotFoundError):
        if folder in _in_use and os.path.samestat(os.fstat(_in_use[folder]), folder.stat()):
            return (folder / _WHOLE).exists()
        release(folder)
        if not (folder / _WHOLE).exists():
            return False
        _in_use[folder] = os.open(folder, os.O_RDONLY)
        fcntl.flock(_in_use[folder], fcntl.LOCK_SH)
        checked, now = (folder / _WHOLE).stat().st_mtime, time.time()
        if not _listing(folder).exists():  # It was copied here.
            with contextlib.suppress(OSError):
                _list(folder)
            return True
        since = checked - 1 if checked // _DAY == now // _DAY else 0  # Files' clocks are coarse.
        if not (damage := contents.damage(folder, _listing(folder).read_bytes(), since)):
            with contextlib.suppress(OSError):  # A cache that we may only read serves too.
                os.utime(folder / _WHOLE, (now, now))
            return True
        log.warning("%s is damaged, and is not used: %s.", folder, damage)
        discard(folder)
    release(folder)
    return False


def release(folder: Path) -> None:
    """This process no longer uses it, and checks it again before it does."""
    if (descriptor := _in_use.pop(folder, None)) is not None:
        os.close(descriptor)


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Exclude other processes and threads. The kernel drops the lock if its holder dies."""
    path = _lock_path(name)
    outputs.make_folder(path.parent)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for another pqlab, which is working on %s", name)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def entry(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's folder `name`, such as `sources/liboqs-0.13.0`. If it is not whole, `make` fills it."""
    folder = paths.cache() / name
    if is_whole(folder):
        return folder
    is_compiled = name.startswith("builds/")
    with locks.while_compiling() if is_compiled else contextlib.nullcontext(), locked(name):
        if not is_whole(folder):
            _delete(folder)
            folder.mkdir(parents=True)
            try:
                with progress.shown(folder) if is_compiled else contextlib.nullcontext():
                    make(folder)
                _list(folder)
            except (PqlabError, OSError) as error:
                if not is_full_disk(error) and shutil.disk_usage(folder).free:
                    raise
                _delete(folder)  # The database may need the room.
                raise full_disk(folder) from None
            (folder / _WHOLE).touch()
            is_whole(folder)  # to hold it
    return folder


def note(path: Path) -> None:
    """A file that was added to the top of a whole entry is checked with it from now on."""
    with _listing(path.parent).open("a") as listing:
        listing.write(contents.line(path.parent, path))


def discard(folder: Path) -> None:
    """Mark a damaged entry as not whole, so that it is made again."""
    (folder / _WHOLE).unlink(missing_ok=True)


def entries_in(command: Sequence[str]) -> set[Path]:
    """Those whose files a command names."""
    pattern = rf"{re.escape(str(paths.cache()))}/builds/[^/\n]+"
    return set(map(Path, re.findall(pattern, "\n".join(command))))


def entries() -> list[Path]:
    """All that we made or began, the longest unused first."""

    def last_use(folder: Path) -> float:
        with contextlib.suppress(FileNotFoundError):
            return (folder / _WHOLE).stat().st_mtime
        return 0

    found = (folder for directory in _DIRECTORIES for folder in paths.cache().glob(f"{directory}/*"))
    return sorted((folder for folder in found if _lock_path(_name(folder)).exists()), key=last_use)


def remove(folder: Path, *, unfinished_only: bool = False) -> bool:
    """Unless a pqlab is making or using it."""
    with contextlib.suppress(BlockingIOError, FileNotFoundError), contextlib.ExitStack() as held:
        for path in (_lock_path(_name(folder)), folder):
            descriptor = os.open(path, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not (unfinished_only and (folder / _WHOLE).exists()):
            _delete(folder)
            return True
    return False


def _delete(folder: Path) -> None:
    discard(folder)
    _listing(folder).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _list(folder: Path) -> None:
    lines = [contents.line(folder, path) for path in contents.files(folder) if path != folder / _WHOLE]
    listing = _listing(folder)
    listing.parent.mkdir(exist_ok=True)
    draft = listing.with_name(f"{listing.name}.{os.getpid()}")
    draft.write_text("".join(lines) + json.dumps([_WHOLE, 0, hashlib.sha256().hexdigest()]) + "\n")
    draft.replace(listing)


def _name(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"


def _listing(folder: Path) -> Path:
    """Outside the entry, since a source is named by the hash of all that is in its folder."""
    return folder.parents[1] / "contents" / f"{folder.parent.name}-{folder.name}"


def _lock_path(name: str) -> Path:
    return paths.cache() / "locks" / name.replace("/", "-")
