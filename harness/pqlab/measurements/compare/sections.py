"""Each operation of a new build, as a multiple of the base's."""

from collections.abc import Iterator, Sequence

from pqlab.analysis import wording
from pqlab.model.groups import grouped
from pqlab.model.words import counted, joined
from pqlab.views import comparison
from pqlab.views.blocks import Block, Paragraph, Quote, Section
from pqlab.views.entries import Entry, caveat, having
from pqlab.views.names import tally
from pqlab.views.page import Page
from pqlab.views.tables import Amount, Table, TableRow, Text, value_cell

_MORE_TIME = Paragraph("To settle an inconclusive row, raise --time-limit.", is_headline=True)


def sections(page: Page) -> Iterator[Section]:
    ratios = having(page.ok("micro"), metric="ratio")
    # A row with a verdict and no number is of an algorithm that only one side has, or has in another version.
    others = [
        entry for entry in having(page.entries, kind="micro", status="skipped") if entry.result.comparison
    ]
    blocks: list[Block] = []
    for about, entries in grouped(ratios, _sides).items():
        slower = having(entries, comparison="slower")
        blocks.append(Table("New ÷ base", list(map(_row, entries)), about))
        blocks.append(Table("The functions that gained the time", [row for e in slower for row in _gains(e)]))
        untold = (entry for entry in slower if not entry.result.details.get("gains"))
        blocks += [paragraph for entry in untold for paragraph in _why_no_gains(entry)]
    blocks += [_MORE_TIME] if having(ratios, comparison="inconclusive") else []
    blocks.append(Table("Not compared", list(map(_uncompared, others))))
    judged = [entry for entry in ratios if entry.result.comparison]
    yield Section("compare", "New against base", blocks, [_answer(judged)] if judged else [])


def _sides(entry: Entry) -> str:
    base = entry.result.params.get("against")
    return joined(entry.series, base and f"against {base}", f"on {entry.result.platform}", sep=" ")


def _labels(entry: Entry) -> dict[str, str]:
    return {"Algorithm": entry.name, "Operation": entry.result.operation}


def _row(entry: Entry) -> TableRow:
    result = entry.result
    row: TableRow = {**_labels(entry), "New ÷ base": entry}
    if costs := result.details.get("costs"):
        note = "disturbed" if result.details.get("costs_are_disturbed") else ""
        for heading, side in (("Base", "base"), ("New", "new")):
            cost = value_cell(costs[side], costs["unit"], [entry], note=note, restates=True)
            row = {**row, heading: cost}
    samples = Text(comparison.samples(result), amounts=[Amount(result.n, "samples")]) if result.n else Text()
    return {**row, "Samples": samples}


def _gains(entry: Entry) -> Iterator[TableRow]:
    for gain in entry.result.details.get("gains", ()):
        amount = Amount(gain["value"], "ratio", gain["low"], gain["high"])
        share = Text(wording.gain_text(gain), [entry], amounts=[amount])
        yield {**_labels(entry), "Function": gain["function"], "Gain, as a share of the base's cost": share}


def _why_no_gains(entry: Entry) -> Iterator[Paragraph]:
    if why := wording.gains_text(entry.result):
        yield Paragraph(f"{entry.name} {entry.result.operation}: {why}", is_headline=True)


def _uncompared(entry: Entry) -> TableRow:
    result = entry.result
    why = (result.reason or "").removeprefix(f"{result.comparison}: ")
    return {"Algorithm": result.subject, "Verdict": Text(badge=result.comparison or ""), "Why": why}


def _answer(judged: Sequence[Entry]) -> Quote:
    verdicts = tally(str(entry.result.comparison) for entry in judged)
    text = f"Of {counted(len(judged), 'operation')} compared with the base: {verdicts}{caveat(judged)}."
    if worst := max(having(judged, comparison="slower"), key=lambda entry: entry.value, default=None):
        text += f" The most slowed is {worst.name} {worst.result.operation}, at {worst.estimate}."
    return Quote(text, judged)
