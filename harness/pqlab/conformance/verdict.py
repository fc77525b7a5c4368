"""What must pass before a build's code for an algorithm is timed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from pqlab.builds.implementations import Implementation
from pqlab.conformance import answers, exchange, kat, lattice_keys, reference, rejection, unseeded
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally, mismatch
from pqlab.model.checks import KEY_CHECK, SIGNATURE_CHECK, TOLERATED
from pqlab.model.groups import distinct
from pqlab.model.records import Check, Evidence, Notice
from pqlab.model.words import listed
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

_LAXITY = {
    KEY_CHECK: "it takes ML-KEM keys that FIPS 203 says to refuse",
    SIGNATURE_CHECK: "it gives the wrong verdict on some crafted ML-DSA signatures",
}


@dataclass(frozen=True)
class Conformance:
    """What the checks found of one implementation."""

    checks: tuple[Check, ...]
    summary: Check  # for each timed result
    by_operation: Mapping[str, Evidence]
    failure: str | None  # why its timings are invalid
    notices: tuple[Notice, ...] = ()
    version: Version | None = None  # which known version of the algorithm it is
    specimen: Specimen | None = None  # one that survived the round trip
    unchecked: tuple[str, ...] = ()  # the operations that leave out a check of their input

    @property
    def evidence(self) -> Evidence:
        """That of its weakest operation."""
        return weakest(self.by_operation.values())

    def evidence_of(self, operation: str) -> Evidence:
        return self.by_operation.get(operation.removesuffix("-prepared"), self.evidence)

    @property
    def params(self) -> dict[str, str]:
        """The version is part of a result's identity wherever the algorithm's name leaves it open."""
        if len(versions.names(self.summary.subject or "")) < 2:
            return {}
        return {"version": self.version.version if self.version else "no known version"}

    def work(self, operation: str) -> dict[str, str]:
        """What a name does not say, and what two builds must share if their costs are to be compared."""
        found = {"version": self.version.version} if self.version else {}
        return found | self.omissions(operation)

    def omissions(self, operation: str) -> dict[str, str]:
        """As a result's details have them."""
        key = "norm_check" if operation == "verify" else "key_check"
        return {key: "left out"} if operation in self.unchecked else {}


def weakest(parts: Iterable[Evidence]) -> Evidence:
    """The evidence of a sum or a ratio, given that of its parts."""
    return max(parts, key=get_args(Evidence).index)


def examine(implementation: Implementation) -> Conformance:
    """Every default check that one build can take alone, but for the slow KAT records and vectors."""
    is_real_falcon = implementation.family == "Falcon" and implementation.platform.origin == "measured"
    with implementation.driver:
        return run_checks(
            implementation, every_record=implementation.is_quick or is_real_falcon, vectors="quick"
        )


def run_checks(
    implementation: Implementation, *, every_record: bool, vectors: Literal["all", "quick", "none"]
) -> Conformance:
    """`vectors` says which of the default ones to run."""
    round_trip, version = Tally("round-trip"), None
    tallies = [round_trip]
    if implementation.only_verifies:
        (made, specimen), may_repeat = reference.signed(implementation.algorithm), False
    elif implementation.algorithm in reference.SCHEMES:
        made, specimen = exchange.fresh(implementation, "round trip")
        may_repeat = implementation.kind != "aead"
    else:
        # The first KAT record serves as the specimen, since a hash-based signature takes seconds.
        known_answers, attempt = kat.check(implementation, every_record=every_record)
        tallies.insert(0, known_answers)
        made, version, first = attempt.first.second, attempt.version, attempt.first
        fields = {**first.keygen.outputs, **made.outputs, "message": first.seed.message}
        specimen = Specimen(implementation.kind, fields)
        may_repeat = not version and (first.keygen.from_system or not first.keygen.draws)
    if made.status == "ok" and may_repeat:
        again = implementation.ask("keygen")
        is_same = again.outputs.get("public_key") == specimen.fields["public_key"]
        repetition = "it made the same key again" if is_same else None
        round_trip.judge("keygen", again, mismatch(again, {}) or repetition)
    works = exchange.take_back(round_trip, "its own output", implementation, made, specimen)
    if works and implementation.algorithm in reference.SCHEMES:
        tallies.append(reference.check(implementation, specimen))
    if vectors != "none":
        tallies += answers.check_default(implementation, quick=vectors == "quick")
    if works and not any(tally.failures for tally in tallies):
        unproven = set(implementation.operations) - _vouched_for(tallies)
        if "keygen" in unproven and implementation.algorithm in lattice_keys.READERS:
            tallies.append(lattice_keys.check(implementation))
        if unproven and versions.published(implementation.algorithm):
            exchanges, version = unseeded.check(implementation, specimen)
            tallies.append(exchanges)
    if works:
        tallies.append(rejection.check(implementation, specimen, version))
    verdict = _conclude(implementation, tallies)
    return replace(verdict, version=version, specimen=specimen if works else None)


def _vouched_for(tallies: Sequence[Tally]) -> set[str]:
    return {operation for tally in tallies if tally.passed for operation in tally.operations}


def _conclude(implementation: Implementation, tallies: Sequence[Tally]) -> Conformance:
    checks = tuple(check for tally in tallies for check in tally.checks(implementation))
    failed = [check for check in checks if check.is_fatal]
    lacking = {check.name for check in checks if check.verdict == "fail"}
    passed = distinct(check.name for check in checks if check.verdict == "pass" and check.name not in lacking)
    failure = f"failed {failed[0].name}: {failed[0].brief}" if failed else None
    if failure and (others := sorted({check.name for check in failed} - {failed[0].name})):
        failure += f". It also failed {', '.join(others)}"
    if not failed and "round-trip" not in passed:
        failure = "its round trip could not be run"
    vouched = _vouched_for(tallies)
    operations = implementation.operations
    by_operation: dict[str, Evidence] = {op: "full" if op in vouched else "partial" for op in operations}
    if failure:
        by_operation = dict.fromkeys(operations, "none")
    detail = failure or f"passed {', '.join(passed)}"
    if unproven := [operation for operation, evidence in by_operation.items() if evidence == "partial"]:
        detail += f"; no independent answer vouches for {', '.join(unproven)}"
    notices = [text for tally in tallies for text in tally.notices]
    unchecked = tuple(op for op in operations if any(op in tally.unchecked for tally in tallies))
    for name in (name for name in TOLERATED if name in lacking):
        detail += f"; it failed {name}"
        marked = f", and those of {listed(unchecked)} are marked as doing less work" if unchecked else ""
        notices.append(f"{implementation} fails {name}: {_LAXITY[name]}. Its timings stand{marked}.")
    summary = Check(
        name="conformance",
        verdict="fail" if failure else "pass",
        passed=sum(check.passed for check in checks),
        total=sum(check.total for check in checks if check.verdict != "skip"),
        detail=detail,
        **implementation.columns,
    )
    return Conformance(
        checks, summary, by_operation, failure, tuple(map(Notice, notices)), unchecked=unchecked
    )
