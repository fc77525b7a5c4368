"""The checks that the results rest on."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from pqlab.model import checks
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check
from pqlab.model.words import counted, joined, listed
from pqlab.views.blocks import Block, Cause, Fold, Paragraph, Section
from pqlab.views.names import origin
from pqlab.views.page import Page

_WORST_FIRST = ("fail", "skip", "pass")
_INTRODUCTION = Paragraph(
    "A result whose check fails is invalid, and has no number on this page, unless the check says otherwise."
)


def sections(page: Page) -> Iterator[Section]:
    rows = sorted(_rows(page), key=lambda row: _WORST_FIRST.index(row[0].verdict))
    if not rows:
        return
    blocks: list[Block] = [_INTRODUCTION]
    for name, members in grouped(rows, lambda row: row[0].name).items():
        # Skips that have one reason are said once.
        alike = grouped(members, lambda row: row[0].detail if row[0].verdict == "skip" else row)
        causes = [_cause(page, some) for some in alike.values()]
        tally = Counter[str](check.verdict for check, _ in members)
        blocks.append(Fold(name, causes, "fail" in tally, tally=tally, note=checks.of(name).meaning))
    counts = Counter(check.verdict for check, _ in rows)
    summary = f"Checks: {counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped."
    if lax := distinct(check.name for check, _ in rows if check.verdict == "fail" and not check.is_fatal):
        summary += f" A build that fails {listed(lax)} is lax with crafted inputs, and its timings stand."
    blocks.append(Paragraph(summary, is_headline=True))
    answers, alarms = [], []
    # The conformance section speaks for the checks on builds.
    others = Counter(check.verdict for check, _ in rows if not check.build_id and check.name != "build")
    if failed := [check.name for check, _ in rows if check.is_fatal]:
        alarms.append(f"{len(failed)} of {counted(len(rows), 'check')} failed: {listed(distinct(failed))}.")
    elif others:
        skipped = f", {others['skip']} could not be made," if others["skip"] else ""
        answers.append(f"{counted(others['pass'], 'check')} on the trials passed{skipped} and none failed.")
    yield Section("checks", "Checks", blocks, answers, alarms)


def _cause(page: Page, alike: Sequence[tuple[Check, str]]) -> Cause:
    check, total = alike[0][0], sum(check.total for check, _ in alike)
    cases = f"{check.passed:,} of {counted(total, 'case')} passed" if total else ""
    where = joined(check.name, "; ".join(distinct(where for _, where in alike)), cases, sep=" · ")
    subjects = joined(*distinct(check.subject for check, _ in alike))
    # A run of checks alone also says what it could not check.
    is_headline = check.is_fatal or (check.verdict != "pass" and not page.entries)
    is_in_matrix = checks.of(check.name).is_of_build  # which leads to every case that failed
    return Cause(check.verdict, subjects, where, check.brief if is_in_matrix else check.detail, is_headline)


def _rows(page: Page) -> list[tuple[Check, str]]:
    """Each check once, though many results rest on it, with where it was made."""
    rows: dict[Hashable, tuple[Check, str]] = {}
    for records in page.runs:
        results = {result.result_id: result for result in records.results}
        places = {r.build_id: r for r in reversed(records.results) if r.build_id}
        for check in records.checks:
            result = results.get(check.result_id) if check.result_id else places.get(check.build_id or "")
            named = result.build if result else records.facts("build", check.build_id).get("build")
            build = named or joined(check.library, check.variant, sep=":")
            where = joined(build, result.place if result else check.platform, page.which(records.run))
            bare = replace(check, result_id=None)
            rows.setdefault((bare, where), (bare, joined(where, origin(result) if result else "")))
    return list(rows.values())
