"""What can be checked of a library whose randomness we cannot supply: an exchange with a witness."""

import contextlib

from pqlab.builds.implementations import Implementation
from pqlab.conformance import exchange, witnesses
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally, difference, mismatch, resembles
from pqlab.model.errors import PqlabError
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

_QUICK_ROUNDS = 8
# Their decapsulation makes the whole ciphertext again, so a secret that agrees proves every byte of it.
_REENCRYPTING = ("ML-KEM", "Kyber", "FrodoKEM", "HQC")


def check(implementation: Implementation, specimen: Specimen) -> tuple[Tally, Version | None]:
    """The build is of the version whose witness it agrees with. If it agrees with none, it fails."""
    tallies = []
    with contextlib.closing(witnesses.each(implementation.algorithm)) as found:
        for witness, version in found:
            tallies.append(_exchange(implementation, specimen, witness, version))
            if not tallies[-1].failures:
                return tallies[-1], version
    if len(tallies) == len(versions.names(implementation.algorithm)):
        return min(tallies, key=lambda tally: len(tally.failures)), None
    tally = Tally("reference")
    tally.skipped[
        "the pinned libraries with the known versions of this algorithm could not all be built"
    ] += 1
    return tally, None


def _exchange(tested: Implementation, specimen: Specimen, witness: Implementation, version: Version) -> Tally:
    tally = Tally("reference", f"both ways with the pinned {witness}, which is {version}")
    rounds, alike = _QUICK_ROUNDS if tested.is_quick else 1, 0
    for number in range(rounds):
        random = exchange.arbitrary(f"reference {number}")
        ours, theirs = (party.ask("keygen", random=random) for party in (tested, witness))
        if ours.status != "ok":
            tally.judge_refusal("keygen", ours)
            continue
        if theirs.status != "ok":
            raise PqlabError(f"the pinned {witness} made no key: {mismatch(theirs, {})}.")
        alike += ours.outputs == theirs.outputs
        found, expected = ours.outputs["public_key"], theirs.outputs["public_key"]
        if resembles(found, expected):  # Then it did take the randomness as it came.
            tally.count(f"keygen, beside {witness}", difference("the public key", found, expected))
        exchange.exchange(tally, tested.kind, tested, ours.outputs, witness)
        exchange.exchange(tally, tested.kind, witness, theirs.outputs, tested)
    if alike == rounds:
        tally.operations.add("keygen")
    # Such as a key of another length, which says that the two are not one algorithm.
    tally.failures += [f"with {witness}: {reason}" for reason in tally.skipped]
    tally.skipped.clear()
    if tested.kind == "kem":
        _, again = exchange.seal(tested, "kem", specimen.fields, "another secret")
        is_same = again.fields == specimen.fields
        tally.count("encaps", "it made the same secret again" if is_same else None)
        tally.operations.update(["encaps", "decaps"] if tested.family in _REENCRYPTING else ["decaps"])
    else:
        tally.operations.add("verify")
    return tally
