"""Sections and plain tables in the terminal."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console

from pqlab.model import metrics
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.views.artifacts import caption
from pqlab.views.blocks import Cause, Paragraph, Section, walk
from pqlab.views.entries import in_brackets, method_of
from pqlab.views.tables import Table, Text

GAP = 2  # between columns
_PIPED_WIDTH = 250  # A log file should not be wrapped as a narrow terminal is.
_COMPACT_WIDTH = 120
_CELL_WIDTHS = (44, 36, 28)  # each is tried in turn


def console() -> Console:
    """Prints users' text as it is, never as markup."""
    width = None if Console().is_terminal else _PIPED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_table(title: str | None, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    rows = list(rows)
    columns = list(itertools.zip_longest(headers, *rows, fillvalue=""))
    for header, width in zip(headers, _widths(columns), strict=False):
        table.add_column(header, overflow="fold", width=width)
    for row in rows:
        table.add_row(*row)
    if table.rows:
        print(f"\n{title}" if title else "")
        console().print(table)


def _widths(columns: Sequence[Sequence[str]]) -> Sequence[int | None]:
    """Such that a table that is too wide breaks between words. None leaves it to rich."""
    texts = ["\n".join(cells) for cells in columns]
    widths = [max(map(cell_len, text.split("\n"))) for text in texts]
    words = [max(map(cell_len, text.split()), default=0) for text in texts]
    room = console().width - GAP * (len(columns) - 1)
    if sum(widths) <= room or sum(words) > room:
        return [None] * len(columns)
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda at: widths[at] - words[at])] -= 1
    return widths


def figure(result: Result) -> str:
    """`24.4 kcycles ±0.3% (tsc)`, with whatever else must be said wherever the number shows."""
    if result.status != "ok":
        return result.status
    return metrics.estimate(result) + in_brackets(*method_of(result), *result.marks)


def print_section(section: Section, *, everything: bool) -> None:
    """Its headline tables and causes, or all of them."""
    for _, blocks in itertools.groupby(walk(section.blocks), lambda block: isinstance(block, Table)):
        lines = []
        for block in blocks:
            if isinstance(block, Table) and (everything or block.is_headline):
                table = _without_repeats(block) if everything else block
                _print_fitted(table, () if everything else block.lengthy)
            elif isinstance(block, Paragraph) and block.is_headline:
                lines.append(_wrapped(joined(block.lead, block.text, sep=" ")) if block.lead else block.text)
            elif isinstance(block, Cause) and (everything or block.is_headline):
                what = joined(block.verdict.capitalize(), block.name, sep=": ") + in_brackets(block.where)
                lines.append(joined(what, block.why.replace("\n", "\n  "), sep=": "))
        if lines:
            print("", *lines, sep="\n")


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, min(console().width, _COMPACT_WIDTH), subsequent_indent="  ", break_on_hyphens=False
    )


def _without_repeats(table: Table) -> Table:
    """A multiple then has its own marks, since the figures that had them are gone."""
    if not table.repeated:
        return table
    kept = {name: column for name, column in table.columns.items() if name not in table.repeated}
    rows = [
        {name: [replace(text, restates=False) for text in cell] for name, cell in zip(kept, row, strict=True)}
        for row in zip(*kept.values(), strict=True)
    ]
    return replace(table, rows=rows)


def _print_fitted(table: Table, left_out: Sequence[str]) -> None:
    """One that is too wide says above it what all its rows share, and then breaks its widest cells."""
    shared, room = table.shared_tags, console().width
    cells, alike = {name: column for name, column in table.columns.items() if name not in left_out}, []
    if not cells:
        return

    def worded(widest: int) -> dict[str, list[str]]:
        return {name: [_words(cell, shared, widest) for cell in column] for name, column in cells.items()}

    if _width(worded(room)) > min(room, _COMPACT_WIDTH):
        for heading, (first, *others) in list(cells.items())[1:]:
            if not any(text.of or text.badge for text in first) and all(cell == first for cell in others):
                alike.append(f"{heading}: {_words(first, shared, room)}.")
                del cells[heading]
    columns = worded(next((widest for widest in (room, *_CELL_WIDTHS) if _width(worded(widest)) <= room), 0))
    title = caption(table) + in_brackets(*(word for word in shared if word not in caption(table)))
    print_table(joined(title, " ".join(alike), sep="\n"), list(columns), zip(*columns.values(), strict=True))


def _words(cell: Sequence[Text], said: Sequence[str], widest: int) -> str:
    """Its first figure, and the rest under that."""
    lines = []
    for text in cell:
        words = text.words(tag for tag in text.tags if tag not in said)
        if text.badge == "pass":  # A count says that, and a failure then stands out.
            words = words.replace(" pass", "", 1)
        lines.append(words if len(words) <= widest or text.prose else words.replace(" (", "\n("))
    rest = joined(*lines[1:])
    return joined(*lines[:1], rest, sep="\n") if len(rest) <= widest else "\n".join(lines)


def _width(columns: Mapping[str, Sequence[str]]) -> int:
    widths = (max(map(len, "\n".join([name, *cells]).split("\n"))) for name, cells in columns.items())
    return sum(width + GAP for width in widths) - GAP
