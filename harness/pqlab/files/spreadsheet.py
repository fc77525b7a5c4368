"""CSV that a spreadsheet opens without taking anyone's text for a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

# Apostrophes are skipped, so that text which already looks guarded is guarded again, and comes back whole.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@])")


def csv_text(rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None) -> str:
    """By default every column that any row has. Numbers keep all their digits, and None is an empty cell."""
    rows = list(rows)
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    return csv_lines([columns, *([row.get(column) for column in columns] for row in rows)])


def csv_lines(lines: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(_cell, line) for line in lines)
    return out.getvalue()


def unguarded(cell: str) -> str:
    """The text that `csv_text` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, sort_keys=True)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
