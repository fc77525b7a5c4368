"""A run as JSON, under the names of the public views' columns."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from pqlab.model.records import Point, Result, Run, RunRecords
from pqlab.model.words import joined
from pqlab.views.page import Entry

_PLOTTED = (
    *("result_id", "run_id", "platform", "testbed", "origin", "subject", "operation", "build", "metric"),
    *("unit", "counter", "params", "n", "value", "ci_low", "ci_high", "expected", "evidence"),
)


def plotted(entry: Entry) -> dict[str, Any]:
    """A result as a row of a figure's data."""
    row = {"name": entry.name, **{column: getattr(entry.result, column) for column in _PLOTTED}}
    if entry.parts:
        row |= {"result_id": " ".join(str(part.result.result_id) for part in entry.parts), "n": None}
    return row | {"marks": joined(*entry.marks)}


def plotted_series(entry: Entry, points: Iterable[Point], x: str) -> list[dict[str, Any]]:
    """A row for each of these points of its series, whose place goes in the column `x`."""
    columns = ("result_id", "run_id", "origin", "subject", "operation", "metric", "unit")
    shared = {column: getattr(entry.result, column) for column in columns} | {"marks": joined(*entry.marks)}
    return [shared | {"seq": point.seq, x: point.x, "value": point.value} for point in points]


def result_as_json(run: Run, result: Result) -> dict[str, Any]:
    row = asdict(result)
    del row["checks"], row["series"]
    samples = [sample.value for sample in result.samples]
    row |= {"label": run.label, "started_at": run.started_at, "disturbed": int(result.is_disturbed)}
    return {**row, "n": result.n, "samples": samples}


def run_as_json(records: RunRecords) -> dict[str, Any]:
    return {
        "run": asdict(records.run),
        "results": [result_as_json(records.run, result) for result in records.results],
        "checks": [asdict(check) for check in records.checks],
        "warnings": [notice.text for notice in records.notices],
        "provenance": [asdict(provenance) for provenance in records.provenance],
    }
