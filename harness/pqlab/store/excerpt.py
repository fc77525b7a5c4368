"""Copies some runs into a database of their own, under the ids that they have."""

import contextlib
import itertools
import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from pqlab.model.records import RawOutput
from pqlab.store.database import Database
from pqlab.store.schema import MIGRATIONS

_JSON = ("command", "params", "details", "facts")
# A run that is left out may have found a build wrong, so results and checks are copied as they stand.
_AS_IT_STANDS = {"result": "current_result", "verdict": "current_verdict"}
_OUR_OWN_WORDS = (
    *(
        "started_at",
        "finished_at",
        "accepted_at",
        "state",
        "version",
        "origin",
        "kind",
        "bound",
        "evidence",
        "status",
    ),
    *("verdict", "scope", "unit", "data_plane", "operation", "metric", "counter", "variant", "pair_id"),
)


def copy_runs(
    source: Database,
    target: Database,
    run_ids: Sequence[int],
    edit: Callable[[Any], Any],
    edit_raw: Callable[[RawOutput], RawOutput | None],
) -> None:
    """`edit` gets each text and each JSON value. Raw output for which `edit_raw` gives None is left out."""
    of_runs = f"run_id IN ({', '.join(f'?{number}' for number, _ in enumerate(run_ids, start=1))})"
    conditions = {  # by the column that ties a table to a run, the most direct first
        "run_id": of_runs,
        "result_id": f"result_id IN (SELECT result_id FROM result WHERE {of_runs})",
        "build_id": f"build_id IN (SELECT build_id FROM verdict WHERE {of_runs})",
    }
    tables = target.connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
    with source.snapshot(), target.transaction():
        target.connection.execute("PRAGMA defer_foreign_keys = ON")
        for (table,) in tables.fetchall():
            columns = [row["name"] for row in target.connection.execute(f"PRAGMA table_info({table})")]
            condition = next((text for column, text in conditions.items() if column in columns), None)
            if condition is None:
                continue
            chosen = f"SELECT {', '.join(columns)} FROM {_AS_IT_STANDS.get(table, table)} WHERE {condition}"
            rows = source.connection.execute(chosen, run_ids)
            edited = (_raw(dict(r), edit_raw) if table == "raw_output" else _row(dict(r), edit) for r in rows)
            insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join(f':{column}' for column in columns)})"
            target.connection.executemany(insert, filter(None, edited))


def odd_definitions(connection: sqlite3.Connection, format_number: int) -> set[str]:
    """The tables, views, indexes and triggers that are not defined as that format has them."""
    with contextlib.closing(sqlite3.connect(":memory:")) as blank:
        for statement in itertools.chain.from_iterable(MIGRATIONS[:format_number]):
            blank.execute(statement)
        return _definitions(connection) ^ _definitions(blank)


def _definitions(connection: sqlite3.Connection) -> set[str]:
    return {" ".join(sql.split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql}


def _row(row: dict[str, Any], edit: Callable[[Any], Any]) -> dict[str, Any]:
    for column, value in row.items():
        if column in _JSON:  # The column's name goes with it, since it says what the texts are.
            row[column] = json.dumps(edit({column: json.loads(value)}).popitem()[1], sort_keys=True)
        elif isinstance(value, str) and column not in _OUR_OWN_WORDS:
            row[column] = edit(value)
    return row


def _raw(row: dict[str, Any], edit: Callable[[RawOutput], RawOutput | None]) -> dict[str, Any] | None:
    raw = edit(RawOutput(row["name"], zlib.decompress(row["deflated"])))
    return row | {"name": raw.name, "deflated": zlib.compress(raw.content)} if raw else None
