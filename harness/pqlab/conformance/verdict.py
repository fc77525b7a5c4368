"""What must pass before a build's code for an algorithm is timed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.builds.driver import Driver
from pqlab.builds.lineup import Entrant
from pqlab.builds.platform import Platform
from pqlab.config import algorithms
from pqlab.conformance import acvp, exchange, kat, key_checks, lattice_keys, reference, rejection, unseeded
from pqlab.conformance.candidate import Candidate
from pqlab.conformance.evidence import weakest
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally, mismatch, row
from pqlab.model.records import Check, Evidence, Notice
from pqlab.vectors import versions
from pqlab.vectors.versions import Version


@dataclass(frozen=True, kw_only=True)
class Verdict:
    checks: tuple[Check, ...]
    summary: Check  # for each timed result
    by_operation: Mapping[str, Evidence]
    failure: str | None  # why its timings are invalid
    notices: tuple[Notice, ...] = ()
    version: Version | None = None  # which known version of the algorithm it is
    specimen: Specimen | None = None  # one that survived the round trip
    unchecked: tuple[str, ...] = ()  # ML-KEM's operations that leave the check of the key to their caller

    @property
    def evidence(self) -> Evidence:
        """That of its weakest operation."""
        return weakest(self.by_operation.values())

    def evidence_of(self, operation: str) -> Evidence:
        return self.by_operation.get(operation.removesuffix("-prepared"), self.evidence)

    @property
    def params(self) -> dict[str, str]:
        """The version is part of a result's identity wherever the algorithm's name leaves it open."""
        if not versions.is_open(self.summary.subject or ""):
            return {}
        return {"version": self.version.version if self.version else "no known version"}

    def work(self, operation: str) -> dict[str, str]:
        """What a name does not say, and what two builds must share if their costs are to be compared."""
        found = {"version": self.version.version} if self.version else {}
        if operation in self.unchecked:
            found["key_check"] = "left out"
        return found


def examine(platform: Platform, entrant: Entrant) -> Verdict:
    """Every default check that one build can take alone, but for KAT records that would take minutes."""
    with Driver(platform, entrant.build.executable) as driver:
        candidate = Candidate(platform, entrant, driver)
        every_record = candidate.is_quick or (candidate.family == "Falcon" and not candidate.is_emulated)
        return examine_candidate(candidate, every_record=every_record)


def examine_candidate(candidate: Candidate, *, every_record: bool, default_vectors: bool = True) -> Verdict:
    round_trip, version = Tally("round-trip"), None
    tallies = [round_trip]
    if candidate.algorithm in reference.SCHEMES:
        made, specimen = exchange.fresh(candidate, candidate.kind, "round trip")
        may_repeat = candidate.kind != "aead"
    else:
        # The first KAT record serves as the specimen, since a hash-based signature takes seconds.
        outcome = kat.check(candidate, every_record=every_record)
        tallies.insert(0, outcome.tally)
        made, version, first = outcome.first.second, outcome.version, outcome.first
        fields = {**first.keygen.outputs, **made.outputs, "message": first.seed.message}
        specimen = Specimen(candidate.kind, fields)
        may_repeat = not version and (first.keygen.from_system or not first.keygen.draws)
    if made.status == "ok" and may_repeat:
        again = candidate.ask("keygen")
        is_same = again.outputs.get("public_key") == specimen.fields["public_key"]
        round_trip.judge(
            "keygen", again, mismatch(again, {}) or ("it made the same key again" if is_same else None)
        )
    works = exchange.take_back(round_trip, "its own output", candidate, made, specimen)
    if works and candidate.algorithm in reference.SCHEMES:
        tallies.append(reference.check(candidate, specimen))
    if default_vectors:
        tallies += acvp.check_default(candidate)
    if works and not any(tally.failures for tally in tallies):
        unproven = set(algorithms.OPERATIONS[candidate.kind]) - _vouched_for(tallies)
        if "keygen" in unproven and lattice_keys.can_take_apart(candidate.algorithm):
            tallies.append(lattice_keys.check(candidate))
        if unproven and versions.published(candidate.algorithm):
            exchanges, version = unseeded.check(candidate, specimen)
            tallies.append(exchanges)
    if works:
        tallies.append(rejection.check(candidate, specimen, version))
    reasons = {reason for tally in tallies for reason in tally.skipped}
    unchecked = tuple(name for name, reason in key_checks.LEFT_TO_CALLER.items() if reason in reasons)
    verdict = conclude(candidate, tallies)
    return replace(verdict, version=version, specimen=specimen if works else None, unchecked=unchecked)


def _vouched_for(tallies: Sequence[Tally]) -> set[str]:
    return {operation for tally in tallies if tally.passed for operation in tally.operations}


def conclude(candidate: Candidate, tallies: Sequence[Tally]) -> Verdict:
    checks = tuple(check for tally in tallies for check in tally.checks(candidate))
    failed = [check for check in checks if check.verdict == "fail"]
    passed = list(dict.fromkeys(check.name for check in checks if check.verdict == "pass"))
    failure = f"failed {failed[0].name}: {failed[0].detail}" if failed else None
    if failure and (others := sorted({check.name for check in failed} - {failed[0].name})):
        failure += f". It also failed {', '.join(others)}"
    if not failed and "round-trip" not in passed:
        failure = "its round trip could not be run"
    ran = [check for check in checks if check.verdict != "skip"]
    counts = sum(check.passed for check in ran), sum(check.total for check in ran)
    vouched = _vouched_for(tallies)
    by_operation: dict[str, Evidence] = {
        operation: "none" if failure else "full" if operation in vouched else "partial"
        for operation in algorithms.OPERATIONS[candidate.kind]
    }
    detail = failure or f"passed {', '.join(passed)}"
    if unproven := [operation for operation, evidence in by_operation.items() if evidence == "partial"]:
        detail += f"; no independent answer vouches for {', '.join(unproven)}"
    return Verdict(
        checks=checks,
        summary=row(candidate, "conformance", "fail" if failure else "pass", *counts, detail),
        by_operation=by_operation,
        failure=failure,
        notices=tuple(Notice(text) for tally in tallies for text in tally.notices),
    )
