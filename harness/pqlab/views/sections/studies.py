"""Each study's claims with their verdicts, and the published figures beside ours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.analysis import studies
from pqlab.analysis.studies import Beside, Review
from pqlab.analysis.verdicts import Finding
from pqlab.config.study import PublishedTable
from pqlab.model import units
from pqlab.model.groups import distinct
from pqlab.model.key import BUILD
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views import figures
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Section, folded
from pqlab.views.entries import Entry, caveat, worked_out
from pqlab.views.interval_figures import interval_plot
from pqlab.views.names import Namer, tally
from pqlab.views.page import Page
from pqlab.views.tables import Table, TableRow, Text

_RULE = (
    "A claim is reproduced if our whole interval meets it, and not reproduced if none of it does."
    " The margins are pqlab's."
)
_IN_A_SENTENCE = {word: word for word in ("reproduced", *studies.VERDICTS)} | {
    "needs hardware or code": "in need of other hardware or code",
    "no usable figure": "published with no usable figure",
}


def sections(page: Page) -> Iterator[Section]:
    blocks, answers = list[Block](), []
    for records in page.runs:
        for review in studies.reviews(records):
            title = joined(review.study.title, page.which(records.run))
            judged_by = [page.entry(result) for ruling in review.rulings for result in ruling.results]
            verdicts = tally((ruling.verdict for ruling in review.rulings), _IN_A_SENTENCE)
            answers.append(f"{title}: of the paper's claims, {verdicts}{caveat(judged_by)}.")
            blocks += _study(page, review, title, answers[-1])
    yield Section("studies", "Studies", blocks, answers)


def _study(page: Page, review: Review, title: str, answer: str) -> Iterator[Block]:
    yield Heading(title)
    yield Paragraph(f"{review.study.note} {_RULE}", f"{review.study.citation}.")
    claims: list[TableRow] = []
    for ruling in review.rulings:
        verdict = Text(badge=ruling.verdict, note=ruling.claim.where, prose=True)
        why = Text(ruling.text, list(map(page.entry, ruling.results)), note=ruling.claim.note, prose=True)
        claims.append({"Claim": ruling.claim.name, "Verdict": verdict, "Why": why})
    yield Table("The claims", claims, title, lengthy=["Why"])
    yield Paragraph(answer, is_headline=True)
    beside = [(each, _ours(page, each)) for each in review.figures]
    for table in review.study.table:
        yield Heading(table.name, is_minor=True)
        yield Table(table.name, list(_as_published(page, table, beside)), table.where)
    yield Gallery(_plot(title, beside))
    rows = [row for each, ours in beside for row in _rows(page, each, ours)]
    about = joined(title, f"published in {review.study.citation}")
    yield folded(Table("Published figures, and ours", rows, about, is_headline=False), is_open=True)


def _ours(page: Page, beside: Beside) -> list[Entry]:
    """Each is named by what sets it apart from the others."""

    def entry(finding: Finding) -> Entry:
        parts = [page.entry(result) for result in (finding.result, finding.against) if result]
        if finding.interval and (beside.figure.against or beside.figure.detail):
            published = beside.published
            return worked_out(parts, finding.interval, metric=published.metric, unit=published.unit)
        return parts[0]

    found = list(map(entry, beside.ours))
    namer = Namer([[each.result for each in found]], *BUILD, "source")
    return [replace(each, name=namer.of(each.result)) for each in found]


def _rows(page: Page, beside: Beside, ours: Sequence[Entry]) -> Iterator[TableRow]:
    published = page.entry(beside.published)
    theirs = Text.quoting(published, note=beside.figure.where)
    row: TableRow = {"Figure": beside.figure.name, "Published": theirs, "Ours": (), "Of what": "not measured"}
    if not ours:
        yield row
    for entry in ours:
        what = joined(*distinct([entry.result.build, entry.result.place, entry.name]))
        unlike = "" if beside.is_alike else "Not under the paper's conditions."
        yield {**row, "Ours": entry, "Of what": Text(what, note=unlike, prose=True)}


def _as_published(
    page: Page, table: PublishedTable, beside: Sequence[tuple[Beside, Sequence[Entry]]]
) -> Iterator[TableRow]:
    """Each of the paper's rows, and under it ours."""
    theirs = {each.published.params["figure"]: [page.entry(each.published)] for each, _ in beside}
    ours = {each.published.params["figure"]: own for each, own in beside}
    for name, *keys in table.rows:
        for whose, entries in (("paper", theirs), ("ours", ours)):
            cells = {column: entries[key] for column, key in zip(table.columns, keys, strict=True) if key}
            marked = Text(whose, [entry for cell in cells.values() for entry in cell], prose=True)
            yield {"Row": name, "Whose": marked, **{column: _numbers(cell) for column, cell in cells.items()}}


def _numbers(entries: Sequence[Entry]) -> list[Text]:
    """Short, for a table of many columns. The row has their marks, and the title says what they count."""
    found = []
    for entry in entries:
        text, result = entry.estimate.replace(" instructions", ""), entry.result
        if result.metric == "ratio" and result.ci_low is None:
            text = units.format_value(entry.value, "×", digits=4)  # as many digits as a paper gives
        which = joined(*distinct([result.build, entry.name])) if len(entries) > 1 else ""
        found.append(Text.quoting(entry, text, note=which, restates=True))
    return found or [Text("not measured")]


def _shares(beside: Beside, ours: Sequence[Entry]) -> Iterator[Entry]:
    if not beside.is_alike or not (whole := beside.published.value):
        return
    for entry in ours:
        ends = (None if end is None else end / whole for end in (entry.result.ci_low, entry.result.ci_high))
        fields = {"metric": "share_of_published", "unit": "×", "counter": None, "expected": 1}
        share = worked_out(entry.sources, Interval(entry.value / whole, *ends), **fields)
        yield replace(share, name=joined(beside.figure.name, entry.name), series="ours")


def _plot(title: str, beside: Sequence[tuple[Beside, Sequence[Entry]]]) -> Iterator[figures.Figure]:
    if shares := [share for each, ours in beside for share in _shares(each, ours)]:
        plot = interval_plot("Ours against the published", "ours ÷ published", shares, title)
        keys = [replace(key, text="published") if key.glyph == "|" else key for key in plot.keys]
        yield replace(plot, keys=keys)
