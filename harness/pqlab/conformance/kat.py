"""Holds a build to the SHA-256 of its algorithm's KAT file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pqlab.config import algorithms
from pqlab.conformance import replay
from pqlab.conformance.candidate import OWN_RANDOMNESS, Candidate
from pqlab.conformance.replay import Replayed, Replayer
from pqlab.conformance.tally import Tally, mismatch
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

# The specifications say which random bytes go where, but not in how many calls a library fetches them.
# These are the calls that made the known digests.
_KNOWN_DRAWS: dict[str, Sequence[Mapping[str, Sequence[int]] | None]] = {
    "ML-KEM": [{"keygen": [64], "encaps": [32]}],
    "Kyber": [{"keygen": [32, 32], "encaps": [32]}, {"keygen": [64], "encaps": [32]}],
    "ML-DSA": [{"keygen": [32], "sign": [32]}],
}
_RECORDS = {"Classic-McEliece": 10}
_USUAL_RECORDS = 100


@dataclass(frozen=True)
class Outcome:
    tally: Tally
    first: Replayed
    version: Version | None  # the known version of its algorithm that the build is, if any


@dataclass(frozen=True)
class _Attempt:
    replayer: Replayer
    first: Replayed
    version: Version | None


def check(candidate: Candidate, *, every_record: bool) -> Outcome:
    """Only a known version's digest vouches for a build. Its source's own digest can only fail it."""
    own = candidate.build.kat_digests.get(candidate.algorithm) or {}
    tally = Tally("kat", cases="every record" if every_record else "the first record")
    attempt = _identify(candidate)
    if version := attempt.version:
        _hold(candidate, tally, attempt, version.digests, every_record=every_record)
        if not tally.failures and not own.items() <= version.digests.items():
            _hold(candidate, tally, _attempt(candidate, None), own, every_record=every_record)
        tally.about += f": it is {version}"
        tally.operations.update(algorithms.OPERATIONS[candidate.kind])  # The round trip opens this record.
        if not version.is_like(published := versions.published(candidate.algorithm)):
            tally.notices.append(
                f"{candidate}, {candidate.algorithm} is not the usual version. It matches {version},"
                f" so its figures are not compared with those of {published}."
            )
    elif versions.published(candidate.algorithm):
        _refuse(candidate, tally, attempt.first, own)
    elif own:
        _hold(candidate, tally, attempt, own, every_record=every_record)
        tally.about += ", as its own source gives it"
    else:
        tally.skipped["no digest is published for it"] += 1
    return Outcome(tally, attempt.first, version)


def replayer(candidate: Candidate) -> Replayer:
    """For a user's file. A source with digests of its own made its files with its own draws."""
    has_digests = candidate.build.kat_digests.get(candidate.algorithm)
    ways = _KNOWN_DRAWS.get(candidate.family or "", [])
    return Replayer(candidate, ways[0] if len(ways) == 1 and not has_digests else None)


def is_unreplayable(candidate: Candidate, record: Replayed) -> bool:
    """Whether a difference from a known answer may come from randomness that we did not supply."""
    if record.second.status != "ok":
        return False
    if not record.keygen.draws or record.keygen.from_system or record.second.from_system:
        return True
    if record.second.draws or candidate.family != "Dilithium":
        return not record.second.draws
    # Dilithium has known answers for deterministic signing too, so there it is right to draw nothing.
    again = candidate.ask("sign", secret_key=record.keygen.outputs["secret_key"], message=record.seed.message)
    return again.outputs != record.second.outputs


def _identify(candidate: Candidate) -> _Attempt:
    """The attempt that matches a known version, or else the first."""
    attempts = []
    for draws in _KNOWN_DRAWS.get(candidate.family or "", [None]):
        attempts.append(_attempt(candidate, draws))
        if attempts[-1].version:
            return attempts[-1]
    return attempts[0]


def _attempt(candidate: Candidate, draws: Mapping[str, Sequence[int]] | None) -> _Attempt:
    again = Replayer(candidate, draws)
    [first] = again.replay(list(replay.standard_seeds(candidate, 1)))
    version = versions.identify(_digests(candidate, [first]))
    return _Attempt(again, first, version if version and version.algorithm == candidate.algorithm else None)


def _refuse(candidate: Candidate, tally: Tally, first: Replayed, own: Mapping[str, str]) -> None:
    """The name is known, and the first record is that of none of its versions."""
    if first.second.status == "ok" and candidate.family in _KNOWN_DRAWS:
        theirs = _attempt(candidate, None).first  # with its own draws, as its maker's digest was made
        first = theirs if theirs.second.status == "ok" else first
    if first.second.status != "ok":
        tally.judge("count 0", first.second, mismatch(first.second, {}))
        return
    found = _digests(candidate, [first])
    is_as_its_maker_says = own.get("single") in found and first.keygen.draws and first.second.draws
    if not is_as_its_maker_says and is_unreplayable(candidate, first):
        tally.skipped[OWN_RANDOMNESS] += 1
        return
    other = versions.identify(found)
    fault = f"the digest is {found[0][:16]}, and matches no known version of {candidate.algorithm}"
    if other:
        fault += f": it is {other}"
    elif own:
        fault += ". Its source's own digest proves nothing, so give a changed algorithm a name of its own"
    tally.count("the first record of the KAT file", fault)


def _hold(
    candidate: Candidate, tally: Tally, attempt: _Attempt, expected: Mapping[str, str], *, every_record: bool
) -> None:
    records, tally.passed = [attempt.first], 0
    if "single" in expected:
        _compare(candidate, tally, records, expected["single"])
    if every_record and "all" in expected and not (tally.failures or tally.skipped):
        count = _RECORDS.get(candidate.family or "", _USUAL_RECORDS)
        records += attempt.replayer.replay(list(replay.standard_seeds(candidate, count))[1:])
        _compare(candidate, tally, records, expected["all"])
    tally.passed = 0 if tally.failures or tally.skipped else len(records) if tally.passed else 0
    tally.about = f"the digest of {_span(records)}"


def _compare(candidate: Candidate, tally: Tally, records: Sequence[Replayed], expected: str) -> None:
    found = _digests(candidate, records)
    if broken := next((record for record in records if record.second.status != "ok"), None):
        tally.judge(f"count {broken.seed.count}", broken.second, mismatch(broken.second, {}))
    elif expected in found:
        tally.passed += 1
    elif not tally.passed and not versions.identify(found) and is_unreplayable(candidate, records[0]):
        tally.skipped[OWN_RANDOMNESS] += 1
    else:
        version = versions.identify(found)
        fault = (
            f"the digest is {found[0][:16]}, not {expected[:16]}, and matches {version or 'no known version'}"
        )
        tally.count(f"{_span(records)} of the KAT file", fault)


def _digests(candidate: Candidate, records: Sequence[Replayed]) -> list[str]:
    if any(record.second.status != "ok" for record in records):
        return []
    texts = ("\n".join(record.text(layout) for record in records) for layout in replay.layouts(candidate))
    return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


def _span(records: Sequence[Replayed]) -> str:
    return "the first record" if len(records) == 1 else f"all {len(records)} records"
