"""The tables in a tool's CSV, as the tool wrote it, as a log holds it, or as a spreadsheet saved it again."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pqlab.exchange.formats import numbers
from pqlab.exchange.formats.base import Decimal, ImportFile, is_figure
from pqlab.exchange.formats.sheet import MAX_COLUMNS, MAX_LINES
from pqlab.model.words import printable

_SEPARATORS = ",;\t|"
_LONGEST_LINE = 100_000  # A longer one is of the log around the table.
_NUMERAL = re.compile(r"[-+]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")
_THREE_DECIMALS = re.compile(r"[0-9]{1,3}[.,][0-9]{3}")
_LINES_NAMED = 5
_SUMMARIES = ("total", "totals", "sum", "average", "mean")  # which someone added below the rows


@dataclass(frozen=True)
class Dialect:
    """How a tool's header is known."""

    word: str  # a pattern, which every header has
    is_header: Callable[[Sequence[str]], bool]  # given the cells in lower case
    optional_after: Collection[str] = ()  # A row may end after these columns. By default it has them all.
    fraction: str | None = None  # a column that never has thousands, so that its mark is the decimal one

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

    def params(self, columns: Sequence[str]) -> dict[str, object]:
        return {printable(column): printable(self.cells.get(column, "")) for column in columns}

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
    return [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]


def headings(cells: Sequence[str]) -> list[str]:
    """In lower case. The second of one name gains `.1`, as it does in pandas."""
    seen, found = Counter[str](), []
    for name in (unicodedata.normalize("NFKC", cell).casefold() for cell in cells):
        found.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return found


def _lines(source: ImportFile) -> Iterator[tuple[int, str]]:
    if source.text.count("\n") > MAX_LINES:
        raise source.error("", f"the file is over the limit of {MAX_LINES:,} lines")
    return ((number, line.rstrip("\n")) for number, line in enumerate(io.StringIO(source.text), start=1))


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(numbers.split(cell)[0])) and numbers.split(cell)[1] in ("", "%")


def decimal_mark(
    source: ImportFile, rows: Iterable[tuple[int, Mapping[str, str]]], separator: str, fraction: str | None
) -> Decimal:
    """Each row comes with its line."""
    numerals = []
    for line, cells in rows:
        numerals += [(line, numbers.split(cell)[0]) for cell in cells.values() if is_numeral(cell)]
        if fraction and _THREE_DECIMALS.fullmatch(cells.get(fraction, "")):
            numerals.append((line, f"{cells[fraction]}0"))
    return numbers.decimal_mark(source, numerals, separator)


def tables(source: ImportFile, dialect: Dialect) -> list[ToolTable]:
    """Each begins at a header, and ends at the next, also if that is another program's."""
    separator = dialect.separator(source.text) or ","
    word = re.compile(dialect.word, re.IGNORECASE)
    found: list[ToolTable] = []
    rows: list[tuple[ToolTable, int, dict[str, str]]] = []
    above: list[str] = []
    width = 0  # the cells that a row has at least; 0 while no table is open
    for number, line in _lines(source):
        cells = cells_of(line, separator)
        filled = [cell for cell in cells if cell]
        if word.search(line) and dialect.is_header(columns := headings(cells)):
            found.append(ToolTable(columns, cells, above))
            needed = dialect.optional_after or columns
            width, above = 1 + max(at for at, name in enumerate(columns) if name and name in needed), []
            continue
        if found and len(filled) > 1:
            if len(set(filled)) >= width and not any(map(is_numeral, filled)):
                width = 0
            if 0 < width <= len(cells) and _is_a_row(cells, filled):
                if any(cells[len(found[-1].columns) :]):
                    raise source.error(f"line {number}", "the row has more cells than the header")
                rows.append((found[-1], number, dict(zip(found[-1].columns, cells, strict=False))))
                above = []
                continue
            found[-1].strays.append(number)
        if filled:
            above.append(filled[0] if len(filled) == 1 else line)
    decimal = decimal_mark(source, (row[1:] for row in rows), separator, dialect.fraction)
    for table, number, named in rows:
        table.rows.append(ToolRow(source, number, named, decimal))
    return found


def _is_a_row(cells: Sequence[str], filled: Sequence[str]) -> bool:
    """Not a comment, a sum, or a line of units below the header."""
    is_added = filled[0].startswith("#") or filled[0].casefold().rstrip(":") in _SUMMARIES
    return not is_added and bool(cells[0] or any(map(is_numeral, filled)))


def left_out(lines: Sequence[int]) -> list[str]:
    """A warning, if there are any."""
    named = ", ".join(map(str, lines[:_LINES_NAMED])) + (" and more" if len(lines) > _LINES_NAMED else "")
    return [f"lines that are not complete rows of the tool's output are left out: {named}."] if lines else []
