"""Puts the sections in their order, for the terminal, the report and a bundle."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from pqlab import measurements
from pqlab.analysis.history import History
from pqlab.files import outputs
from pqlab.model.records import RunRecords
from pqlab.model.words import joined, printable, run_name
from pqlab.store.database import Database
from pqlab.views import rows, terminal
from pqlab.views.artifacts import Artifacts
from pqlab.views.blocks import Section
from pqlab.views.page import Page
from pqlab.views.sections import (
    answer,
    checks,
    claims,
    comparison,
    night,
    other,
    problems,
    provenance,
    studies,
)

_STATES = {"running": "not finished", "interrupted": "interrupted"}


def sections(page: Page, *, compared: bool = True) -> list[Section]:
    """Without `compared`, no time goes into setting runs, platforms and builds against each other."""
    own = [section for part in measurements.parts("sections") for section in part.sections(page)]
    tabled = {result_id for section in own for result_id in section.tabled}
    switches = [switch for part in measurements.parts("answer") for switch in part.switches(page)]
    return [
        *answer.sections(switches),
        *night.sections(page),
        *studies.sections(page),
        *claims.sections(page),
        *(section for section in own if section.tabled),
        *other.sections([entry for entry in page.ok() if entry.result.result_id not in tabled]),
        *(comparison.sections(page) if compared else ()),
        *(section for section in own if not section.tabled),  # such as those of checks
        *problems.sections(page),
        *checks.sections(page),
        *provenance.sections(page),
    ]


def print_run(records: RunRecords, *, as_json: bool = False, everything: bool = False) -> None:
    if as_json:
        print(json.dumps(rows.run_as_json(records), indent=2))
        return
    run = records.run
    print(joined(printable(f"R{run_name(run)[1:]}"), run.started_at, _STATES.get(run.state)))
    if any(result.ci_low is not None for result in records.results):
        print("Every interval is a 95% interval.")
    found = sections(Page([records]), compared=everything)
    for section in sorted(
        found, key=lambda section: section.name == answer.NAME
    ):  # The last lines stay in sight.
        terminal.print_section(section, everything=everything)


def render(runs: Sequence[RunRecords], *, reference: str | None = None) -> str:
    from pqlab.views import html  # It loads Plotly, which the terminal does not need.

    with _page(runs, reference) as page:
        return html.render(page, sections(page))


def tables(runs: Sequence[RunRecords], *, reference: str | None = None) -> Artifacts:
    """With those of "Last night", which a bundle lacks."""
    with _page(runs, reference) as page:
        return Artifacts(sections(page))


@contextlib.contextmanager
def _page(runs: Sequence[RunRecords], reference: str | None) -> Iterator[Page]:
    """Runs that came from a database are also set against the earlier ones there."""
    with contextlib.ExitStack() as stack:
        path = runs[-1].stored_in
        yield Page(runs, History(stack.enter_context(Database(path))) if path else None, reference)


def write_report(runs: Sequence[RunRecords], out: Path, *, reference: str | None = None) -> None:
    outputs.write(out, render(runs, reference=reference))


def artifacts(runs: Sequence[RunRecords]) -> Artifacts:
    """Every figure and table of these runs' page that depends on nothing but them."""
    return Artifacts(sections(Page(runs)))
