"""Holds a build to the SHA-256 of its algorithm's KAT file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pqlab.builds.implementations import Implementation
from pqlab.config import algorithms
from pqlab.conformance import replay
from pqlab.conformance.replay import Replayed, Replayer
from pqlab.conformance.tally import OWN_RANDOMNESS, Tally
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
class KatAttempt:
    """The first record, made in one way."""

    replayer: Replayer
    first: Replayed
    version: Version | None  # the known version of its algorithm that has this record, if any


def check(implementation: Implementation, *, every_record: bool) -> tuple[Tally, KatAttempt]:
    """Only a known version's digest vouches for a build. Its source's own digest can only fail it."""
    own = implementation.build.kat_digests.get(implementation.algorithm) or {}
    tally = Tally("kat", cases="every record" if every_record else "the first record")
    attempt = _identify(implementation)
    if version := attempt.version:
        _hold(implementation, tally, attempt, version.digests, every_record=every_record)
        if not tally.failures and not own.items() <= version.digests.items():
            _hold(implementation, tally, _attempt(implementation, None), own, every_record=every_record)
        tally.about += f": it is {version}"
        # The round trip opens this record, so it vouches for every operation.
        tally.operations.update(algorithms.OPERATIONS[implementation.kind])
        if not version.is_like(published := versions.published(implementation.algorithm)):
            tally.notices.append(
                f"{implementation}, {implementation.algorithm} is not the usual version. It matches"
                f" {version}, so its figures are not compared with those of {published}."
            )
    elif versions.published(implementation.algorithm):
        _refuse(implementation, tally, attempt.first, own)
    elif own:
        _hold(implementation, tally, attempt, own, every_record=every_record)
        tally.about += ", as its own source gives it"
    else:
        tally.skipped["no digest is published for it"] += 1
    return tally, attempt


def replayer(implementation: Implementation) -> Replayer:
    """For a user's file. A source with digests of its own made its files with its own draws."""
    has_digests = implementation.build.kat_digests.get(implementation.algorithm)
    ways = _KNOWN_DRAWS.get(implementation.family or "", [])
    return Replayer(implementation, ways[0] if len(ways) == 1 and not has_digests else None)


def is_unreplayable(implementation: Implementation, record: Replayed) -> bool:
    """Whether a difference from a known answer may come from randomness that we did not supply."""
    if record.second.status != "ok":
        return False
    if not record.keygen.draws or record.keygen.from_system or record.second.from_system:
        return True
    if record.second.draws or implementation.family != "Dilithium":
        return not record.second.draws
    # Dilithium has known answers for deterministic signing too, so there it is right to draw nothing.
    key = record.keygen.outputs["secret_key"]
    again = implementation.ask("sign", secret_key=key, message=record.seed.message)
    return again.outputs != record.second.outputs


def _identify(implementation: Implementation) -> KatAttempt:
    """The attempt that matches a known version, or else the first."""
    attempts = []
    for draws in _KNOWN_DRAWS.get(implementation.family or "", [None]):
        attempts.append(_attempt(implementation, draws))
        if attempts[-1].version:
            return attempts[-1]
    return attempts[0]


def _attempt(implementation: Implementation, draws: Mapping[str, Sequence[int]] | None) -> KatAttempt:
    again = Replayer(implementation, draws)
    [first] = again.replay(list(replay.standard_seeds(implementation, 1)))
    version = versions.identify(_digests(implementation, [first]))
    is_its_own = version is not None and version.algorithm == implementation.algorithm
    return KatAttempt(again, first, version if is_its_own else None)


def _refuse(implementation: Implementation, tally: Tally, first: Replayed, own: Mapping[str, str]) -> None:
    """The name is known, and the first record is that of none of its versions."""
    if first.second.status == "ok" and implementation.family in _KNOWN_DRAWS:
        theirs = _attempt(implementation, None).first  # with its own draws, as its maker's digest was made
        first = theirs if theirs.second.status == "ok" else first
    if first.second.status != "ok":
        tally.judge_refusal("count 0", first.second)
        return
    found = _digests(implementation, [first])
    is_as_its_maker_says = own.get("single") in found and first.keygen.draws and first.second.draws
    if not is_as_its_maker_says and is_unreplayable(implementation, first):
        tally.skipped[OWN_RANDOMNESS] += 1
        return
    other = versions.identify(found)
    fault = f"the digest is {found[0][:16]}, and matches no known version of {implementation.algorithm}"
    if other:
        fault += f": it is {other}"
    elif own:
        fault += (
            ". A digest that comes with the source proves nothing."
            " If you changed the algorithm on purpose, give it a name of its own"
        )
    tally.count("the first record of the KAT file", fault)


def _hold(
    implementation: Implementation,
    tally: Tally,
    attempt: KatAttempt,
    expected: Mapping[str, str],
    *,
    every_record: bool,
) -> None:
    records, tally.passed = [attempt.first], 0
    if "single" in expected:
        _compare(implementation, tally, records, expected["single"])
    if every_record and "all" in expected and not (tally.failures or tally.skipped):
        count = _RECORDS.get(implementation.family or "", _USUAL_RECORDS)
        records += attempt.replayer.replay(list(replay.standard_seeds(implementation, count))[1:])
        _compare(implementation, tally, records, expected["all"])
    is_passed = tally.passed and not (tally.failures or tally.skipped)
    tally.passed = len(records) if is_passed else 0
    tally.about = f"the digest of {_span(records)}"


def _compare(
    implementation: Implementation, tally: Tally, records: Sequence[Replayed], expected: str
) -> None:
    found = _digests(implementation, records)
    if broken := next((record for record in records if record.second.status != "ok"), None):
        tally.judge_refusal(f"count {broken.seed.count}", broken.second)
    elif expected in found:
        tally.passed += 1
    elif not tally.passed and not versions.identify(found) and is_unreplayable(implementation, records[0]):
        tally.skipped[OWN_RANDOMNESS] += 1
    else:
        version = versions.identify(found) or "no known version"
        fault = f"the digest is {found[0][:16]}, not {expected[:16]}, and matches {version}"
        tally.count(f"{_span(records)} of the KAT file", fault)


def _digests(implementation: Implementation, records: Sequence[Replayed]) -> list[str]:
    if any(record.second.status != "ok" for record in records):
        return []
    layouts = replay.layouts(implementation)
    texts = ("\n".join(record.text(layout) for record in records) for layout in layouts)
    return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


def _span(records: Sequence[Replayed]) -> str:
    return "the first record" if len(records) == 1 else f"all {len(records)} records"
