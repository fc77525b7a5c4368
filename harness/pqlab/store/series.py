"""Reads results across many runs, for gates."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pqlab.model.records import Result
from pqlab.store import queries
from pqlab.store.database import Database


class SeriesPoint(NamedTuple):
    """A series' result in one run. A long history has too many of them to make a `Result` of each."""

    result_id: int
    run_id: int
    value: float
    ci_low: float | None
    ci_high: float | None
    build_id: str | None
    counter: str | None
    data_plane: str | None
    origin: str
    params: str
    disturbed: bool

    def like(self, other: Result) -> Result:
        """As a bare result, given another of its series."""
        own = self._asdict()
        own |= {"params": json.loads(self.params), "details": {"disturbed": bool(own.pop("disturbed"))}}
        return replace(other, samples=(), series=(), checks=(), **own)


def points(db: Database, r: Result) -> Iterator[SeriesPoint]:
    """The ok results of the same work in the same place, whatever their params. Oldest first."""
    query = f"""SELECT {", ".join(SeriesPoint._fields[:-1])}, json_extract(details, '$.disturbed')
        FROM current_result WHERE (subject, operation, metric, platform, status) = (?, ?, ?, ?, 'ok')
            AND library IS ? AND variant IS ? AND testbed IS ? AND generator IS ? AND unit = ?
            AND run_id NOT IN retracted_run
        ORDER BY run_id"""
    own = (r.subject, r.operation, r.metric, r.platform, r.library, r.variant, r.testbed, r.generator)
    return map(SeriesPoint._make, db.connection.execute(query, (*own, r.unit)))


def figures(db: Database, run_id: int) -> list[Result]:
    """The run's ok results, bare, less the ratios between two builds."""
    of_two_builds = "metric = 'ratio' AND json_type(details, '$.against_build_id') NOT NULL"
    return queries.bare_results(db, f"run_id = ? AND status = 'ok' AND NOT ({of_two_builds})", [run_id])


def comparisons(db: Database) -> set[int]:
    """The runs that only set two builds against each other, as for a pull request."""
    query = """SELECT run_id FROM provenance
        WHERE scope = 'job' AND name != 'suites' AND name NOT GLOB 'conform*' AND name NOT GLOB 'import of *'
        GROUP BY run_id HAVING min(name GLOB 'compare *')"""
    return {run_id for (run_id,) in db.connection.execute(query)}


def step_states(db: Database, earlier_id: int, run_id: int) -> dict[int | None, str]:
    """For each result of the earlier run: how the test that measured it stands in the other run."""
    query = """SELECT result_id, ours.state FROM result JOIN step AS theirs USING (step_id)
        JOIN step AS ours ON (ours.name, ours.place) = (theirs.name, theirs.place)
        WHERE result.run_id = ? AND ours.run_id = ?"""
    return {row["result_id"]: row["state"] for row in db.connection.execute(query, (earlier_id, run_id))}


def count_failed_checks(db: Database, run_id: int) -> int:
    query = "SELECT count(*) FROM verdict WHERE (run_id, verdict) = (?, 'fail')"
    return int(db.connection.execute(query, (run_id,)).fetchone()[0])
