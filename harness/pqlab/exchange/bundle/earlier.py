"""Holds the figures and tables of a bundle of an earlier layout to its database.

Today's report is laid out otherwise, so those files cannot be written again and compared. Their numbers are
looked up instead.
"""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pqlab.files import spreadsheet
from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.views import latex

StoredRows = Mapping[str, Mapping[str, Any]]  # the rows of the view `results`, by id

_FIGURES = ("value", "ci_low", "ci_high")
_OF_STORED_RESULTS = ("tables/micro-", "tables/tunnels-", "tables/frames-", "tables/comparison-builds-")
_ESTIMATE = re.compile(r"(?<![\d.,])(\d+(?:\.(\d+))?) ([nµmkMGT]?(?:cycles|bit/s|s)) ±")


def faults(files: Mapping[str, str], results: StoredRows) -> Iterator[tuple[str, str]]:
    """Each with the name of its file. `files` has the text of each figure's and table's CSV and LaTeX."""
    for name, text in files.items():
        if name.startswith("figures/") and name.endswith(".csv"):
            found = _of_figure(text, results)
        elif name.startswith(_OF_STORED_RESULTS) and name.endswith(".csv"):
            found = _of_table(text, results)
        elif name.endswith(".tex"):
            found = _of_latex(text, files.get(name.removesuffix(".tex") + ".csv", ""))
        else:
            continue
        try:
            fault = next(found, None)
        except (csv.Error, LookupError, TypeError, ValueError):
            fault = "It is not as pqlab writes it."
        if fault:
            yield name, fault


def _of_figure(text: str, results: StoredRows) -> Iterator[str]:
    """A row is one result, or the sum of several. Ratios and thinned series are not looked up."""
    for row in csv.DictReader(io.StringIO(text, newline="")):
        if "seq" in row:
            return
        parts = [results[result_id] for result_id in row["result_id"].split()]
        if any((part["metric"], part["unit"]) != (row["metric"], row["unit"]) for part in parts):
            continue
        for column in (column for column in _FIGURES if row[column]):
            stored = sum(part[column] for part in parts)
            if not math.isclose(float(row[column]), stored):
                yield f"Result {row['result_id']} has {row[column]}, where the database gives {stored}."


def _of_table(text: str, results: StoredRows) -> Iterator[str]:
    """An estimate is a result, rounded. In a row that begins with a subject, it is one of that subject's."""
    good = [result for result in results.values() if result["status"] == "ok"]
    by_subject = grouped(good, lambda result: result["subject"])
    for row in csv.reader(io.StringIO(text, newline="")):
        candidates = by_subject.get(row[0], good)
        for number, decimals, spelling in _ESTIMATE.findall(" ".join(row)):
            value, unit = units.split_quantity(number + spelling)
            rounding, _ = units.split_quantity(f"0.501e-{len(decimals)}{spelling}")
            if not any(
                each["unit"] == unit and abs(each["value"] - value) <= rounding for each in candidates
            ):
                yield f"It has {number} {spelling} for {row[0]!r:.60}, and the database has no such result."


def _of_latex(text: str, as_csv: str) -> Iterator[str]:
    lines = text.replace(r"\raggedright ", "").splitlines()
    for row in csv.reader(io.StringIO(as_csv, newline="")):
        cells = (latex.text(spreadsheet.unguarded(cell)) for cell in row)
        if " & ".join(cells) + r" \tabularnewline" not in lines:
            yield f"It lacks the row {', '.join(row)!r:.80} of its CSV."
