"""A page's figures and tables under stable names, which the page's downloads and a bundle's files share."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from pqlab.model.errors import InputError
from pqlab.model.groups import distinct
from pqlab.model.words import few, joined
from pqlab.views.blocks import Gallery, Section, walk
from pqlab.views.entries import in_brackets
from pqlab.views.figures import Figure
from pqlab.views.tables import Table

_LONGEST_NAME = 100


class Artifacts:
    def __init__(self, sections: Iterable[Section] = ()) -> None:
        self._blocks = [(section, block) for section in sections for block in walk(section.blocks)]
        self.tables: dict[str, Table] = {}
        for section, block in self._blocks:
            if isinstance(block, Table) and block.rows:
                self.tables[_name(section, block, self.tables)] = block

    @cached_property
    def figures(self) -> dict[str, Figure]:
        found: dict[str, Figure] = {}
        for section, block in self._blocks:
            for figure in block.figures if isinstance(block, Gallery) else ():
                found[_name(section, figure, found)] = figure
        return found

    def table_name(self, start: str) -> str:
        """The whole name of the one table whose name is this, or begins so."""
        asked = start.lower()
        found = [asked] if asked in self.tables else [name for name in self.tables if name.startswith(asked)]
        if not found:
            raise InputError(f'there is no table "{start}". `pqlab report --tables` lists their names.')
        if len(found) > 1:
            raise InputError(f'{len(found)} tables have a name that begins with "{start}": {few(found)}.')
        return found[0]


def caption(artifact: Figure | Table) -> str:
    """Its title where no heading stands over it."""
    return joined(artifact.title, artifact.about)


def full_caption(table: Table) -> str:
    """With its counter, for a table that leaves the page."""
    counters = distinct(text.method[0] for text in table.texts if text.method)
    return caption(table) + in_brackets(*(each for each in counters if each not in caption(table)))


def slug(words: str) -> str:
    """For a file's name or an address."""
    return re.sub("[^a-z0-9]+", "-", words.lower())[:_LONGEST_NAME].strip("-")


def _name(section: Section, artifact: Figure | Table, taken: Collection[str]) -> str:
    name = stem = slug(f"{section.name} {caption(artifact)}")
    count = 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}"
    return name
