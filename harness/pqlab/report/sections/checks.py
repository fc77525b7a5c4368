"""The checks that the results rest on."""

from collections import Counter
from dataclasses import replace

from pqlab.records import Check
from pqlab.report.page import Page, Section, counted, distinct, grouped, joined, listed

_MEANINGS = {
    "kat": "The timed binary reproduces the algorithm's known answers.",
    "round-trip": "What the timed binary encapsulates or signs, it decapsulates or verifies.",
    "keys": "Key pairs that could not be replayed were taken apart: they fit, and have the standard's noise.",
    "reference": "The timed binary agrees with an independent reference.",
    "acvp": "The timed binary passes NIST's ACVP vectors.",
    "rejection": "Altered, misshapen and out-of-range inputs get the standard's behaviour.",
    "timing-leak": "A fixed-against-random timing test of decapsulation. To find no leak is no proof.",
    "conformance": "The verdict on its build that each timed result carries.",
    "platform": "The platform could be reached, and stayed up.",
    "not-throttled": "The board was not throttled while it was timed.",
    "link-counters": "With no tunnel, the link's own counters account for the payload.",
    "set-ups": "The responder holds each tunnel that was counted as set up.",
    "build": "The library has the algorithm, and builds.",
    "interop": "Builds accept each other's keys, ciphertexts and signatures.",
    "algorithms": "Both ends agreed on the ciphers and key exchanges that were asked for.",
    "sa-counters": "The SAs' counters at both ends account for the payload.",
    "clear-on-link": "The control: with no tunnel, the capture does see the payload.",
    "no-clear-text": "A capture on the link shows none of the payload.",
    "fragmentation": "Nothing was fragmented unnoticed.",
    "offload": "The kernel confirms the hardware offload that was asked for.",
    "rekey": "The tunnel survives a forced rekey.",
    "esp-on-link": "A capture on the link shows that the traffic was inside ESP.",
    "ppk-used": "Both ends mixed the post-quantum preshared key in.",
    "ppk-rotated": "Each new preshared key was really mixed in.",
}
_WORST_FIRST = ("fail", "skip", "pass")


def build(page: Page) -> Section | None:
    rows = _rows(page)
    if not rows:
        return None
    rows.sort(key=lambda row: _WORST_FIRST.index(row[0].verdict))
    kinds = [
        {
            "name": name,
            "meaning": _MEANINGS.get(name, ""),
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
