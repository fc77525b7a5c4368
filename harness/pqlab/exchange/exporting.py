"""A run as CSV or JSON, which `pqlab import` reads again."""

import json
from dataclasses import asdict

from pqlab.exchange.formats import runs
from pqlab.files import spreadsheet
from pqlab.model.records import DOUBTS, RunRecords
from pqlab.views import rows

# The columns of the view `results`, and the samples. New columns go at the end.
COLUMNS = (
    *("result_id", "run_id", "label", "started_at", "platform", "origin", "kind", "subject", "operation"),
    *("library", "variant", "build_id", "testbed", "data_plane", "generator", "metric", "unit", "counter"),
    *("params", "n", "value", "ci_low", "ci_high", "expected", "bound", "evidence", "status", "reason"),
    *("sample_values", *DOUBTS),
)


def as_csv(records: RunRecords) -> str:
    table = (rows.result_as_json(records.run, result) for result in records.results)
    return spreadsheet.csv_text(({**row, "sample_values": row["samples"]} for row in table), COLUMNS)


def as_json(records: RunRecords) -> str:
    """What `--json` prints, with each result's series and the rounds of its samples."""
    document = {"format": runs.FORMAT, **rows.run_as_json(records)}
    for row, result in zip(document["results"], records.results, strict=True):
        row["pair_ids"] = [sample.pair_id for sample in result.samples]
        row["series"] = [asdict(point) for point in result.series]
    return json.dumps(document, indent=1) + "\n"
