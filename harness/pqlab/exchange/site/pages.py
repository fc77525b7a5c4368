"""Which files a database's site has, and what each depends on."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from plotly.offline import get_plotlyjs, get_plotlyjs_version

from pqlab import __version__
from pqlab.analysis import drift
from pqlab.analysis.history import History
from pqlab.exchange.site.stamped import SiteFile, digest
from pqlab.measurements import report
from pqlab.model import metrics
from pqlab.model.groups import grouped
from pqlab.model.records import Result, Run
from pqlab.store import queries
from pqlab.views import html, run_list
from pqlab.views.artifacts import slug
from pqlab.views.page import Page
from pqlab.views.sections import site

INDEX, FOLDERS = "index.html", ("runs", "series", "assets")
_PLOTLY = f"assets/plotly-{get_plotlyjs_version()}.js"
_RUN = "runs/{}.html"
_MAKER = __version__, _PLOTLY
_MOST_RUNS = 1000  # of one series, as for `pqlab drift`
_INSIDE = html.Frame(f"../{_PLOTLY}", {"All runs": f"../{INDEX}", "Histories": f"../{INDEX}#histories"})


def identity(run: Run) -> str:
    return digest(run.run_id, run.started_at, run.seed)


def of(history: History) -> list[SiteFile]:
    """A file comes after those that it links to, as far as can be."""
    series = _series(history)
    return [
        SiteFile(_PLOTLY, digest(_PLOTLY), get_plotlyjs),
        *_run_pages(history),
        *(_series_page(name, own, history) for name, own in series.items()),
        _index(series, history),
    ]


def _run_pages(history: History) -> Iterator[SiteFile]:
    """A run is set against earlier ones, so its page depends on how those stand, and on no later one."""
    earlier = digest(_MAKER)
    for run in history.runs.values():
        tally = queries.tally(history.db, run)
        unsound = queries.bare_results(history.db, "run_id = ? AND status != 'ok'", [run.run_id])
        earlier = digest(
            earlier,
            replace(run, note=None),
            replace(tally, compared=frozenset()),
            [(result.id, result.status, result.reason) for result in unsound],
        )
        inputs = digest(earlier, history.provenance(run.run_id))
        make = functools.partial(_run_page, run, history)
        yield SiteFile(_RUN.format(run.run_id), inputs, make, identity(run))


def _run_page(run: Run, history: History) -> str:
    page = Page([queries.load_run(history.db, run)], history)
    return html.render(page, report.sections(page), _INSIDE)


def _series(history: History) -> dict[str, list[list[Result]]]:
    """Those of `pqlab drift`, by the name of their page: one for each subject in each place."""
    names = metrics.headlines()
    main = f"""status = 'ok' AND metric IN ({", ".join("?" * len(names))})
        AND run_id IN (SELECT run_id FROM run WHERE state = 'complete')"""
    results = queries.bare_results(history.db, main, names)
    results = [r for r in results if r.run_id not in history.comparisons]
    every = drift.series(drift.headlines(results), _MOST_RUNS)
    pages = grouped(every, lambda series: (series[-1].subject, series[-1].place))
    return {f"series/{slug(' '.join(key))}-{digest(key)[:8]}.html": pages[key] for key in sorted(pages)}


def _series_page(name: str, own: Sequence[site.Series], history: History) -> SiteFile:
    def make() -> str:
        last = own[0][-1]
        frame = replace(_INSIDE, heading=f"{last.subject} on {last.place}", run_pages=f"../{_RUN}")
        return html.render(Page([]), [site.of_series(own, history)], frame)

    points = [[(r.id, r.value, history.runs[r.run].label) for r in series] for series in own]
    return SiteFile(name, digest(_MAKER, points), make)


def _index(series: Mapping[str, Sequence[site.Series]], history: History) -> SiteFile:
    rows = [run_list.row(history.db, run) for run in queries.runs(history.db, retracted_too=True)]
    addresses = {str(run_id): _RUN.format(run_id) for run_id in history.runs}
    text = html.render(Page([]), [site.runs(rows, addresses), site.histories(series, history)], html.Frame())
    return SiteFile(INDEX, digest(text), lambda: text)
