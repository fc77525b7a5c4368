"""A page's figures and tables under stable names, which the page's downloads and a bundle's files share."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from pqlab.model.words import joined
from pqlab.views.figures import Figure
from pqlab.views.tables import Table

_LONGEST_NAME = 100


@dataclass
class Exhibits:
    """The templates add to it, so it holds just what the page shows, in the page's order."""

    figures: dict[str, Figure] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    section: str = ""  # the one being rendered

    def add_figure(self, figure: Figure) -> str:
        name = self._name(figure, self.figures)
        self.figures[name] = figure
        return name

    def add_table(self, table: Table) -> str:
        name = self._name(table, self.tables)
        self.tables[name] = table
        return name

    def _name(self, exhibit: Figure | Table, taken: Collection[str]) -> str:
        words = f"{self.section} {caption(exhibit)}".lower()
        name = stem = re.sub("[^a-z0-9]+", "-", words)[:_LONGEST_NAME].strip("-")
        count = 1
        while name in taken:
            count += 1
            name = f"{stem}-{count}"
        return name


def caption(exhibit: Figure | Table) -> str:
    """Its title where no heading stands over it."""
    return joined(exhibit.title, exhibit.about)
