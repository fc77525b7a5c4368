"""Each operation of a new build, as a multiple of the base's."""

from collections.abc import Iterator, Sequence

from pqlab.model.words import counted
from pqlab.views.blocks import Quote, Section
from pqlab.views.entries import Entry, Label, caveat, having
from pqlab.views.names import tally
from pqlab.views.page import Page
from pqlab.views.tables import pivot

_LABELS: dict[str, Label] = {
    "Algorithm": lambda entry: entry.name,
    "Operation": lambda entry: entry.result.operation,
    "New": lambda entry: entry.series,
    "Base": lambda entry: str(entry.result.params.get("against", "")),
    "On": lambda entry: entry.result.platform,
}


def sections(page: Page) -> Iterator[Section]:
    ratios = having(page.ok("micro"), metric="ratio")
    judged = [entry for entry in ratios if entry.result.comparison]
    answers = [_answer(judged)] if judged else []
    yield Section("compare", "New against base", [pivot("New ÷ base", ratios, _LABELS)], answers)


def _answer(judged: Sequence[Entry]) -> Quote:
    verdicts = tally(str(entry.result.comparison) for entry in judged)
    text = f"Of {counted(len(judged), 'operation')} compared with the base: {verdicts}{caveat(judged)}."
    if worst := max(having(judged, comparison="slower"), key=lambda entry: entry.value, default=None):
        text += f" The most slowed is {worst.name} {worst.result.operation}, at {worst.estimate}."
    return Quote(text, judged)
