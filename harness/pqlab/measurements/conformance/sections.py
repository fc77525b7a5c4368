"""The matrix of builds against checks, and the page's algorithms and scenarios against the policies."""

from collections.abc import Iterator, Sequence

from pqlab.measurements.conformance import matrix, policy
from pqlab.measurements.conformance.matrix import BuildChecks
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, few
from pqlab.views.blocks import Block, Cause, Fold, Paragraph, Section, folded
from pqlab.views.page import Page
from pqlab.views.tables import Table, TableRow, Text

_INTRODUCTION = "The cases that each executable passed. A skipped case never counts as passed."
_LESS_WORK = "Timings of such a build stand, and are marked where it does less work."
_LASTING = "A build that failed has invalid results in this database until it passes the same check."


def sections(page: Page) -> Iterator[Section]:
    builds = matrix.builds(page)
    if names := matrix.columns(builds):
        yield _conformance(page, builds, names)
    if marked := policy.of_runs(page.runs):
        yield _policy(page, marked)


def _conformance(page: Page, builds: Sequence[BuildChecks], names: Sequence[str]) -> Section:
    is_headline = not page.entries  # Under results, the terminal only counts the checks that passed.
    tabled = [build for build in builds if any(check.name in names for check in build.checks)]
    totals = [matrix.row("Build", build.name, build.checks, names) for build in tabled]
    blocks: list[Block] = [Paragraph(_INTRODUCTION), Table("Cases passed", totals, is_headline=False)]
    failing, lax, leaks = [], [], []
    for build in tabled:
        by_algorithm = grouped((check for check in build.checks if check.name in names), build.title)
        rows = [matrix.row("Algorithm", title, own, names) for title, own in by_algorithm.items()]
        table = Table(f"{build.name}, by algorithm", rows, "cases passed", is_headline)
        blocks.append(folded(table, is_open=any(check.verdict == "fail" for check in build.checks)))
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
    answers.append(f"{counted(len(tabled), 'build')} passed all {cases}{more}.")
    return Section("conformance", "Conformance", blocks, [" ".join(answers)])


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
