"""A conformance run in the terminal: the matrix, then what failed or was skipped, and why."""

from collections.abc import Sequence
from dataclasses import replace

from pqlab.analysis import policy
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import RunRecords
from pqlab.model.words import counted, joined, run_name
from pqlab.views import matrix
from pqlab.views.matrix import Cell, Row
from pqlab.views.terminal import print_table


def print_conformance(records: RunRecords, *, everything: bool = False) -> None:
    print(f"R{run_name(records.run)[1:]}, {records.run.started_at}")
    rows = matrix.builds(records)
    names = matrix.columns(rows)
    for platform, builds in grouped(rows, lambda row: row.platform).items():
        lines = (
            [row.build, row.algorithm or "all", *(_text(row.cell(name)) for name in names)]
            for build in builds
            for row in _with_total([row for row in build.by_algorithm if any(map(row.cell, names))], build)
        )
        print_table(f"Cases that passed on {platform}", ["Build", "Algorithm", *names], lines)
    _print_policy(policy.of_runs([records]), {check.subject for check in records.checks})
    _print_details(rows, everything=everything)
    if any(check.verdict == "fail" and check.cases for check in records.checks):
        print(
            "A build that failed has invalid results in this database until it passes the same check."
            f" If the check itself was at fault: pqlab runs retract {records.run.run_id}"
        )


def _print_policy(marked: Sequence[policy.Marked], algorithms: set[str | None]) -> None:
    headers = ["Subject", *(marked[0].marks if marked else ())]
    lines = ([one.subject, *(mark.status for mark in one.marks.values())] for one in marked)
    print_table(f"Policy, as read on {policy.as_of()}", headers, lines)
    for scenario in (one for one in marked if one.subject not in algorithms):
        print()
        for title, mark in scenario.marks.items():
            print(f"{scenario.subject}, {title}: {mark.why or mark.status}")


def _with_total(rows: Sequence[Row], total: Row) -> list[Row]:
    return [*rows, total] if len(rows) > 1 else list(rows)


def _text(cell: Cell | None) -> str:
    if not cell:
        return ""
    skipped = f"{cell.skipped} skipped" if cell.skipped else "" if cell.ran else "skipped"
    counts = f"{cell.passed}/{cell.ran}" if cell.ran else ""
    return f"FAIL {counts}".strip() if cell.verdict == "fail" else joined(counts, skipped)


def _print_details(rows: Sequence[Row], *, everything: bool) -> None:
    """The failures come last, where the eye is."""
    several = len({row.platform for row in rows}) > 1
    checks = [
        (row.build + f" on {row.platform}" * several, replace(check, subject=row.title(check)))
        for row in rows
        for check in row.checks
    ]
    if checks:
        print()
    skips = [pair for pair in checks if pair[1].verdict == "skip"]
    for (name, why), alike in grouped(skips, lambda pair: (pair[1].name, pair[1].detail)).items():
        cases, subjects = sum(c.total for _, c in alike), distinct(c.subject or "" for _, c in alike)
        what = ", ".join(subjects) if len(subjects) <= 3 else counted(len(subjects), "algorithm")
        where = joined(what, *distinct(build for build, _ in alike), counted(cases, "case") if cases else "")
        print(f"Skipped {name} ({where}): {why}")
    for verdict, word in (("pass", "Passed"), ("fail", "FAILED")):
        for build, check in checks:
            if check.verdict == verdict and (everything or verdict == "fail" or check.name == "timing-leak"):
                print(
                    f"{word} {check.name} ({joined(check.subject, build)})"
                    + f": {check.detail}" * bool(check.detail)
                )
    if checks:
        whole = Cell([check for _, check in checks])
        verdict = "No check failed" if whole.verdict != "fail" else "Checks failed"
        counts = (
            f"{whole.passed:,} of {counted(whole.ran, 'case')} passed, and {whole.skipped:,} were skipped"
        )
        print(f"\n{verdict}: {counts}. This is not a FIPS validation.")
