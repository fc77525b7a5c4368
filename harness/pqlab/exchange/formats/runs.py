"""Runs of another pqlab: in its database, in a bundle that it published, or in the JSON that it exported."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pqlab.config import reading
from pqlab.config.validation import explained
from pqlab.exchange.formats.base import ImportFile, contradicted, is_figure, own_contradiction
from pqlab.model.errors import InputError
from pqlab.model.records import RawOutput, Result, RunRecords
from pqlab.store import foreign, queries

FORMAT = 1  # of the JSON
_RECORDS = TypeAdapter(RunRecords)


@dataclass(frozen=True)
class WholeRun:
    records: RunRecords
    raw: Sequence[RawOutput] = ()


def recognises(document: dict[str, Any]) -> bool:
    """Another program's log may have these two words as well."""
    run = document.get("run")
    return "results" in document and isinstance(run, dict) and not {"run_id", "started_at"}.isdisjoint(run)


def read(source: ImportFile, documents: Sequence[Any]) -> Iterator[WholeRun]:
    """What `export --format json` writes, and what `--json` prints."""
    for document in documents:
        if document.get("format", FORMAT) != FORMAT:
            raise source.error("", f"it has format {document['format']!r:.20}, and this pqlab reads {FORMAT}")
        try:
            checks = document.get("checks", [])
            resting: dict[object, list[Any]] = {}
            for check in checks:
                resting.setdefault(check.get("result_id"), []).append(check)
            resting.pop(None, None)
            fields = {
                "run": document["run"],
                "results": [
                    _result(row, resting.get(row.get("result_id"), [])) for row in document["results"]
                ],
                "checks": checks,
                "provenance": document.get("provenance", []),
                "notices": [{"text": text} for text in document.get("warnings", [])],
            }
        except (TypeError, AttributeError, ValueError):
            raise source.error("", "its results or checks are not as pqlab exports them") from None
        yield WholeRun(_validated(source.path, json.dumps(fields)))


def _result(row: Any, checks: list[Any]) -> dict[str, Any]:
    values = row.get("samples", [])
    pairs = zip(values, row.get("pair_ids", [None] * len(values)), strict=True)
    return {**row, "samples": [{"value": value, "pair_id": pair} for value, pair in pairs], "checks": checks}


def of_database(path: Path) -> Iterator[WholeRun]:
    with foreign.copy_of(path) as db:
        found = queries.runs(db, retracted_too=True)
        if not found:
            raise InputError(f"{path}: it has no runs.")
        for run in found:
            records = _RECORDS.dump_json(queries.load_run(db, run), warnings=False)
            yield WholeRun(
                _validated(f"{path}, run {run.run_id}", records), foreign.raw_outputs(path, db, run)
            )


def _validated(place: object, text: str | bytes) -> RunRecords:
    """SQLite holds any type in any column, and the file is someone else's."""
    try:
        records = _RECORDS.validate_json(text, strict=True)
    except ValidationError as error:
        raise explained(error, place) from None
    tables = [facts for result in records.results for facts in (result.params, result.details)]
    reading.check_depth(place, [*tables, *(provenance.facts for provenance in records.provenance)])
    run = records.run
    for time in filter(None, (run.started_at or "none", run.finished_at)):
        try:
            datetime.strptime(time, "%Y-%m-%dT%H:%M:%SZ")
        except ValueError:
            raise InputError(f"{place}, run: {time!r:.40} is not a time as pqlab writes them.") from None
    counts = [run.seed, *(count for check in records.checks for count in (check.passed, check.total))]
    if not all(
        0 <= count < 2**63 for count in (*counts, *(p.seq for r in records.results for p in r.series))
    ):
        raise InputError(f"{place}: its seed, or one of its counts, is out of range.")
    for number, r in enumerate(records.results, start=1):
        figures = [r.value, r.ci_low, r.ci_high, r.expected, *(sample.value for sample in r.samples)]
        figures += [figure for point in r.series for figure in (point.x, point.value)]
        if not all(figure is None or is_figure(figure, signed=True) for figure in figures):
            raise InputError(f"{place}, results {number}: one of its figures is out of range.")
    loose = tuple(check for check in records.checks if check.result_id is None)
    return replace(records, results=tuple(map(_held, records.results)), checks=loose)


def _held(result: Result) -> Result:
    """The rest of a long history is sound, so one result does not refuse it."""
    fault = own_contradiction(result)
    return contradicted(result, f"the file contradicts itself: {fault}.") if fault else result
