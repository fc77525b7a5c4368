"""A section is data: a few sentences for the top of the page, and a tree of blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pqlab.model.records import Facts
from pqlab.views.entries import Entry
from pqlab.views.figures import Figure
from pqlab.views.tables import Table


@dataclass(frozen=True)
class Heading:
    text: str
    mark: str = ""  # such as `emulated`
    is_minor: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # in bold, before the text
    mark: str = ""
    is_headline: bool = False  # whether the terminal prints it too


@dataclass(frozen=True)
class Gallery:
    """Figures. Give it a generator: then they are not worked out for the terminal, which shows none."""

    source: Iterable[Figure]
    layout: Literal["stacked", "side by side", "under one legend"] = "stacked"

    @cached_property
    def figures(self) -> list[Figure]:
        return list(self.source)


@dataclass(frozen=True)
class Cause:
    """Something that happened, to what, where and why."""

    verdict: str = ""
    name: str = ""
    where: str = ""
    why: str = ""
    is_headline: bool = False  # whether the terminal prints it without `--all`


@dataclass(frozen=True)
class FactList:
    facts: Facts


@dataclass(frozen=True)
class Menu:
    """Views of one table, of which the reader picks one. All but the page have only the first."""

    label: str
    tables: Mapping[str, Table]


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Block"]
    is_open: bool = False
    is_heading: bool = False
    tally: Mapping[str, int] = field(default_factory=dict)  # verdicts, counted beside the title
    note: str = ""
    anchor: str = ""  # by which a cell's `href` leads to it
    scope: Mapping[str, str] = field(default_factory=dict)  # for the page's filters, if it has no numbers


Block = Heading | Paragraph | Table | Gallery | Cause | FactList | Menu | Fold


@dataclass(frozen=True)
class Quote:
    """A sentence, with the results that its numbers come from."""

    text: str
    of: Sequence[Entry]


@dataclass(frozen=True)
class Section:
    name: str  # its anchor on the page, and the start of its files' names in a bundle
    title: str
    blocks: Sequence[Block]
    answers: Sequence[str | Quote] = ()  # sentences for the top of the page, the weightiest first
    alarms: Sequence[str | Quote] = ()  # likewise, but bad news, which comes first
    cautions: Sequence[str] = ()  # what a reader must know before trusting the answers

    @cached_property
    def tabled(self) -> set[int | None]:
        """The ids of the results in its tables."""
        texts = (text for block in walk(self.blocks) if isinstance(block, Table) for text in block.texts)
        return {entry.result.result_id for text in texts for entry in text.of}


def folded(table: Table, *, is_open: bool = False) -> Fold:
    return Fold(table.title, [table], is_open)


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block that holds no others, in the page's order."""
    for block in blocks:
        if isinstance(block, Fold):
            yield from walk(block.blocks)
        else:
            yield next(iter(block.tables.values())) if isinstance(block, Menu) else block


def has_content(blocks: Sequence[Block]) -> bool:
    """Not if they are only the words around tables and figures that have turned out empty."""
    leaves = list(walk(blocks))
    contents: list[object] = [block.rows for block in leaves if isinstance(block, Table)]
    contents += [block.figures for block in leaves if isinstance(block, Gallery)]
    contents += [block for block in leaves if isinstance(block, Cause | FactList)]
    return any(contents or leaves)
