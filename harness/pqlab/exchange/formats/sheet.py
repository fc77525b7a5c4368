"""Finds the table in a CSV file, however a spreadsheet saved it."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.exchange.formats.base import ImportFile
from pqlab.files import spreadsheet

MAX_LINES = 2_000_000
MAX_LINES_ABOVE = 100  # titles and comments, above the header
MAX_COLUMNS = 200
MAX_CELL_CHARACTERS = 4_000_000
HEADING = "under_heading"  # the name under which a row has the line of one cell above it
_SEPARATORS = ",;\t|"

SheetRow = dict[str, str]


@dataclass
class Sheet:
    separator: str
    columns: list[str]
    rows: list[tuple[int, SheetRow]] = field(
        default_factory=list
    )  # each with its line; only cells that are filled
    notes: list[int] = field(default_factory=list)  # the lines that have one cell, or begin with #
    heading: str | None = None  # the last line of one cell, if such a line stands above the first row too


def column(heading: str) -> str:
    return re.sub(r"[-\s]+", "_", heading.strip().strip('"#').strip().casefold())


def find(source: ImportFile, required: Sequence[str]) -> Sheet | None:
    """The table whose header has these columns. None if no line is nearly such a header."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = io.StringIO(source.text)
    nearest: tuple[int, list[str]] | None = None
    for number, line in enumerate(itertools.islice(lines, MAX_LINES_ABOVE + 1), start=1):
        for separator in _SEPARATORS:
            columns = [column(heading) for heading in line.split(separator, MAX_COLUMNS)]
            missing = [name for name in required if name not in columns]
            if not missing:
                if source.text.count("\n") > MAX_LINES:
                    raise source.error("", f"the file is over the limit of {MAX_LINES:,} lines")
                return _read(source, itertools.chain([line], lines), number, separator)
            if len(missing) <= len(required) - 2 and (not nearest or len(missing) < len(nearest[1])):
                nearest = number, missing
    if nearest:
        lacks = ", ".join(f'"{name}"' for name in nearest[1])
        raise source.error(f"line {nearest[0]}", f"the header lacks {lacks}. It needs {', '.join(required)}")
    return None


def _read(source: ImportFile, lines: "itertools.chain[str]", first: int, separator: str) -> Sheet:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first
    try:
        sheet = Sheet(separator, [column(heading) for heading in next(reader)])
        _check_header(source, f"line {first}", sheet.columns)
        line = first + reader.line_num
        for written in reader:
            if sum(cell.count(separator) for cell in written if "\n" in cell) >= len(sheet.columns) - 1:
                raise csv.Error("a quote is not closed, and takes in the next row")
            _add(source, sheet, line, [" ".join(spreadsheet.unguarded(cell).split()) for cell in written])
            line = first + reader.line_num
    except csv.Error as error:
        raise source.error(f"line {line}", f"not valid CSV: {error}") from None
    return sheet


def _check_header(source: ImportFile, place: str, columns: Sequence[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise source.error(place, f"the header is over the limit of {MAX_COLUMNS} columns")
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise source.error(place, f'the header has "{name:.40}" twice')


def _add(source: ImportFile, sheet: Sheet, line: int, cells: Sequence[str]) -> None:
    filled = [cell for cell in cells if cell]
    if not filled:
        return
    if len(filled) == 1 or filled[0].startswith("#"):
        sheet.notes.append(line)
        if len(filled) == 1 and not filled[0].startswith("#") and (sheet.heading or not sheet.rows):
            sheet.heading = filled[0]
        return
    row = {name: cell for name, cell in zip(sheet.columns, cells, strict=False) if cell}
    if all(column(cell) == name for name, cell in row.items()):  # Tables were joined, each with its header.
        return
    # 24,280 without quotes is two cells, and pushes the others along.
    width, after_value = len(sheet.columns), cells[sheet.columns.index("value") + 1 :][:1]
    is_split = sheet.separator == "," and any(cell[:1].isdigit() for cell in after_value)
    if any(cells[width:]) or (is_split and (len(cells) > width or "" in row)):
        hint = " A number with a comma in it needs quotes." if is_split else ""
        raise source.error(f"line {line}", f"the row has more cells than the header.{hint}")
    if row.pop("", None):  # Words under no heading may tell rows apart. Numbers there count the rows.
        unheaded = ((place, cell) for place, cell in enumerate(cells[:width]) if not sheet.columns[place])
        row |= {f"column_{place + 1}": cell for place, cell in unheaded if cell and not cell.isdigit()}
    if sheet.heading:
        row.setdefault(HEADING, sheet.heading)
    sheet.rows.append((line, row))
