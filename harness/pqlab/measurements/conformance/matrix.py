"""The checks on builds, as a matrix of builds against checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.model import checks as check_types
from pqlab.model import comparable, kinds
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check, Result, RunRecords
from pqlab.model.words import joined
from pqlab.views.page import Page, is_imported
from pqlab.views.tables import Amount, TableRow, Text


@dataclass(frozen=True)
class BuildChecks:
    name: str  # with its platform and its run, where the page has several
    checks: Sequence[Check]
    titles: Mapping[str, str]  # each algorithm's name, with its version where that is open
    identity: tuple[str, str]  # the build's own name and its platform, which other runs may have too
    unchecked: Sequence[Result]  # what failed before there was an executable to check, as in compiling

    @property
    def scope(self) -> dict[str, str]:
        """For the page's filters."""
        first = self.checks[0] if self.checks else self.unchecked[0]
        scope = {"platform": first.platform, "library": first.library}
        return {name: value for name, value in scope.items() if value}

    def title(self, check: Check) -> str:
        return self.titles.get(check.subject or "", check.subject or "")


def builds(page: Page) -> list[BuildChecks]:
    """Each build on each platform. A check that a run made twice counts once, even in two executables."""
    platforms = {c.platform for records in page.runs for c in records.checks if _is_on_a_build(c)}
    platforms |= {r.platform for records in page.runs for r in records.results if _never_built(r)}
    found = []
    for records in page.runs:
        checks: dict[tuple[str, str], list[Check]] = {}
        for check in distinct(filter(_is_on_a_build, records.checks)):
            named = records.facts("build", check.build_id).get("build")
            build = named or joined(check.library, check.variant, sep=":") or "every build"
            checks.setdefault((build, check.platform or ""), []).append(check)
        unchecked = grouped(filter(_never_built, records.results), lambda r: (r.build or "", r.platform))
        for key in distinct([*checks, *unchecked]):
            name = joined(key[0], key[1] if len(platforms) > 1 else "", page.which(records.run))
            name += " (imported)" if is_imported(records) else ""
            own = checks.get(key, [])
            once = list({replace(check, build_id=None): check for check in own}.values())
            found.append(BuildChecks(name, once, _titles(records, own), key, unchecked.get(key, ())))
    return found


def columns(some: Sequence[BuildChecks]) -> list[str]:
    """A gap in a library's coverage is no column, though a failure to build is."""
    names = {c.name for build in some for c in build.checks if (c.name, c.verdict) != ("build", "skip")}
    return [name for name in check_types.TABLE if name in names]


def cases(checks: Sequence[Check]) -> tuple[int, int, int]:
    """How many passed, how many ran, and how many were skipped."""
    skipped = sum(check.total for check in checks if check.verdict == "skip")
    return sum(check.passed for check in checks), sum(check.total for check in checks) - skipped, skipped


def row(heading: str, label: Text, checks: Sequence[Check], names: Sequence[str], failures: str) -> TableRow:
    """A cell that failed leads to the address `failures`."""
    found = dict.fromkeys(names, Text())
    for name, own in grouped((check for check in checks if check.name in names), lambda c: c.name).items():
        passed, ran, skipped = cases(own)
        verdict = min((check.verdict for check in own), key=("fail", "pass", "skip").index)
        counts = {"cases passed": passed, "cases run": ran, "cases skipped": skipped}
        found[name] = Text(
            f"{passed:,}/{ran:,}" if ran else "",
            badge=verdict,
            note=f"{skipped:,} skipped" if skipped else "",
            amounts=[Amount(count, unit) for unit, count in counts.items()],
            href=failures if verdict == "fail" else "",
        )
    return {heading: label, **found}


def _never_built(result: Result) -> bool:
    is_of_a_library = bool(result.library) and kinds.of(result).is_of_operations and not result.testbed
    return (
        result.status == "failed" and is_of_a_library and not result.build_id and result.origin != "imported"
    )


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
