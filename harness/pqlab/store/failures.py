"""A failed check stays with its build until the same check passes, or the run that found it is retracted.

No stored result is changed. The table `failed_build` is worked out from the checks, and the views read
results through it.
"""

import sqlite3
from typing import NamedTuple

from pqlab.model.records import OTHER_CASES

# The checks that outlast their run, each with every build of the same code. Such builds differ only in which
# other algorithms they were compiled with, or in pqlab's driver.
_LASTING = """
    SELECT verdict.rowid AS number, started_at, verdict.*,
        coalesce(alike.build_id, verdict.build_id) AS bears_on
    FROM verdict JOIN run USING (run_id)
    LEFT JOIN build AS own ON own.build_id = verdict.build_id
    LEFT JOIN build AS alike ON alike.code_id = own.code_id
    WHERE cases IS NOT NULL AND result_id IS NULL AND retracted_at IS NULL"""
# Format 1 did not name a check's cases, so there their number stands in for the name.
_STANDING = f"""
    WITH lasting AS NOT MATERIALIZED ({_LASTING})
    SELECT * FROM lasting AS failed WHERE verdict = 'fail' AND bears_on NOT NULL AND subject NOT NULL
    AND NOT EXISTS (
        SELECT 1 FROM lasting AS later
        WHERE (later.bears_on, later.subject, later.name) = (failed.build_id, failed.subject, failed.name)
            AND later.verdict = 'pass' AND later.platform IS failed.platform
            AND failed.cases IN (later.cases, later.total || ' cases')
            AND (later.started_at, later.number) > (failed.started_at, failed.number)
            AND later.run_id != failed.run_id)
    ORDER BY number"""


class Failure(NamedTuple):
    subject: str
    reason: str


def refresh(connection: sqlite3.Connection) -> None:
    """Call it in the transaction that changes a check or retracts a run."""
    rows = [
        (row["bears_on"], row["subject"], row["name"], row["passed"], row["total"], _reason(row))
        for row in connection.execute(_STANDING)
    ]
    connection.execute("DELETE FROM failed_build")
    connection.executemany("INSERT OR IGNORE INTO failed_build VALUES (?, ?, ?, ?, ?, ?)", rows)


def standing(connection: sqlite3.Connection) -> set[Failure]:
    return {Failure(*row) for row in connection.execute("SELECT subject, reason FROM failed_build")}


def any_stands(connection: sqlite3.Connection, subject: str | None = None) -> bool:
    query = "SELECT 1 FROM failed_build WHERE subject = coalesce(?, subject)"
    return connection.execute(query, (subject,)).fetchone() is not None


def _reason(row: sqlite3.Row) -> str:
    brief = row["detail"].partition(OTHER_CASES)[0].rstrip()
    return f"failed {row['name']} in run {row['run_id']}: {brief}"
