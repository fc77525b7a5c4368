"""Keeps the cache and the logs within their limits. The database is never touched."""

import contextlib
import logging
from collections.abc import Iterable
from pathlib import Path

from pqlab.analysis import baselines
from pqlab.analysis.history import History
from pqlab.builds import build, cache, contents
from pqlab.config.lab import Limits
from pqlab.files import paths
from pqlab.runner import folders
from pqlab.store import queries
from pqlab.store.database import Database

log = logging.getLogger(__name__)

_OF_A_RUN = ("report.html", "log.html", "output.xml", "once.xml", "platforms.xml", "variables*.json")


def tidy(db_path: Path, limits: Limits) -> int:
    """Returns the bytes that it deleted."""
    return _trim_cache(db_path, limits.cache) + _trim_logs(limits.logs)


def delete(entries: Iterable[Path], *, unfinished_only: bool = False) -> int:
    """Of these cache entries, those that no pqlab is making or using. Returns their bytes."""
    sized = ((folder, size(folder)) for folder in entries)
    return sum(count for folder, count in sized if cache.remove(folder, unfinished_only=unfinished_only))


def size(folder: Path) -> int:
    total = 0
    with contextlib.suppress(FileNotFoundError):  # Another pqlab may be making it.
        for path in contents.files(folder):
            total += path.lstat().st_size
    return total


def _trim_cache(db_path: Path, limit: float) -> int:
    entries = cache.entries()
    excess, deleted = sum(map(size, entries)) - limit, 0
    needed = _of_baselines(db_path) if excess > 0 else set()
    for folder in entries:
        if deleted < excess and folder not in needed:
            deleted += delete([folder])
    if deleted < excess:
        log.warning(
            f"{paths.cache()} is {(excess - deleted) / 1e6:,.0f} MB over its limit, as the rest is in use or"
            " belongs to a baseline. Raise `cache` under [limits] in the lab file."
        )
    return deleted


def _of_baselines(db_path: Path) -> set[Path]:
    if not db_path.exists():
        return set()
    with Database(db_path) as db:
        kept = queries.baseline_builds(db) | baselines.builds(History(db))
    return {folder for build_id in kept for folder in build.parts(build_id)}


def _trim_logs(limit: float) -> int:
    """The oldest runs' go first, and each database's latest's stay. `pqlab report` writes a report again."""
    owners = folders.of_single_runs()
    latest = {database: folder for folder, database in owners.items()}.values()
    files = {folder: [path for name in _OF_A_RUN for path in folder.glob(name)] for folder in owners}
    deleted = 0
    with contextlib.suppress(FileNotFoundError):  # Another pqlab is doing the same.
        excess = sum(path.stat().st_size for own in files.values() for path in own) - limit
        for folder in owners:
            if deleted < excess and folder not in latest:
                for path in files[folder]:
                    deleted += path.stat().st_size
                    path.unlink()
                folders.release_if_unused(folder)
    return deleted
