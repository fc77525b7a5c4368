"""The report: one HTML file that needs no network."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pqlab import __version__
from pqlab.analysis.history import History
from pqlab.files import outputs, paths
from pqlab.model import units
from pqlab.model.groups import distinct
from pqlab.model.records import RunRecords
from pqlab.model.words import counted, listed, run_name
from pqlab.store.database import Database
from pqlab.views.evidence import Evidence
from pqlab.views.exhibits import Exhibits
from pqlab.views.page import Page, Section
from pqlab.views.sections import (
    checks,
    claims,
    comparison,
    conformance,
    frames,
    micro,
    night,
    policy,
    problems,
    provenance,
    rekeying,
    studies,
    tunnels,
)
from pqlab.views.tables import Text

_FEW_ANSWERS = 7

# In the page's order. A section that has nothing to show returns None.
SECTIONS: tuple[Callable[[Page], Section | None], ...] = (
    night.build,
    studies.build,
    claims.build,
    micro.build,
    comparison.build,
    tunnels.build,
    frames.build,
    rekeying.build,
    conformance.build,
    problems.build,
    policy.build,
    checks.build,
    provenance.build,
)


def render(runs: Sequence[RunRecords], *, reference: str | None = None) -> str:
    """Runs that came from a database are also set against the earlier ones there."""
    with contextlib.ExitStack() as stack:
        path = runs[-1].stored_in
        page = Page(runs, History(stack.enter_context(Database(path))) if path else None, reference)
        return _render(page, Exhibits())


def exhibits(runs: Sequence[RunRecords]) -> Exhibits:
    """Every figure and table of these runs' page that depends on nothing but them."""
    found = Exhibits()
    _render(Page(runs), found)
    return found


def write_report(runs: Sequence[RunRecords], out: Path, *, reference: str | None = None) -> None:
    outputs.write(out, render(runs, reference=reference))


def _render(page: Page, shown: Exhibits) -> str:
    evidence = Evidence(page)
    environment = _environment()
    environment.globals.update(exhibits=shown, link=evidence.link)
    sections = [section for build in SECTIONS if (section := build(page))]
    bodies = []
    for section in sections:
        shown.section = section.name
        template = environment.get_template(f"templates/sections/{section.name}.html")
        bodies.append(Markup(template.render(this=section.context)))
    return environment.get_template("templates/report.html").render(
        title=listed([run_name(records.run) for records in page.runs]),
        runs=[records.run for records in page.runs],
        sections=sections,
        bodies=bodies,
        opening=_opening(sections),
        evidence=evidence,
        plotly=get_plotlyjs(),
        version=__version__,
    )


def _opening(sections: Sequence[Section]) -> dict[str, int]:
    """How many of each section's answers open the page. The rest open their section."""
    ranked = sorted((rank, place) for place, each in enumerate(sections) for rank in range(len(each.answers)))
    places = [place for index, (rank, place) in enumerate(ranked) if not rank or index < _FEW_ANSWERS]
    return {section.name: places.count(place) for place, section in enumerate(sections)}


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.shipped("reports")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str}
    environment.filters.update(
        quantity=units.format_value, percent=units.format_percent, counted=counted, distinct=distinct, zip=zip
    )
    environment.filters.update(as_address=_as_address)
    environment.tests.update(text=lambda cell: isinstance(cell, Text))
    return environment


def _as_address(csv: str) -> str:
    return "data:text/csv;charset=utf-8," + quote(csv, safe=" ,:;()+", errors="replace")
