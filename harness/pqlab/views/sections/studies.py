"""Each study's claims with their verdicts, and the published figures beside ours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pqlab.analysis import studies
from pqlab.analysis.studies import Beside, Review
from pqlab.analysis.verdicts import Finding
from pqlab.model.groups import distinct
from pqlab.model.params import describe
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views import figures
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Entry, Page, Section, caveat, worked_out
from pqlab.views.study_rows import tally
from pqlab.views.tables import Row, Table, Text

Entries = Mapping[int | None, Entry]  # by result id


def build(page: Page) -> Section | None:
    entries = {entry.result.result_id: entry for entry in page.entries}
    shown = [
        _study(review, joined(review.study.title, page.which(records.run)), entries)
        for records in page.runs
        for review in studies.reviews(records)
    ]
    if not shown:
        return None
    return Section("studies", "Studies", {"studies": shown}, [study["answer"] for study in shown])


def _study(review: Review, title: str, entries: Entries) -> dict[str, Any]:
    rows = []
    for ruling in review.rulings:
        claim, quoted = ruling.claim, [entries[result.result_id] for result in ruling.results]
        why = Text(ruling.text, quoted, note=claim.note, prose=True)
        rows.append(Row([claim.name], [Text(badge=ruling.verdict, note=claim.where, prose=True), why]))
    judged_by = [entries[result.result_id] for ruling in review.rulings for result in ruling.results]
    beside = [(each, _ours(each, entries)) for each in review.figures]
    return {
        "title": title,
        "study": review.study,
        "answer": f"{title}: of the paper's claims, {tally(review)}{caveat(judged_by)}.",
        "claims": Table("The claims", ["Claim", "Verdict", "Why"], rows, title),
        "figures": Table(
            "Published figures, and ours",
            ["Figure", "Published", "Ours", "Of what"],
            [row for each, ours in beside for row in _rows(each, ours, entries)],
            joined(title, f"published in {review.study.citation}"),
        ),
        "plot": _plot(
            title, [entry for each, ours in beside if each.is_alike for entry in _shares(each, ours)]
        ),
    }


def _ours(beside: Beside, entries: Entries) -> list[Entry]:
    def entry(finding: Finding) -> Entry:
        parts = [entries[result.result_id] for result in (finding.result, finding.against) if result]
        if finding.interval and (beside.figure.against or beside.figure.detail):
            return worked_out(
                parts, finding.interval, metric=beside.published.metric, unit=beside.published.unit
            )
        return parts[0]

    found = list(map(entry, beside.ours))
    return [replace(each, name=name) for each, name in zip(found, _what_differs(found), strict=True)]


def _what_differs(entries: Sequence[Entry]) -> list[str]:
    """Where each was measured, and what sets it apart from the others."""
    described = [
        [
            r.operation,
            *(describe(key, value) for key, value in r.params.items()),
            r.place,
        ]
        for r in (entry.result for entry in entries)
    ]
    return [
        joined(*(word for word in own if any(word not in other for other in described))) for own in described
    ]


def _rows(beside: Beside, ours: Sequence[Entry], entries: Entries) -> Iterator[Row]:
    published = entries[beside.published.result_id]
    theirs = Text(published.estimate, [published], note=beside.figure.where)
    if not ours:
        yield Row([beside.figure.name], [theirs, Text(), Text("not measured", prose=True)])
    for entry in ours:
        where = joined(entry.result.build, entry.result.place)
        unlike = "" if beside.is_alike else "Not under the paper's conditions."
        what = Text(joined(*distinct([where, entry.name])), note=unlike, prose=True)
        yield Row([beside.figure.name], [theirs, [entry], what])


def _shares(beside: Beside, ours: Sequence[Entry]) -> Iterator[Entry]:
    if not (whole := beside.published.value):
        return
    for entry in ours:
        ends = (None if end is None else end / whole for end in (entry.result.ci_low, entry.result.ci_high))
        fields = {"metric": "share_of_published", "unit": "ratio", "counter": None, "expected": 1}
        share = worked_out(entry.sources, Interval(entry.value / whole, *ends), **fields)
        yield replace(share, name=joined(beside.figure.name, entry.name), series="ours")


def _plot(title: str, shares: Sequence[Entry]) -> figures.Figure | None:
    if not shares:
        return None
    axis = "ours ÷ published"
    plot = interval_plot("Ours against the published", axis, shares, figures.styles(shares), about=title)
    keys = [replace(key, text="published") if key.glyph == "|" else key for key in plot.keys]
    return replace(plot, keys=keys)
