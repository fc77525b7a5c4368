"""The checks on builds, as a matrix of builds against checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.model import checks as check_types
from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check, RunRecords
from pqlab.model.verdicts import CheckVerdict


@dataclass(frozen=True)
class Cell:
    checks: Sequence[Check]

    @property
    def verdict(self) -> CheckVerdict:
        verdicts = {check.verdict for check in self.checks}
        return "fail" if "fail" in verdicts else "pass" if "pass" in verdicts else "skip"

    @property
    def passed(self) -> int:
        return sum(check.passed for check in self.checks)

    @property
    def ran(self) -> int:
        return sum(check.total for check in self.checks if check.verdict != "skip")

    @property
    def skipped(self) -> int:
        return sum(check.total for check in self.checks if check.verdict == "skip")


@dataclass(frozen=True)
class Row:
    platform: str
    build: str
    checks: Sequence[Check]
    titles: Mapping[str, str]  # each algorithm's name, with its version where that is open
    algorithm: str = ""  # none in a build's total

    def title(self, check: Check) -> str:
        return self.titles.get(check.subject or "", check.subject or "")

    def cell(self, name: str) -> Cell | None:
        checks = [check for check in self.checks if check.name == name]
        return Cell(checks) if checks else None

    @property
    def by_algorithm(self) -> list["Row"]:
        groups = grouped(self.checks, self.title)
        return [replace(self, algorithm=name, checks=checks) for name, checks in groups.items()]


def is_on_a_build(check: Check) -> bool:
    """As against one on a tunnel, or a result's own copy of its build's verdict."""
    return check_types.of(check.name).is_of_build and check.result_id is None


def builds(records: RunRecords) -> list[Row]:
    """A row for each build on each platform. A check that the run made twice counts once."""

    def place(check: Check) -> tuple[str, str]:
        named = records.facts("build", check.build_id).get("build")
        return check.platform or "", named or ":".join(
            filter(None, [check.library, check.variant])
        ) or "every build"

    checks = distinct(filter(is_on_a_build, records.checks))
    return [
        Row(platform, build, own, _titles(records, {check.build_id for check in own}))
        for (platform, build), own in grouped(checks, place).items()
    ]


def _titles(records: RunRecords, build_ids: set[str | None]) -> dict[str, str]:
    checked = {
        name: comparable.titled(name, version)
        for build_id in build_ids
        for name, version in records.facts("build", build_id).get("versions", {}).items()
    }
    timed = (r for r in records.results if r.build_id in build_ids and comparable.version(r))
    return checked | {result.subject: comparable.title(result) for result in timed}


def columns(rows: Sequence[Row]) -> list[str]:
    """A gap in a library's coverage is no column, though a failure to build is."""
    names = {c.name for row in rows for c in row.checks if (c.name, c.verdict) != ("build", "skip")}
    return [name for name in check_types.TABLE if name in names]
