"""What can be checked of a library whose randomness we cannot supply: an exchange with a witness."""

import contextlib

from pqlab.conformance import exchange, witnesses
from pqlab.conformance.candidate import Candidate
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally, difference, mismatch, resembles
from pqlab.conformance.witnesses import Witness
from pqlab.model.errors import PqlabError
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

_QUICK_ROUNDS = 8
# Their decapsulation makes the whole ciphertext again, so a secret that agrees proves every byte of it.
_REENCRYPTING = ("ML-KEM", "Kyber", "FrodoKEM", "HQC")


def check(candidate: Candidate, specimen: Specimen) -> tuple[Tally, Version | None]:
    """The build is of the version whose witness it agrees with. If it agrees with none, it fails."""
    tallies = []
    with contextlib.closing(witnesses.each(candidate.algorithm)) as found:
        for witness in found:
            tallies.append(_exchange(candidate, specimen, witness))
            if not tallies[-1].failures:
                return tallies[-1], witness.version
    if len(tallies) == len(versions.names(candidate.algorithm)):
        return min(tallies, key=lambda tally: len(tally.failures)), None
    tally = Tally("reference")
    tally.skipped["no pinned library could be built that has each known version of it"] += 1
    return tally, None


def _exchange(candidate: Candidate, specimen: Specimen, witness: Witness) -> Tally:
    tally = Tally("reference", f"both ways with the pinned {witness.candidate}, which is {witness.version}")
    rounds, alike = _QUICK_ROUNDS if candidate.is_quick else 1, 0
    for number in range(rounds):
        random = exchange.arbitrary(f"reference {number}")
        ours, theirs = (party.ask("keygen", random=random) for party in (candidate, witness.candidate))
        if ours.status != "ok":
            tally.judge("keygen", ours, mismatch(ours, {}))
            continue
        if theirs.status != "ok":
            raise PqlabError(f"the pinned {witness.candidate} made no key: {mismatch(theirs, {})}.")
        alike += ours.outputs == theirs.outputs
        found, expected = ours.outputs["public_key"], theirs.outputs["public_key"]
        if resembles(found, expected):  # Then it did take the randomness as it came.
            tally.count(f"keygen, beside {witness.candidate}", difference("the public key", found, expected))
        exchange.exchange(tally, candidate.kind, candidate, ours.outputs, witness.candidate)
        exchange.exchange(tally, candidate.kind, witness.candidate, theirs.outputs, candidate)
    if alike == rounds:
        tally.operations.add("keygen")
    # Such as a key of another length, which says that the two are not one algorithm.
    tally.failures += [f"with {witness.candidate}: {reason}" for reason in tally.skipped]
    tally.skipped.clear()
    if candidate.kind == "kem":
        _, again = exchange.seal(candidate, "kem", specimen.fields, "another secret")
        is_same = again.fields == specimen.fields
        tally.count("encaps", "it made the same secret again" if is_same else None)
        tally.operations.update(["encaps", "decaps"] if candidate.family in _REENCRYPTING else ["decaps"])
    else:
        tally.operations.add("verify")
    return tally
