"""What the page's filters choose among, and which of those each cell and each point is of."""

from collections.abc import Iterable, Mapping
from typing import Any

from pqlab.model.groups import distinct
from pqlab.views.figures import Figure
from pqlab.views.tables import Text

_NAMES = ("platform", "library", "algorithm")


class Scopes:
    """Gathers them as the page is written. Each is kept once, and the page refers to it by its number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[tuple[str, str], ...], int] = {}
        self._of_results: dict[int, int] = {}

    def of(self, *scopes: Mapping[str, str]) -> str:
        return " ".join(distinct(str(self._number(scope)) for scope in scopes if scope))

    def of_cell(self, texts: Iterable[Text]) -> str:
        return self.of(*(t.of[0].scope if t.scope is None and t.of else t.scope or {} for t in texts))

    def of_figure(self, figure: Figure) -> str:
        for source in (source for entry in figure.of for source in entry.sources):
            self._of_results[source.result.id] = self._number(source.scope)
        return self.of(*(entry.scope for entry in figure.of))

    def choices(self) -> dict[str, list[str]]:
        """By filter, its values, if it has several."""
        pairs = distinct(pair for scope in self._numbers for pair in scope)
        found = {name: sorted(value for own, value in pairs if own == name) for name in _NAMES}
        return {name: values for name, values in found.items() if len(values) > 1}

    def as_json(self) -> dict[str, Any]:
        return {"all": [dict(scope) for scope in self._numbers], "ofResults": self._of_results}

    def _number(self, scope: Mapping[str, str]) -> int:
        return self._numbers.setdefault(tuple(scope.items()), len(self._numbers))
