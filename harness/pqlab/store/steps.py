"""The steps of suites' runs: planned, finished, begun again, and looked back on."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import NamedTuple

from pqlab.model.records import Step
from pqlab.store import failures
from pqlab.store.database import Database

_COLUMNS = [field.name for field in fields(Step)]
_NIGHTS_BACK = 5
_COUNTS = "run_id NOT IN retracted_run"


class Attempt(NamedTuple):
    """What an unfinished try at a step stored."""

    result_ids: list[int]
    check_rows: list[int]


def save(db: Database, run_id: int, steps: Sequence[Step]) -> None:
    """Add each, or change it if it has an id."""
    named = ", ".join(_COLUMNS)
    values = ", ".join(f":{column}" for column in _COLUMNS)
    statement = f"""INSERT INTO step (run_id, {named}) VALUES ({run_id:d}, {values})
        ON CONFLICT (step_id) DO UPDATE SET ({named}) = ({values})"""
    with db.transaction():
        db.connection.executemany(statement, map(asdict, steps))


def of_run(db: Database, run_id: int) -> list[Step]:
    query = f"SELECT {', '.join(_COLUMNS)} FROM step WHERE run_id = ? ORDER BY step_id"
    return [Step(**row) for row in db.connection.execute(query, (run_id,))]


def attempt(db: Database, run_id: int, step: Step) -> Attempt:
    def rows(table: str) -> list[int]:
        query = f"SELECT rowid FROM {table} WHERE run_id = ? AND step_id = ?"
        return [key for (key,) in db.connection.execute(query, (run_id, step.step_id))]

    return Attempt(rows("result"), rows("verdict"))


def remove(db: Database, earlier: Attempt) -> None:
    with db.transaction():
        db.connection.executemany("DELETE FROM verdict WHERE rowid = ?", zip(earlier.check_rows))
        db.remove_results(earlier.result_ids)
        failures.refresh(db.connection)


def past_seconds(db: Database, step: Step) -> list[float]:
    """What it took the last few times that it did not fail. A failure may have been quick."""
    query = f"""SELECT seconds FROM step WHERE (name, place, settings) = (?, ?, ?) AND {_COUNTS}
        AND state IN ('passed', 'skipped') ORDER BY step_id DESC LIMIT ?"""
    rows = db.connection.execute(query, (step.name, step.place, step.settings, _NIGHTS_BACK))
    return [seconds for (seconds,) in rows]


def last_turn(db: Database, step: Step) -> int:
    """The last run in which it was finished, or 0."""
    query = f"SELECT max(run_id) FROM step WHERE (name, place) = (?, ?) AND seconds NOT NULL AND {_COUNTS}"
    return int(db.connection.execute(query, (step.name, step.place)).fetchone()[0] or 0)


def last_run_of(db: Database, suites: Sequence[str]) -> int | None:
    """The last run that was begun here with suites of these names. An imported run has no steps."""
    query = f"""SELECT run_id, facts FROM provenance WHERE (scope, name) = ('job', 'suites') AND {_COUNTS}
        AND run_id IN (SELECT run_id FROM step) ORDER BY run_id DESC"""
    rows = db.connection.execute(query).fetchall()
    return next((run_id for run_id, facts in rows if json.loads(facts)["suites"] == list(suites)), None)
