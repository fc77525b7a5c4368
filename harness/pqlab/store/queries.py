"""Reads records back from the database."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from pqlab.model.errors import InputError, suggest
from pqlab.model.records import (
    OMISSIONS,
    Check,
    Notice,
    Point,
    Provenance,
    RawOutput,
    Result,
    Run,
    RunRecords,
    Sample,
)
from pqlab.store.database import Database

_BARE_DETAILS = ("disturbed", "lower_bound", "version", *OMISSIONS)
_BARE_PATHS = ", ".join(f"'$.{key}'" for key in _BARE_DETAILS)
_BARE = ", ".join(f.name for f in fields(Result) if f.name not in ("samples", "series", "checks", "details"))


@dataclass(frozen=True, kw_only=True)
class RunTally:
    """How many of a run's results, checks and tests ended in each way."""

    ok: int = 0
    invalid: int = 0
    failed: int = 0
    skipped: int = 0
    passed_checks: int
    failed_checks: int
    failed_tests: int
    compared: frozenset[str]  # the verdicts of `pqlab compare`, such as "slower"

    @property
    def results(self) -> int:
        return self.ok + self.invalid + self.failed + self.skipped


def runs(db: Database, *, retracted_too: bool = False) -> list[Run]:
    """Oldest first."""
    query = "SELECT * FROM run WHERE ? OR retracted_at IS NULL ORDER BY run_id"
    return [_run(row) for row in db.connection.execute(query, (retracted_too,))]


def find_run(db: Database, name: str | None = None, *, retracted_too: bool = False) -> Run:
    """The run with this id, the latest with this label, or with neither the latest of all.

    A retracted run is found only by its id, and only with `retracted_too`.
    """
    is_id = name is not None and name.isdigit()
    condition = "? IS NULL" if name is None else "run_id = ?" if is_id else "label = ?"
    query = f"SELECT * FROM run WHERE {condition} ORDER BY retracted_at IS NULL DESC, run_id DESC LIMIT 1"
    if row := db.connection.execute(query, (name,)).fetchone():
        run = _run(row)
        if not run.retracted_at or (is_id and retracted_too):
            return run
        which = "every run is retracted" if name is None else f'every run labelled "{name}" is retracted'
        raise InputError(
            f"{db.path}: {'' if is_id else f'{which}: '}run {run.run_id} was retracted."
            f" `pqlab runs retract {run.run_id} --undo` brings it back."
        )
    known = runs(db, retracted_too=True)
    if name is None or not known:
        raise InputError(f"{db.path}: it has no runs yet.")
    labels = {run.label for run in known if run.label}
    hint = suggest(name, labels) if labels and not is_id else f"The latest is {known[-1].run_id}."
    raise InputError(f'{db.path}: there is no run "{name}". {hint}')


def find_runs(db: Database, names: Sequence[str] | None) -> list[Run]:
    """Each once. With no names, the latest."""
    return list(dict.fromkeys(find_run(db, name) for name in names or ())) or [find_run(db)]


def load_run(db: Database, run: Run) -> RunRecords:
    """Its results are as they stand now. A retracted run is set against no other."""

    def rows(table: str) -> sqlite3.Cursor:
        return db.connection.execute(f"SELECT * FROM {table} WHERE run_id = ? ORDER BY rowid", (run.run_id,))

    with db.snapshot():
        checks = [_check(row) for row in rows("current_verdict")]
        return RunRecords(
            run,
            tuple(results_where(db, "run_id = ?", (run.run_id,))),
            (*checks, *failures_elsewhere(db, checks)),
            provenance(db, run),
            tuple(Notice(row["text"]) for row in rows("notice")),
            None if run.retracted_at else db.path.absolute(),
        )


def tally(db: Database, run: Run) -> RunTally:
    """Of the run as it stands now. A test that ended as inconclusive has not failed."""
    statuses = "SELECT status, count(*) FROM current_result WHERE run_id = ? GROUP BY status"
    tests = "SELECT count(*) FROM step WHERE run_id = ? AND state IN ('failed', 'bad input')"
    compared = """SELECT DISTINCT json_extract(details, '$.verdict') FROM result
        WHERE run_id = ? AND metric = 'ratio' AND status IN ('ok', 'skipped')"""
    own_checks = "SELECT * FROM current_verdict WHERE run_id = ? AND result_id IS NULL"
    with db.snapshot():
        checks = [_check(row) for row in db.connection.execute(own_checks, (run.run_id,))]
        checks += list(failures_elsewhere(db, checks))
        return RunTally(
            **dict(db.connection.execute(statuses, (run.run_id,)).fetchall()),
            passed_checks=sum(check.verdict == "pass" for check in checks),
            failed_checks=sum(check.is_fatal for check in checks),
            failed_tests=db.connection.execute(tests, (run.run_id,)).fetchone()[0],
            compared=frozenset(each for (each,) in db.connection.execute(compared, (run.run_id,)) if each),
        )


def standing_failure(db: Database, build_id: str | None, subject: str | None) -> Check | None:
    """The first check that this build's code for the algorithm failed, and has not passed since."""
    query = """SELECT name, passed, total, reason AS detail FROM failed_build
        WHERE (build_id, subject) = (?, ?)"""
    row = db.connection.execute(query, (build_id, subject)).fetchone()
    return Check(**row, verdict="fail", build_id=build_id, subject=subject) if row else None


def failures_elsewhere(db: Database, checks: Sequence[Check]) -> Iterator[Check]:
    """What other runs found wrong with the builds that this run checked and found sound."""
    own = [check for check in checks if check.result_id is None and check.build_id]
    failed = {(check.build_id, check.subject) for check in own if check.is_fatal}
    for key, check in {(check.build_id, check.subject): check for check in own}.items():
        if key not in failed and (failure := standing_failure(db, *key)):
            yield replace(failure, platform=check.platform, library=check.library, variant=check.variant)


def provenance(db: Database, run: Run) -> tuple[Provenance, ...]:
    rows = db.connection.execute("SELECT * FROM provenance WHERE run_id = ? ORDER BY rowid", (run.run_id,))
    return tuple(Provenance(row["scope"], row["name"], json.loads(row["facts"])) for row in rows)


def bare_results(db: Database, condition: str, values: Sequence[object] = ()) -> list[Result]:
    """Results without their samples, series, checks and details, for a look across many runs.

    Each knows its algorithm's version, and what it is marked for. None is of a retracted run.
    """
    query = f"""SELECT {_BARE},
        json_extract(details, {_BARE_PATHS}) AS details
        FROM current_result WHERE ({condition}) AND run_id NOT IN retracted_run ORDER BY result_id"""
    rows = db.connection.execute(query, values)
    return [_result(row, details=_bare_details(json.loads(row["details"]))) for row in rows]


def _bare_details(values: Sequence[object]) -> dict[str, object]:
    return {key: value for key, value in zip(_BARE_DETAILS, values, strict=True) if value}


def results_where(db: Database, condition: str, values: Sequence[object]) -> list[Result]:
    """Whole results, oldest first. `condition` is our own SQL; users' text goes in `values`."""

    def rows(table: str, order: str, columns: str = "*") -> sqlite3.Cursor:
        chosen = f"SELECT result_id FROM current_result WHERE {condition}"
        query = f"SELECT {columns} FROM {table} WHERE result_id IN ({chosen}) ORDER BY {order}"
        return db.connection.execute(query, values)

    samples, series, checks = defaultdict(list), defaultdict(list), defaultdict(list)
    with db.snapshot():
        for row in rows("sample", "result_id, seq"):
            samples[row["result_id"]].append(Sample(row["value"], row["pair_id"]))
        for row in rows("point", "rowid"):
            series[row["result_id"]].append(Point(row["seq"], row["x"], row["value"]))
        for row in rows("current_verdict", "rowid"):
            checks[row["result_id"]].append(_check(row))
        return [
            _result(
                row,
                details=json.loads(row["details"]),
                samples=tuple(samples[row["result_id"]]),
                series=tuple(series[row["result_id"]]),
                checks=tuple(checks[row["result_id"]]),
            )
            for row in rows("current_result", "result_id", f"{_BARE}, details")
        ]


def baseline_builds(db: Database) -> set[str]:
    """Those of each series' last ok result, and of each label's last run, last accepted and last that held.

    Only complete runs count.
    """
    query = """
        WITH counting AS (SELECT * FROM run WHERE state = 'complete' AND retracted_at IS NULL)
        SELECT build_id FROM result WHERE result_id IN (
            SELECT max(result_id) FROM current_result JOIN counting USING (run_id)
            WHERE status = 'ok' GROUP BY platform, subject, library, variant)
        UNION SELECT build_id FROM result WHERE run_id IN (
            SELECT max(run_id) FROM counting GROUP BY label, accepted_at IS NULL, verdict IS 'holds')"""
    return {build_id for (build_id,) in db.connection.execute(query) if build_id}


def raw_outputs(db: Database, run: Run) -> Iterator[RawOutput]:
    query = "SELECT name, deflated FROM raw_output WHERE run_id = ? ORDER BY rowid"
    for name, deflated in db.connection.execute(query, (run.run_id,)):
        yield RawOutput(name, zlib.decompress(deflated))


def _run(row: sqlite3.Row) -> Run:
    return Run(**{**row, "command": tuple(json.loads(row["command"]))})


def _result(row: sqlite3.Row, **more: Any) -> Result:
    columns = dict(zip(row.keys(), row, strict=True))
    return Result(**columns | {"params": json.loads(columns["params"])} | more)


def _check(row: sqlite3.Row) -> Check:
    return Check(**{field.name: row[field.name] for field in fields(Check)})
