"""Reads another pqlab's database without changing it, and knows what ours has imported."""

import contextlib
import json
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pqlab.model.errors import InputError
from pqlab.model.records import RawOutput, Run
from pqlab.store import queries
from pqlab.store.database import Database
from pqlab.store.schema import APPLICATION_ID

MAX_BYTES = 16_000_000_000
MAX_RAW_BYTES = 1_000_000_000  # of one run, unpacked
_TABLES = "'run', 'result', 'sample', 'point', 'verdict', 'provenance', 'raw_output', 'notice'"


@contextlib.contextmanager
def copy_of(path: Path) -> Iterator[Database]:
    """A copy, which nobody else writes to. What is wrong with its records is the user's input, and no bug."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the database is over the limit of {MAX_BYTES:,} bytes.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.db")
        try:
            with (
                contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as theirs,
                contextlib.closing(sqlite3.connect(copy)) as ours,
            ):
                # A view or a trigger in a table's place could run for ever.
                tricks = f"type = 'trigger' OR type = 'view' AND lower(name) IN ({_TABLES})"
                owner = theirs.execute("PRAGMA application_id").fetchone()[0]
                if (
                    owner != APPLICATION_ID
                    or theirs.execute(f"SELECT 1 FROM sqlite_master WHERE {tricks}").fetchone()
                ):
                    raise InputError(f"{path}: this database is not pqlab's.")
                theirs.backup(ours)
            with Database(copy, read_only=True) as db:
                yield db
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None
        except (sqlite3.Error, zlib.error, ValueError, TypeError, LookupError, RecursionError) as error:
            raise InputError(f"{path}: the database is damaged: {error}.") from None


def raw_outputs(path: Path, db: Database, run: Run) -> list[RawOutput]:
    """As `queries.raw_outputs`, but a small row cannot unpack into all of the memory."""
    outputs, room = [], MAX_RAW_BYTES
    query = "SELECT name, deflated FROM raw_output WHERE run_id = ? ORDER BY rowid"
    for name, deflated in db.connection.execute(query, (run.run_id,)):
        content = zlib.decompressobj().decompress(deflated, room + 1)
        if (room := room - len(content)) < 0:
            raise InputError(
                f"{path}, run {run.run_id}: its raw output is over the limit of {MAX_RAW_BYTES:,} bytes."
            )
        outputs.append(RawOutput(str(name), content))
    return outputs


def fingerprints(db: Database, fact: str = "fingerprints") -> Iterator[tuple[str, int]]:
    """Those of all that was imported, each with its run. They are a fact in the provenance of each file."""
    query = "SELECT run_id, facts FROM provenance WHERE scope = 'job' AND name GLOB 'import of *'"
    for run_id, facts in db.connection.execute(query):
        for fingerprint in str(json.loads(facts).get(fact, "")).split():
            yield fingerprint, run_id


def machines(db: Database, run_id: int) -> dict[int, str | None]:
    """What each imported result's file said of its machine, by the result's id."""
    query = "SELECT result_id, json_extract(details, '$.machine') FROM result WHERE run_id = ?"
    return dict(db.connection.execute(query, (run_id,)).fetchall())


def remove_notice(db: Database, run_id: int, text: str) -> None:
    db.connection.execute("DELETE FROM notice WHERE run_id = ? AND text = ?", (run_id, text))


def runs_begun_like(db: Database, run: Run) -> list[Run]:
    """Those here that may be this run, or an earlier import of it. The latest comes first."""
    query = "SELECT run_id FROM run WHERE started_at = ? AND seed = ? ORDER BY run_id DESC"
    found = db.connection.execute(query, (run.started_at, run.seed)).fetchall()
    return [queries.find_run(db, str(run_id), retracted_too=True) for (run_id,) in found]


def date_as(db: Database, run_id: int, run: Run) -> None:
    """Give an imported run the times and the version of its original."""
    statement = "UPDATE run SET started_at = ?, finished_at = ?, version = ? WHERE run_id = ?"
    db.connection.execute(statement, (run.started_at, run.finished_at, run.version, run_id))
