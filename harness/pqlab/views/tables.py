"""Results laid out in rows and columns, for the `table` macro and for files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pqlab.files.spreadsheet import csv_lines
from pqlab.model.groups import distinct, grouped
from pqlab.views.page import Entry, caveat, marks_of

_FEW = 6
Label = Callable[[Entry], str]


@dataclass(frozen=True)
class Text:
    """A cell that is no stored result. A number worked out from results names them in `of`."""

    text: str = ""
    of: Sequence[Entry] = ()  # it leads to their samples, and carries their marks
    badge: str = ""  # a verdict
    note: str = ""  # small print
    prose: bool = False  # set to the left, and wrapped

    @property
    def marks(self) -> list[str]:
        return marks_of(self.of)


Cell = Sequence[Entry] | Text


@dataclass(frozen=True)
class Row:
    labels: Sequence[str]
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]  # of the labels, then of the cells
    rows: Sequence[Row]
    about: str = ""  # what the headings around it say on the page, such as its platform

    @property
    def texts(self) -> list[list[str]]:
        """Each row as the page words it, marks included."""
        return [[*row.labels, *map(_words, row.cells)] for row in self.rows]

    @property
    def csv(self) -> str:
        return csv_lines([self.headings, *self.texts])

    @property
    def shared_marks(self) -> list[str]:
        """Those that every number in a long table has, which the page says once, above it."""
        cells = (cell for row in self.rows for cell in row.cells)
        each = [
            one.marks
            for cell in cells
            for one in ([cell] * bool(cell.of) if isinstance(cell, Text) else cell)
        ]
        return [mark for mark in each[0] if all(mark in own for own in each)] if len(each) > _FEW else []

    @property
    def entries(self) -> list[Entry]:
        cells = (cell for row in self.rows for cell in row.cells)
        found = (entry for cell in cells for entry in (cell.of if isinstance(cell, Text) else cell))
        return list({id(source.result): source for entry in found for source in entry.sources}.values())


def pivot(
    title: str, entries: Sequence[Entry], labels: Mapping[str, Label], column: Label, about: str = ""
) -> Table:
    """A row for each combination of labels, kept together by the first. An empty label is left out."""
    labels = {heading: label for heading, label in labels.items() if any(map(label, entries))}
    columns = distinct(map(column, entries))
    by_labels = grouped(entries, lambda entry: tuple(label(entry) for label in labels.values()))
    rows = [
        Row(key, [[entry for entry in by_labels[key] if column(entry) == name] for name in columns])
        for keys in grouped(by_labels, lambda key: key[:1]).values()
        for key in keys
    ]
    return Table(title, [*labels, *columns], rows, about)


def _words(cell: Cell) -> str:
    if isinstance(cell, Text):
        return (" ".join(filter(None, [cell.text, cell.badge])) + caveat(cell.of, cell.note)).strip()
    return "; ".join(
        " ".join(filter(None, [entry.estimate, entry.result.details.get("verdict")])) + caveat([entry])
        for entry in cell
    )
