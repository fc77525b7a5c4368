"""Where a run's report and logs go. Each database counts its runs from 1, so a folder says whose it is."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pqlab.files import outputs
from pqlab.model.records import Run
from pqlab.store.database import DEFAULT_PATH

LOGS = Path("reports", "out")
_OWNER = ".run"  # in each folder: its run's start and seed, and its database


def claim(database: Path, runs: Sequence[Run]) -> Path:
    """`reports/out/12`, or `reports/out/12-NAME` if another database's run 12 has that."""
    ids = "+".join(str(run.run_id) for run in runs)
    owner = "".join(f"{run.started_at} {run.seed} {os.path.relpath(database.resolve())!a}\n" for run in runs)
    numbered = (f"{ids}-{database.stem}-{number}" for number in itertools.count(2))
    names = itertools.chain([ids, f"{ids}-{database.stem}"], numbered)
    # Where nothing can be written, the first attempt to write there says so.
    with contextlib.suppress(OSError):
        taken = (folder for folder in LOGS.glob(f"{ids}*") if _owner_of(folder) == owner)
        free = (LOGS / name for name in names if _take(LOGS / name, owner, database, runs[0]))
        return next(itertools.chain(taken, free))
    return LOGS / ids


def of_single_runs() -> dict[Path, str]:
    """Each with its database, oldest first."""
    found = []
    for folder in LOGS.glob("*"):
        run_id, owner = folder.name.partition("-")[0], _owner_of(folder)
        if run_id.isdecimal() and (owner or run_id == folder.name):
            started_at, _, seed_and_database = (owner or "").partition(" ")
            database = seed_and_database.partition(" ")[2].strip() or ascii(str(DEFAULT_PATH))
            found.append((started_at, int(run_id), folder, database))
    return {folder: database for *_, folder, database in sorted(found)}


def release_if_unused(folder: Path) -> None:
    with contextlib.suppress(OSError):
        if folder.parent == LOGS and all(path.name == _OWNER for path in folder.iterdir()):
            (folder / _OWNER).unlink(missing_ok=True)
            os.removedirs(folder)


def _owner_of(folder: Path) -> str | None:
    try:
        return (folder / _OWNER).read_text(errors="replace")
    except OSError:
        return None


def _take(folder: Path, owner: str, database: Path, run: Run) -> bool:
    if folder.exists() and not folder.is_dir():
        return False
    outputs.make_folder(folder)
    if any(folder.iterdir()) and not _may_be_of(folder, database, run):
        return False
    try:
        with (folder / _OWNER).open("x") as file:
            file.write(owner)
    except FileExistsError:
        return False
    outputs.hand_back(folder / _OWNER)
    return True


def _may_be_of(folder: Path, database: Path, run: Run) -> bool:
    """A folder that names no owner is the default database's, unless it is older than the run."""
    began = datetime.fromisoformat(run.started_at.replace("Z", "+00:00")).timestamp()
    return database.resolve() == DEFAULT_PATH.resolve() and folder.stat().st_mtime > began + 1
