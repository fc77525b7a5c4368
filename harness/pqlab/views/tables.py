"""Results in rows and columns. The terminal, the page, a CSV and LaTeX all show the same `Table`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from pqlab.files.spreadsheet import csv_lines
from pqlab.model import metrics, units
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views.entries import Entry, Label, in_brackets, marks_of, method_of
from pqlab.views.names import Namer

_FEW = 6
_OF_A_NUMBER = (
    *("column", "value", "ci_low", "ci_high", "unit", "counter", "result_id", "run_id"),
    *("verdict", "marks", "note"),
)


class Amount(NamedTuple):
    """A number behind a cell's words, with all its digits, for the CSV."""

    value: float
    unit: str
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, interval: Interval, unit: str) -> "Amount":
        return cls(interval.value, unit, interval.low, interval.high)


@dataclass(frozen=True)
class Text:
    """Words in a cell. A number that was worked out from results names them in `of`."""

    text: str = ""
    of: Sequence[Entry] = ()  # it leads to their samples, and carries their marks
    badge: str = ""  # a verdict
    note: str = ""  # small print
    prose: bool = False  # set to the left, and wrapped
    restates: bool = False  # whether it puts the figure before it in other terms, and so needs no marks
    method: Sequence[str] = ()  # for the terminal, where no link leads to that
    amounts: Sequence[Amount] = ()  # the numbers that it words
    href: str = ""  # where it leads on the page, if not to samples
    scope: Mapping[str, str] | None = None  # for the page's filters, if not that of its first result

    @classmethod
    def quoting(cls, entry: Entry, text: str = "", **look: Any) -> "Text":
        """A result's own figure, in these words or the usual ones."""
        amount = Amount.of(Interval.of(entry.result), metrics.unit_shown(entry.result))
        return cls(text or entry.estimate, [entry], amounts=[amount], **look)

    @property
    def is_multiple(self) -> bool:
        """Then its verdict stands apart, since "0.80× faster" would say the opposite of what it means."""
        return any(amount.unit == "×" for amount in self.amounts)

    @property
    def marks(self) -> list[str]:
        return [] if self.restates else marks_of(self.of)

    @property
    def tags(self) -> list[str]:
        return [*self.method, *self.marks]

    def words(self, tags: Iterable[str]) -> str:
        """`24.4 kcycles ±0.3% slower (tsc)`."""
        if self.is_multiple:
            return self.text + in_brackets(*distinct([self.badge, self.note, *tags]))
        return (f"{self.text} {self.badge}".strip() + in_brackets(*distinct([self.note, *tags]))).strip()


Content = str | Text | Entry  # A plain string is prose.
TableRow = Mapping[str, Content | Sequence[Content]]  # by heading


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[TableRow]
    about: str = ""  # what the headings around it say on the page, such as its platform
    is_headline: bool = True  # whether the terminal prints it without `--all`
    lengthy: Sequence[str] = ()  # the columns that it prints only with `--all`
    repeated: Sequence[str] = ()  # the columns that it leaves out with `--all`, as another table has them

    @cached_property
    def columns(self) -> dict[str, list[list[Text]]]:
        """By heading, each row's cell. A column that is empty in every row is left out."""
        headings = distinct(heading for row in self.rows for heading in row)
        columns = {heading: [_cell(row.get(heading, ())) for row in self.rows] for heading in headings}
        cells = [cell for column in columns.values() for cell in column]
        # Where a heading cannot give the counter, each figure does.
        if len({text.of[0].result.counter for cell in cells for text in cell if text.method}) > 1:
            for cell in cells:
                cell[:] = [replace(text, note=text.method[0]) if text.method else text for text in cell]
        return {heading: column for heading, column in columns.items() if any(column)}

    @property
    def texts(self) -> list[Text]:
        return [text for column in self.columns.values() for cell in column for text in cell]

    @property
    def lines(self) -> list[list[str]]:
        """The headings, and then each row as the page words it, marks included."""
        rows = zip(*self.columns.values(), strict=True)
        worded = (["; ".join(text.words(text.marks) for text in cell) for cell in row] for row in rows)
        return [list(self.columns), *worded]

    @property
    def csv(self) -> str:
        """A line for each number, after the words of its row."""
        columns = self.columns
        numbers = [name for name, column in columns.items() if any(t.amounts for c in column for t in c)]
        labels = [name for name in columns if name not in numbers]
        lines: list[Sequence[object]] = [[*labels, *(_OF_A_NUMBER if numbers else ())]]
        for row, worded in enumerate(self.lines[1:]):
            words = [cell for name, cell in zip(columns, worded, strict=True) if name in labels]
            own = [line for name in numbers for text in columns[name][row] for line in _numbers(name, text)]
            lines += [[*words, *line] for line in own or [[None] * (len(lines[0]) - len(words))]]
        return csv_lines(lines)

    @property
    def are_prose(self) -> list[bool]:
        """For each column."""
        return [all(text.prose for cell in column for text in cell) for column in self.columns.values()]

    @property
    def shared_tags(self) -> list[str]:
        """Those that every number in a long table has. They are said once, above it."""
        each = [text.tags for text in self.texts if text.of and not text.restates]
        return [tag for tag in each[0] if all(tag in own for own in each)] if len(each) > _FEW else []

    @property
    def shared_marks(self) -> list[str]:
        return [tag for tag in self.shared_tags if any(tag in text.marks for text in self.texts)]


def value_cell(value: float, unit: str, of: Sequence[Entry] = (), *, digits: int = 3, **look: Any) -> Text:
    """A number that has no interval."""
    return Text(units.format_value(value, unit, digits=digits), of, amounts=[Amount(value, unit)], **look)


def share_cell(share: float, of: Sequence[Entry] = (), *, signed: bool = False, **look: Any) -> Text:
    """`12%`, which a CSV has as 0.12."""
    return Text(units.format_percent(share, signed=signed), of, amounts=[Amount(share, "ratio")], **look)


def metric_label(entry: Entry) -> str:
    return metrics.of(entry.result).label


def pivot(
    title: str,
    entries: Sequence[Entry],
    labels: Mapping[str, Label],
    column: Label = metric_label,
    *,
    about: str = "",
    below: Callable[[Entry], Iterable[Content]] = lambda _: (),
    beside: Callable[[Entry], Mapping[str, Content]] = lambda _: {},
    is_headline: bool = True,
) -> Table:
    """A row for each combination of labels, kept together by the first.

    Results that differ never share a cell: where the labels do not tell them apart, one more label does.
    `below` gives what goes under a result in its cell, and `beside` what goes in further columns.
    """

    def labelled(entry: Entry) -> tuple[str, ...]:
        return tuple(label(entry) for label in labels.values())

    def heading(entry: Entry) -> str:
        name = column(entry)
        return f"{name} " if name in (*labels, "Which") else name  # An imported name can be anything.

    cells = grouped(entries, lambda entry: (labelled(entry), heading(entry)))
    namer = Namer([entry.result for entry in cell] for cell in cells.values())
    headings = distinct(map(heading, entries))
    by_labels = grouped(entries, lambda entry: (*labelled(entry), namer.of(entry.result)))
    rows = []
    for key in (key for keys in grouped(by_labels, lambda key: key[0]).values() for key in keys):
        row = defaultdict[str, list[Content]](list, {name: [] for name in headings})
        for entry in by_labels[key]:
            row[heading(entry)] += [entry, *below(entry)]
            for name, content in beside(entry).items():
                row[name].append(content)
        rows.append({**dict(zip([*labels, "Which"], key, strict=True)), **row})
    return Table(title, rows, about, is_headline)


def model_beside(entry: Entry) -> dict[str, Content]:
    """What the model expects, and the unexplained rest."""
    if entry.result.expected is None or entry.unexplained is None:
        return {}
    return {
        "Model": value_cell(entry.result.expected, entry.result.unit, digits=4),
        "Unexplained": share_cell(entry.unexplained, [entry], signed=True, restates=True),
    }


def model_below(entry: Entry) -> Iterator[Text]:
    """`model 50.0 ms, +0.2%`."""
    if entry.result.expected is not None and entry.unexplained is not None:
        model = units.format_value(entry.result.expected, entry.result.unit)
        gap = units.format_percent(entry.unexplained, signed=True)
        amount = Amount(entry.result.expected, f"{entry.result.unit}, by the model")
        yield Text(f"model {model}, {gap}", [entry], restates=True, amounts=[amount])


def _cell(given: Content | Sequence[Content]) -> list[Text]:
    texts = map(_text, [given] if isinstance(given, Content) else given)
    return [text for text in texts if text.text or text.badge or text.note]


def _text(content: Content) -> Text:
    if isinstance(content, Text):
        return content
    if isinstance(content, str):
        return Text(content, prose=True)
    result = content.result
    if result.status != "ok":
        return Text(badge=result.status, scope=content.scope)
    return Text.quoting(content, badge=result.comparison or "", method=method_of(result))


def _numbers(heading: str, text: Text) -> Iterator[list[object]]:
    """The columns `_OF_A_NUMBER`. Words that stand in a number's place go in its note."""
    results = [source.result for entry in text.of for source in entry.sources]
    sources = [
        " ".join(distinct(str(value) for result in results if (value := getattr(result, name))))
        for name in ("counter", "result_id", "run_id")
    ]
    marks = ", ".join(marks_of(text.of))
    for value, unit, low, high in text.amounts:
        yield [heading, value, low, high, unit, *sources, text.badge, marks, text.note]
    if not text.amounts:
        note = joined(text.text, text.note)
        yield [heading, None, None, None, None, *sources, text.badge, marks, note]
