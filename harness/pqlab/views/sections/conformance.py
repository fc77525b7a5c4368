"""The matrix of builds against checks."""

from collections.abc import Sequence

from pqlab.model.groups import distinct
from pqlab.model.words import counted, joined
from pqlab.views import matrix
from pqlab.views.matrix import Cell
from pqlab.views.page import Page, Section
from pqlab.views.tables import Row, Table, Text


def build(page: Page) -> Section | None:
    found = [(row, page.which(records.run)) for records in page.runs for row in matrix.builds(records)]
    names = matrix.columns([row for row, _ in found])
    if not names:
        return None
    several = len({row.platform for row, _ in found}) > 1
    builds = [
        (joined(row.build, row.platform if several else "", run), row)
        for row, run in found
        if any(map(row.cell, names))
    ]
    whole = Cell([check for row, _ in found for check in row.checks])
    failing = distinct(
        f"{row.title(check)} in {row.build}" if check.subject else f"nothing was checked on {row.platform}"
        for row, _ in found
        for check in row.checks
        if check.verdict == "fail"
    )
    by_algorithm = [
        (
            _table(f"{name}, by algorithm", "Algorithm", names, [(r.algorithm, r) for r in row.by_algorithm]),
            Cell(row.checks).verdict == "fail",
        )
        for name, row in builds
    ]
    context = {"totals": _table("Cases passed", "Build", names, builds), "builds": by_algorithm}
    if failing:
        more = f", and {len(failing) - 3} more" * (len(failing) > 3)
        alarm = f"Conformance failed: {', '.join(failing[:3])}{more}."
        return Section("conformance", "Conformance", context, alarms=[alarm])
    skipped = f" ({whole.skipped:,} more were skipped)" * bool(whole.skipped)
    answer = f"{counted(len(builds), 'build')} passed all {whole.ran:,} conformance cases{skipped}."
    return Section("conformance", "Conformance", context, [answer])


def _table(title: str, heading: str, names: Sequence[str], named: Sequence[tuple[str, matrix.Row]]) -> Table:
    rows = [
        Row([name], [_text(row.cell(n)) for n in names]) for name, row in named if any(map(row.cell, names))
    ]
    return Table(title, [heading, *names], rows)


def _text(cell: Cell | None) -> Text:
    if cell is None:
        return Text()
    skipped = f"{cell.skipped:,} skipped" * bool(cell.skipped)
    return Text(f"{cell.passed:,}/{cell.ran:,}" * bool(cell.ran), badge=cell.verdict, note=skipped)
