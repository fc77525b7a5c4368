"""The checks that the results rest on."""

from collections import Counter
from dataclasses import replace

from pqlab.model import checks
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check
from pqlab.model.words import counted, joined, listed
from pqlab.views.page import Page, Section

_WORST_FIRST = ("fail", "skip", "pass")


def build(page: Page) -> Section | None:
    rows = _rows(page)
    if not rows:
        return None
    rows.sort(key=lambda row: _WORST_FIRST.index(row[0].verdict))
    kinds = [
        {
            "name": name,
            "meaning": checks.of(name).meaning,
            "verdicts": Counter(check.verdict for check, _ in members),
            "rows": members,
        }
        for name, members in grouped(rows, lambda row: row[0].name).items()
    ]
    verdicts = Counter(check.verdict for check, _ in rows)
    if verdicts["fail"]:
        names = listed(distinct(check.name for check, _ in rows if check.verdict == "fail"))
        alarm = f"{verdicts['fail']} of {counted(len(rows), 'check')} failed: {names}."
        return Section("checks", "Checks", {"kinds": kinds}, alarms=[alarm])
    # The conformance section speaks for the checks on builds.
    others = Counter(check.verdict for check, _ in rows if not check.build_id and check.name != "build")
    skipped = f", {others['skip']} could not be made," if others["skip"] else ""
    answers = [f"{counted(others['pass'], 'check')} on the tunnels passed{skipped} and none failed."]
    return Section("checks", "Checks", {"kinds": kinds}, answers if others else [])


def _rows(page: Page) -> list[tuple[Check, str]]:
    """Each check once, though many results rest on it, with where it was made."""
    rows = []
    for records in page.runs:
        results = {result.result_id: result for result in records.results}
        places = {r.build_id: r for r in records.results if r.build_id}
        for check in records.checks:
            result = results.get(check.result_id) if check.result_id else places.get(check.build_id or "")
            named = result.build if result else records.facts("build", check.build_id).get("build")
            build = named or ":".join(filter(None, (check.library, check.variant)))
            place = (result and result.testbed) or check.platform
            origin = result.origin if result and result.origin != "measured" else ""
            rows.append(
                (replace(check, result_id=None), joined(build, place, origin, page.which(records.run)))
            )
    return distinct(rows)
