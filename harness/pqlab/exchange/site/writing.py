"""Brings a site up to date with its database, and touches no file that is someone else's."""

import os
from dataclasses import dataclass
from pathlib import Path

from pqlab.analysis.history import History
from pqlab.exchange.site import pages, stamped
from pqlab.model.errors import InputError, is_full_disk
from pqlab.store import queries
from pqlab.store.database import Database


@dataclass(frozen=True)
class SiteUpdate:
    index: Path
    written: int
    kept: int
    removed: int
    left: list[Path]  # pages that are out of date, but that someone has edited


def write(db: Database, folder: Path) -> SiteUpdate:
    """If anything is in the way, nothing is written."""
    try:
        with db.snapshot():
            return _write(db, folder)
    except OSError as error:
        if is_full_disk(error):
            raise
        raise InputError(f"{error.filename or folder}: {error.strerror}.") from None


def _write(db: Database, folder: Path) -> SiteUpdate:
    for path in (folder, *(folder / name for name in pages.FOLDERS)):
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{path}: the site needs a folder there. Move the file, or name another folder.")
    present = {
        f"{name}/{path.name}": stamp
        for name in pages.FOLDERS
        for path in sorted((folder / name).glob("*"))
        if (stamp := stamped.stamp_of(path))
    }
    its_runs = {stamp.subject for name, stamp in present.items() if name.startswith("runs/")}
    if its_runs and its_runs.isdisjoint(map(pages.identity, queries.runs(db, retracted_too=True))):
        raise InputError(
            f"{folder}: none of this site's runs is in {db.path}, so their pages would be lost."
            " Name the site's own database with --db, or name another folder."
            f" If you deleted those runs, delete {folder / 'runs'} too."
        )
    files = pages.of(History(db))
    due = [file for file in files if not file.is_current(folder)]
    for file in due:
        if os.path.lexists(folder / file.name) and not stamped.is_ours(folder, file.name):
            raise InputError(
                f"{folder / file.name}: pqlab did not write this file, or it was edited since."
                " Move it away, or name another folder."
            )
    for file in due:
        file.write(folder)
    stale = sorted(present.keys() - {file.name for file in files})
    removed = [name for name in stale if stamped.is_ours(folder, name)]
    for name in removed:
        (folder / name).unlink()
    left = [folder / name for name in stale if name not in removed]
    return SiteUpdate(folder / pages.INDEX, len(due), len(files) - len(due), len(removed), left)
