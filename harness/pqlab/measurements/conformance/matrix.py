"""The checks on builds, as a matrix of builds against checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pqlab.model import checks as check_types
from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check, RunRecords
from pqlab.model.words import joined
from pqlab.views.page import Page
from pqlab.views.tables import TableRow, Text


@dataclass(frozen=True)
class BuildChecks:
    name: str  # with its platform and its run, where the page has several
    checks: Sequence[Check]
    titles: Mapping[str, str]  # each algorithm's name, with its version where that is open

    def title(self, check: Check) -> str:
        return self.titles.get(check.subject or "", check.subject or "")


def builds(page: Page) -> list[BuildChecks]:
    """Each build on each platform. A check that a run made twice counts once."""
    has_several = len({c.platform for records in page.runs for c in records.checks if _is_on_a_build(c)}) > 1
    found = []
    for records in page.runs:
        by_name: dict[str, list[Check]] = {}
        for check in distinct(filter(_is_on_a_build, records.checks)):
            named = records.facts("build", check.build_id).get("build")
            build = named or joined(check.library, check.variant, sep=":") or "every build"
            name = joined(build, check.platform if has_several else "", page.which(records.run))
            by_name.setdefault(name, []).append(check)
        found += [BuildChecks(name, own, _titles(records, own)) for name, own in by_name.items()]
    return found


def columns(some: Sequence[BuildChecks]) -> list[str]:
    """A gap in a library's coverage is no column, though a failure to build is."""
    names = {c.name for build in some for c in build.checks if (c.name, c.verdict) != ("build", "skip")}
    return [name for name in check_types.TABLE if name in names]


def cases(checks: Sequence[Check]) -> tuple[int, int, int]:
    """How many passed, how many ran, and how many were skipped."""
    skipped = sum(check.total for check in checks if check.verdict == "skip")
    return sum(check.passed for check in checks), sum(check.total for check in checks) - skipped, skipped


def row(heading: str, label: str, checks: Sequence[Check], names: Sequence[str]) -> TableRow:
    found = dict.fromkeys(names, Text())
    for name, own in grouped((check for check in checks if check.name in names), lambda c: c.name).items():
        passed, ran, skipped = cases(own)
        verdict = min((check.verdict for check in own), key=("fail", "pass", "skip").index)
        note = f"{skipped:,} skipped" if skipped else ""
        found[name] = Text(f"{passed:,}/{ran:,}" if ran else "", badge=verdict, note=note)
    return {heading: label, **found}


def _is_on_a_build(check: Check) -> bool:
    """As against one on a tunnel, or a result's own copy of its build's verdict."""
    return check_types.of(check.name).is_of_build and check.result_id is None


def _titles(records: RunRecords, checks: Sequence[Check]) -> dict[str, str]:
    build_ids = {check.build_id for check in checks}
    checked = {
        name: comparable.titled(name, version)
        for build_id in build_ids
        for name, version in records.facts("build", build_id).get("versions", {}).items()
    }
    timed = (r for r in records.results if r.build_id in build_ids and comparable.version(r))
    return checked | {result.subject: comparable.title(result) for result in timed}
