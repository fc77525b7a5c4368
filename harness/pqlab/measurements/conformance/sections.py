"""The matrix of builds against checks, and the page's algorithms and scenarios against the policies."""

from collections.abc import Iterator, Sequence

from pqlab.measurements.conformance import matrix, policy
from pqlab.measurements.conformance.matrix import BuildChecks
from pqlab.model import checks as check_types
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, few, joined, run_name
from pqlab.views.blocks import Block, Cause, FactList, Fold, Paragraph, Section, folded
from pqlab.views.page import Page, is_imported
from pqlab.views.tables import Table, TableRow, Text

_INTRODUCTION = "The cases that each executable passed. A skipped case never counts as passed."
_LESS_WORK = "Timings of such a build stand, and are marked where it does less work."
_LASTING = "A build that failed has invalid results in this database until it passes the same check."


def sections(page: Page) -> Iterator[Section]:
    builds = matrix.builds(page)
    names = matrix.columns(builds)
    if names or any(build.unchecked for build in builds):
        yield _conformance(page, builds, names)
    if marked := policy.of_runs(page.runs):
        yield _policy(page, marked)


def _conformance(page: Page, builds: Sequence[BuildChecks], names: Sequence[str]) -> Section:
    is_headline = not page.entries  # Under results, the terminal only counts the checks that passed.
    tabled = [b for b in builds if b.unchecked or any(check.name in names for check in b.checks)]
    tabled.sort(key=lambda build: not _failures(build))
    anchors = {build.name: f"failures-{number}" for number, build in enumerate(tabled, 1)}
    totals = [_totals(build, names, f"#{anchors[build.name]}") for build in tabled]
    meanings = FactList({name: check_types.of(name).meaning for name in names})
    blocks: list[Block] = [Paragraph(_INTRODUCTION), Table("Cases passed", totals, is_headline=False)]
    blocks += [meanings] if names else []
    failing, lax, leaks = [], [], []
    for build in tabled:
        by_algorithm = grouped((check for check in build.checks if check.name in names), build.title)
        anchor, rows = anchors[build.name], []
        for title, own in by_algorithm.items():
            scope = build.scope | ({"algorithm": own[0].subject} if own[0].subject else {})
            rows.append(
                matrix.row("Algorithm", Text(title, prose=True, scope=scope), own, names, f"#{anchor}")
            )
        table = Table(f"{build.name}, by algorithm", rows, "cases passed", is_headline)
        blocks.append(folded(table, is_open=any(check.verdict == "fail" for check in build.checks)))
        blocks.append(Fold(f"{build.name}: what failed", _failures(build), anchor=anchor, scope=build.scope))
        for check in build.checks:
            what = f"{build.title(check)} in {build.name}"
            if check.verdict == "fail" and not check.is_fatal:
                lax.append(f"{build.name} failed {check.name}")
            elif check.verdict == "fail":
                failing.append(what if check.subject else f"nothing was checked on {check.platform}")
            elif (check.name, check.verdict) == ("timing-leak", "pass"):
                leaks.append(Cause(check.verdict, what, check.name, check.detail, is_headline))
    passed, ran, skipped = matrix.cases([check for build in builds for check in build.checks])
    summary = f"{passed:,} of {counted(ran, 'case')} passed, and {skipped:,} were skipped."
    blocks += [*leaks, Paragraph(f"{summary} This is not a FIPS validation.", is_headline=is_headline)]
    for records in page.runs:
        if any(check.verdict == "fail" and check.cases for check in records.checks):
            remedy = f"If the check itself was at fault: pqlab runs retract {records.run.run_id}"
            blocks.append(Paragraph(f"{_LASTING} {remedy}", is_headline=is_headline))
    answers = [f"{few(distinct(lax))}. {_LESS_WORK}"] if lax else []
    if failing:
        alarm = f"Conformance failed: {few(distinct(failing))}."
        return Section("conformance", "Conformance", blocks, answers, [alarm])
    more = f" ({skipped:,} more were skipped)" if skipped else ""
    cases = f"{passed:,} other conformance cases" if lax else f"{ran:,} conformance cases"
    if checked := {build.identity for build in tabled if any(check.name in names for check in build.checks)}:
        answers.append(f"{counted(len(checked), 'build')} passed all {cases}{more}.")
        if imported := [run_name(records.run) for records in page.runs if is_imported(records)]:
            answers.append(f"The checks of {few(imported)} were imported, and not made here.")
    if unchecked := [build.name for build in tabled if build.unchecked]:
        answers.append(f"Some checks could not be made, as the build failed first: {few(unchecked)}.")
    return Section("conformance", "Conformance", blocks, [" ".join(answers)])


def _totals(build: BuildChecks, names: Sequence[str], failures: str) -> TableRow:
    row = matrix.row("Build", Text(build.name, prose=True, scope=build.scope), build.checks, names, failures)
    return {**row, "Not checked": Text(badge="failed", href=failures) if build.unchecked else Text()}


def _failures(build: BuildChecks) -> list[Cause]:
    """With every case. Algorithms that failed in one way, as in compiling, are said together."""
    failed = [(build.title(c), c.name, c.detail) for c in build.checks if c.verdict == "fail"]
    failed += [(result.subject, "not checked", result.reason or "") for result in build.unchecked]
    alike = grouped(distinct(failed), lambda failure: failure[1:])
    return [Cause("fail", joined(*(each[0] for each in own)), *why) for why, own in alike.items()]


def _policy(page: Page, marked: Sequence[policy.Marked]) -> Section:
    is_headline, rows, reasons = not page.entries, list[TableRow](), []
    algorithms = {check.subject for records in page.runs for check in records.checks}
    for one in marked:
        marks = {title: Text(badge=mark.status, prose=True) for title, mark in one.marks.items()}
        rows.append({"Subject": one.subject, **marks})
        why = "\n".join(f"{title}: {mark.why}" for title, mark in one.marks.items() if mark.why)
        is_scenario = one.subject not in algorithms
        reasons.append(Cause(name=one.subject, why=why, is_headline=is_headline and is_scenario))
    blocks: list[Block] = [
        Paragraph(f"A reading of the policies on {policy.as_of()}, and no ruling."),
        Table("Standing", rows, f"by the policies as of {policy.as_of()}", is_headline),
        Fold("Why", reasons),
        Fold("Sources", [Cause(why=source) for source in policy.sources()]),
    ]
    return Section("policy", "Policy", blocks)
