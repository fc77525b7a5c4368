"""A run as JSON, under the names of the public views' columns."""

from dataclasses import asdict
from typing import Any

from pqlab.model.records import Result, Run, RunRecords


def result_as_json(run: Run, result: Result) -> dict[str, Any]:
    row = asdict(result)
    del row["checks"], row["series"]
    samples = [sample.value for sample in result.samples]
    row |= {"label": run.label, "started_at": run.started_at, **result.doubts}
    return {**row, "n": result.n, "samples": samples}


def run_as_json(records: RunRecords) -> dict[str, Any]:
    return {
        "run": asdict(records.run),
        "results": [result_as_json(records.run, result) for result in records.results],
        "checks": [asdict(check) for check in records.checks],
        "warnings": [notice.text for notice in records.notices],
        "provenance": [asdict(provenance) for provenance in records.provenance],
    }
