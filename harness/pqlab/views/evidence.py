"""What stands behind each number on the page: its samples, its checks and its provenance."""

from collections.abc import Iterable
from typing import Any

from pqlab.model import checks as check_types
from pqlab.model import units
from pqlab.model.metrics import unit_shown
from pqlab.model.records import Check, Facts, Result
from pqlab.model.words import counted, joined, run_name
from pqlab.views.entries import Entry
from pqlab.views.names import settings
from pqlab.views.page import Page

_DIGITS = 7  # of a sample. The database has them all.
_FACTS = ("platform", "testbed", "origin", "evidence", "counter", "data_plane", "generator", "bound")


class QuotedResults:
    """Gathers the results that the page quotes. What several share is kept once, in `parts`."""

    def __init__(self, page: Page, run_pages: str = "") -> None:
        """With `run_pages`, such as `../runs/{}.html`, each result is left to the page of its run."""
        self._page = page
        self._run_pages = run_pages
        self._quoted: dict[int, Entry] = {}
        self._parts: dict[str, tuple[int, Facts]] = {}

    def link(self, entries: Iterable[Entry]) -> str:
        """The address that opens these results."""
        own = {source.result.id: source for entry in entries for source in entry.sources}
        self._quoted |= own
        if self._run_pages and own:
            last = max(own.values(), key=lambda entry: entry.run.run_id)
            return f"{self._run_pages.format(last.run.run_id)}#result-{last.result.id}"
        return "#result-" + "-".join(map(str, own))

    def as_json(self) -> dict[str, Any]:
        if self._run_pages:
            runs = {result_id: entry.run.run_id for result_id, entry in self._quoted.items()}
            return {"results": {}, "runPages": self._run_pages, "runs": runs}
        results = {result_id: self._describe(entry) for result_id, entry in self._quoted.items()}
        return {"results": results, "parts": [facts for _, facts in self._parts.values()]}

    def _describe(self, entry: Entry) -> dict[str, Any]:
        result, run = entry.result, entry.run
        params = settings(result, "source")
        setting = {key: value for key in _FACTS if (value := getattr(result, key))}
        checks = {check.name: _outcome(check) for check in result.checks}
        about_run = {"run": run_name(run), "started": run.started_at, "command": run.command}
        parts = {
            "Setting": setting | ({"parameters": params} if params else {}),
            "Method": {key: value for key, value in result.details.items() if key != "functions"},
            "Checks": checks,
            "Build": self._page.facts(run.run_id, "build", result.build_id),
            "Machine": self._page.facts(run.run_id, "platform", result.platform),
            "Testbed": self._page.facts(run.run_id, "testbed", result.testbed),
            "Run": about_run | {"seed": str(run.seed), "pqlab": run.version},
        }
        values = [sample.value for sample in result.samples]
        interval = [end for end in (result.ci_low, result.ci_high) if end is not None]
        span = [end([entry.value, *values, *interval]) for end in (min, max)]
        bounds = " to ".join(_exactly(result, end) for end in interval)
        basis = counted(result.n, "sample") if values else "It came without samples"
        return {
            "title": joined(f"{entry.title} {result.operation} {result.metric}", result.build, result.place),
            "estimate": entry.estimate,
            "marks": entry.marks,
            "unit": units.written(result.unit),
            "basis": f"{basis}; " + (f"the 95% interval is {bounds}." if bounds else "there is no interval."),
            "interval": interval,
            "span": span,
            "ends": [_exactly(result, end) for end in span],
            "samples": [round(v) if v % 1 == 0 else float(f"{v:.{_DIGITS}g}") for v in values],
            "parts": [self._part(title, facts) for title, facts in parts.items() if facts],
        }

    def _part(self, title: str, facts: Facts) -> int:
        part = {"title": title, "facts": facts}
        return self._parts.setdefault(repr(part), (len(self._parts), part))[0]


def _outcome(check: Check) -> str:
    outcome = joined(check.verdict, f"{check.passed} of {check.total}", check.brief)
    return f"{outcome}\n{check_types.of(check.name).meaning}"


def _exactly(result: Result, value: float) -> str:
    return units.format_value(value, unit_shown(result), digits=4)
