"""The report as HTML: one file that needs no network, or one page of a site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

import jinja2
from jinja2.bccache import Bucket
from plotly.offline import get_plotlyjs

from pqlab import __version__
from pqlab.files import paths
from pqlab.model.groups import distinct
from pqlab.model.words import listed, run_name
from pqlab.views import readers, terms
from pqlab.views.artifacts import Artifacts, slug
from pqlab.views.blocks import Section, has_content
from pqlab.views.evidence import QuotedResults
from pqlab.views.filters import Scopes
from pqlab.views.page import Page
from pqlab.views.sections import answer

_FEW_ANSWERS = 7


class _CompiledTemplates(jinja2.BytecodeCache):
    """A site has hundreds of pages, each with helpers of its own, and its templates are compiled once."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _CompiledTemplates()


@dataclass(frozen=True)
class Frame:
    """What sets a page of a site apart from the single file."""

    plotly: str = ""  # the address of the site's copy, if the page needs it
    links: Mapping[str, str] = field(default_factory=dict)  # addresses of other pages, by title
    heading: str = "What post-quantum security costs"
    run_pages: str = ""  # such as `../runs/{}.html`, if a number's samples are on the page of its run


def render(page: Page, every: Sequence[Section], frame: Frame | None = None) -> str:
    shown = [each for each in every if each.answers or each.alarms or has_content(each.blocks)]
    sheet = next((section for section in shown if section.name == answer.NAME), None)
    sections = [section for section in shown if section is not sheet]
    artifacts, quoted = Artifacts(shown), QuotedResults(page, frame.run_pages if frame else "")
    names = {id(each): name for name, each in [*artifacts.figures.items(), *artifacts.tables.items()]}
    # Where the page has the answer, each sentence opens its own section.
    opening = dict.fromkeys((section.name for section in sections), 0) if sheet else _opening(sections)
    sentences = [said for section in sections for said in section.answers[: opening[section.name]]]
    helpers = {
        "link": quoted.link,
        "name_of": lambda artifact: names.get(id(artifact), "table"),
        "scopes": Scopes(),
        "terms_in": terms.in_section,
        "marks_in": lambda table: terms.in_sentences(mark for text in table.texts for mark in text.marks),
    }
    template = _environment(helpers).get_template("templates/report.html")
    return template.render(
        title=listed([run_name(records.run) for records in page.runs]),
        runs=[records.run for records in page.runs],
        frame=frame or Frame(),
        sheet=sheet,
        sections=sections,
        views=readers.views(sections),
        opening=opening,
        opening_terms=terms.in_sentences(sentences),
        evidence=quoted,
        plotly="" if frame else get_plotlyjs(),
        version=__version__,
    )


def _opening(sections: Sequence[Section]) -> dict[str, int]:
    """How many of each section's answers open the page. The rest open their section."""
    ranked = sorted((rank, place) for place, each in enumerate(sections) for rank in range(len(each.answers)))
    places = [place for index, (rank, place) in enumerate(ranked) if not rank or index < _FEW_ANSWERS]
    return {section.name: places.count(place) for place, section in enumerate(sections)}


def _environment(helpers: Mapping[str, object]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.shipped("reports")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_COMPILED,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str}
    environment.globals.update(helpers)
    environment.filters.update(distinct=distinct, slug=slug, as_address=_as_address)
    environment.tests.update(a=lambda block, name: type(block).__name__ == name, shown=has_content)
    return environment


def _as_address(csv: str) -> str:
    return "data:text/csv;charset=utf-8," + quote(csv, safe=" ,:;()+", errors="replace")
