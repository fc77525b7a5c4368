"""The files that pqlab makes for its user: whole or not at all, and theirs even under sudo."""

import contextlib
import os
import stat
import time
from pathlib import Path

from pqlab.model.errors import InputError, is_full_disk

SQLITE_HEADER = b"SQLite format 3\0"
_STARTED = time.time() - 1  # Files' clocks are coarse.


def write(path: Path, content: str) -> None:
    """A failure leaves the earlier file as it was."""
    data = content.encode(errors="replace")
    refuse_if_database(path)
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(data)
            return
        make_folder(path.parent)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.write_bytes(data)
            hand_back(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if is_full_disk(error):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise InputError(f"{path}: cannot write there: {error.strerror}.") from None


def refuse_if_database(path: Path) -> None:
    """A slip such as `--out other.db` must not cost anyone their results."""
    with contextlib.suppress(OSError):  # If it cannot be reached, writing says so.
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
                    raise InputError(f"{path}: writing there would destroy a database. Name another file.")


def make_folder(folder: Path) -> None:
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if missing:
        hand_back(missing[-1])


def hand_back(path: Path) -> None:
    """Under sudo, give the user what we made there, if it is a place where they could have made it."""
    if os.geteuid() or not (user := int(os.environ.get("SUDO_UID", 0))) or not path.exists():
        return
    around = path.absolute().parent.stat()
    if user not in (around.st_uid, path.stat().st_uid) and not around.st_mode & stat.S_IWOTH:
        return
    group = int(os.environ.get("SUDO_GID", -1))
    for each in (path, *(path.rglob("*") if path.is_dir() else ())):
        with contextlib.suppress(OSError):  # It may be gone, or on a file system that has no owners.
            if (status := each.lstat()).st_uid == 0 and status.st_ctime >= _STARTED:
                os.lchown(each, user, group)
