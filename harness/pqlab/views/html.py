"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from urllib.parse import quote

import jinja2
from plotly.offline import get_plotlyjs

from pqlab import __version__
from pqlab.files import paths
from pqlab.model.groups import distinct
from pqlab.model.words import listed, run_name
from pqlab.views.artifacts import Artifacts
from pqlab.views.blocks import Section, has_content
from pqlab.views.evidence import QuotedResults
from pqlab.views.page import Page

_FEW_ANSWERS = 7


def render(page: Page, every: Sequence[Section]) -> str:
    sections = [each for each in every if each.answers or each.alarms or has_content(each.blocks)]
    artifacts, quoted = Artifacts(sections), QuotedResults(page)
    names = {id(each): name for name, each in [*artifacts.figures.items(), *artifacts.tables.items()]}
    environment = _environment()
    environment.globals.update(link=quoted.link, name_of=lambda artifact: names.get(id(artifact), "table"))
    return environment.get_template("templates/report.html").render(
        title=listed([run_name(records.run) for records in page.runs]),
        runs=[records.run for records in page.runs],
        sections=sections,
        opening=_opening(sections),
        evidence=quoted,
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
    environment.filters.update(distinct=distinct, as_address=_as_address)
    environment.tests.update(a=lambda block, name: type(block).__name__ == name, shown=has_content)
    return environment


def _as_address(csv: str) -> str:
    return "data:text/csv;charset=utf-8," + quote(csv, safe=" ,:;()+", errors="replace")
