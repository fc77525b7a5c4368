"""The tables in a tool's CSV, as the tool wrote it, as a log holds it, or as a spreadsheet saved it again."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from pqlab.exchange.formats import numbers
from pqlab.exchange.formats.base import Decimal, ImportFile, is_figure
from pqlab.exchange.formats.sheet import MAX_COLUMNS, MAX_LINES

_SEPARATORS = ",;\t|"
_LONGEST_LINE = 100_000  # A longer one is of the log around the table.
_NUMERAL = re.compile(r"[-+]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")
_LINES_NAMED = 5


@dataclass(frozen=True)
class Dialect:
    """How a tool's header is known."""

    word: str  # a pattern, which every header has
    is_header: Callable[[Sequence[str]], bool]  # given the cells in lower case

    def separator(self, text: str) -> str | None:
        """That of the first header. None if there is no header."""
        word, position = re.compile(self.word, re.IGNORECASE), 0
        while found := word.search(text, position):
            end = text.find("\n", found.end())
            position = len(text) if end < 0 else end
            line = text[text.rfind("\n", 0, found.start()) + 1 : position]
            for separator in _SEPARATORS:
                if self.is_header(headings(cells_of(line, separator))):
                    return separator
        return None


@dataclass(frozen=True)
class ToolRow:
    source: ImportFile
    line: int
    cells: dict[str, str]  # by their columns
    decimal: Decimal

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.source.error(f"line {self.line}", f'"{column}" is empty')
        return self.cells[column]

    def number(self, column: str) -> float:
        """As it is written, but a percentage may have its sign."""
        cell = self.text(column)
        numeral, unit = numbers.split(cell)
        try:
            value = numbers.value(numeral if unit in ("", "%") else cell, self.decimal)
        except ValueError as error:
            raise self.source.error(f"line {self.line}", f'in "{column}", {error}') from None
        if not is_figure(value):
            raise self.source.error(f"line {self.line}", f'in "{column}", "{cell:.40}" is out of range')
        return value


@dataclass
class ToolTable:
    columns: list[str]
    written: list[str]  # the same, in their own letter case
    above: list[str]  # the lines between the previous table's last row and this header
    rows: list[ToolRow] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)  # the lines below the header with cells, that are no rows

    def own_columns(self, known: Collection[str], naming: Sequence[str]) -> tuple[list[str], list[str]]:
        """Of the columns that someone added, those that tell rows of one name apart; and warnings."""
        added = [column for column in self.columns if column and column not in known]
        names = [tuple(row.cells.get(column) for column in naming) for row in self.rows]
        telling = [
            column
            for column in added
            if len({(name, row.cells.get(column)) for name, row in zip(names, self.rows, strict=True)})
            > len(set(names))
        ]
        return telling, [f'the column "{name:.40}" is left out.' for name in added if name not in telling]


def cells_of(line: str, separator: str) -> list[str]:
    if len(line) > _LONGEST_LINE or line.count(separator) > MAX_COLUMNS:
        return [line]
    cells = next(csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def headings(cells: Sequence[str]) -> list[str]:
    """In lower case. The second of one name gains `.1`, as it does in pandas."""
    seen, found = Counter[str](), []
    for name in map(str.casefold, cells):
        found.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return found


def lines_of(source: ImportFile) -> Iterator[tuple[int, str]]:
    if source.text.count("\n") > MAX_LINES:
        raise source.error("", f"the file is over the limit of {MAX_LINES:,} lines")
    return ((number, line.rstrip("\n")) for number, line in enumerate(io.StringIO(source.text), start=1))


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(numbers.split(cell)[0])) and numbers.split(cell)[1] in ("", "%")


def decimal_mark(source: ImportFile, rows: Sequence[tuple[int, Sequence[str]]], separator: str) -> Decimal:
    numerals = ((line, numbers.split(cell)[0]) for line, cells in rows for cell in cells if is_numeral(cell))
    return numbers.decimal_mark(source, numerals, separator)


def tables(source: ImportFile, dialect: Dialect, *, last_needed: str | None = None) -> list[ToolTable]:
    """A row has a cell for each column, or for each up to `last_needed`. Another program's header ends it."""
    separator = dialect.separator(source.text) or ","
    word = re.compile(dialect.word, re.IGNORECASE)
    found: list[ToolTable] = []
    rows: list[tuple[int, list[str]]] = []
    owners: list[ToolTable] = []
    above: list[str] = []
    width = 0  # while no table is open
    for number, line in lines_of(source):
        cells = cells_of(line, separator)
        filled = [cell for cell in cells if cell]
        if word.search(line) and dialect.is_header(columns := headings(cells)):
            found.append(ToolTable(columns, cells, above))
            width = 1 + max(at for at, column in enumerate(columns) if column)
            width = columns.index(last_needed) + 1 if last_needed in columns else width
            above = []
            continue
        if len(filled) > 1 and found:
            is_whole = 0 < width <= len(cells) and not filled[0].startswith("#")
            if is_whole and len(set(filled)) >= width and not any(map(is_numeral, filled)):
                is_whole, width = False, 0
            if is_whole:
                if any(cells[len(found[-1].columns) :]):
                    raise source.error(f"line {number}", "the row has more cells than the header")
                rows.append((number, cells))
                owners.append(found[-1])
                above = []
                continue
            found[-1].strays.append(number)
        if filled:
            above.append(filled[0] if len(filled) == 1 else line)
    decimal = decimal_mark(source, rows, separator)
    for table, (number, cells) in zip(owners, rows, strict=True):
        table.rows.append(ToolRow(source, number, dict(zip(table.columns, cells, strict=False)), decimal))
    return found


def left_out(lines: Sequence[int]) -> list[str]:
    """A warning, if there are any."""
    named = ", ".join(map(str, lines[:_LINES_NAMED])) + (" and more" if len(lines) > _LINES_NAMED else "")
    return [f"lines that are no whole rows of the tool's are left out: {named}."] if lines else []
