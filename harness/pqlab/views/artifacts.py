"""A page's figures and tables under stable names, which the page's downloads and a bundle's files share."""

import re
from collections.abc import Collection, Iterable

from pqlab.model.words import joined
from pqlab.views.blocks import Gallery, Section, walk
from pqlab.views.figures import Figure
from pqlab.views.tables import Table

_LONGEST_NAME = 100


class Artifacts:
    def __init__(self, sections: Iterable[Section] = ()) -> None:
        self.figures: dict[str, Figure] = {}
        self.tables: dict[str, Table] = {}
        for section in sections:
            for block in walk(section.blocks):
                if isinstance(block, Table) and block.rows:
                    self.tables[_name(section, block, self.tables)] = block
                elif isinstance(block, Gallery):
                    for figure in block.figures:
                        self.figures[_name(section, figure, self.figures)] = figure


def caption(artifact: Figure | Table) -> str:
    """Its title where no heading stands over it."""
    return joined(artifact.title, artifact.about)


def _name(section: Section, artifact: Figure | Table, taken: Collection[str]) -> str:
    words = f"{section.name} {caption(artifact)}".lower()
    name = stem = re.sub("[^a-z0-9]+", "-", words)[:_LONGEST_NAME].strip("-")
    count = 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}"
    return name
