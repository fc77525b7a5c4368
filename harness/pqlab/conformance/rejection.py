"""Inputs that are not valid must get what the standard says: a refusal, or implicit rejection's secret."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from pqlab.builds.driver import Answer, Case
from pqlab.builds.implementations import Implementation
from pqlab.config import algorithms
from pqlab.conformance import exchange, key_checks
from pqlab.conformance.exchange import Specimen, flipped
from pqlab.conformance.tally import Tally, difference
from pqlab.vectors.versions import Version

_PLACES = 16  # at which a signature or ciphertext is altered, from its first byte to its last
_ALWAYS_IMPLICIT = ("ML-KEM", "Kyber", "BIKE", "FrodoKEM", "Classic-McEliece")
# A signature ends with ω hint positions and k running counts (FIPS 204, table 1 and algorithm 20).
_HINT_SHAPES = {
    name: shape
    for family in ("ML-DSA", "Dilithium")
    for name, shape in zip(algorithms.FAMILIES[family], ((80, 4), (55, 6), (75, 8)), strict=True)
}
_LONGEST_CONTEXT = 255
_PAST_THE_CHALLENGE = 64  # bytes into a signature of any of their parameter sets


@dataclass(frozen=True)
class _Trial:
    what: str
    case: Case
    may_answer: bool = False  # with another secret; else it must be refused
    is_of_a_key: bool = False


def check(implementation: Implementation, specimen: Specimen, version: Version | None) -> Tally:
    tally = Tally("rejection", "altered, misshapen and out-of-range inputs")
    trials = [*_alterations(specimen), *_wrong_lengths(implementation, specimen)]
    if implementation.algorithm in _HINT_SHAPES:
        trials += _malformed_hints(specimen, *_HINT_SHAPES[implementation.algorithm])
    if "context" in implementation.features:
        trials += _contexts(implementation, specimen, tally)
    if implementation.family == "ML-KEM":
        key_checks.check(implementation, specimen.fields, tally)
    answers = implementation.ask_all([trial.case for trial in trials])
    for trial, answer in zip(trials, answers, strict=True):
        where = f"{trial.case.operation} of {trial.what}"
        if answer.status == "ok" and trial.is_of_a_key and implementation.family == "ML-KEM":
            tally.took_bad_key(trial.case.operation, trial.case.operation, trial.what)
            continue
        if trial.may_answer:
            fault = _decapsulation_fault(implementation, specimen, version, trial.case, answer)
        else:
            fault = "it was accepted" if answer.status == "ok" else None
        tally.judge(where, answer, fault)
    return tally


def _alterations(specimen: Specimen) -> Iterator[_Trial]:
    places = {
        "kem": {"ciphertext": _PLACES},
        "signature": {"signature": _PLACES, "message": 3},
        "aead": {"ciphertext": _PLACES, "context": 2, "nonce": 2},
    }[specimen.kind]
    for name, count in places.items():
        value = specimen.fields[name]
        for at in sorted({step * (len(value) - 1) // (count - 1) for step in range(count)} if value else ()):
            case = specimen.opening(**{name: flipped(value, at)})
            yield _Trial(f"a {name} altered in byte {at}", case, may_answer=specimen.kind == "kem")
    if specimen.kind == "signature":
        key, signature = specimen.fields["public_key"], specimen.fields["signature"]
        yield _Trial("an altered public key", specimen.opening(public_key=flipped(key, len(key) // 2)))
        yield _Trial("a longer message", specimen.opening(message=specimen.fields["message"] + b"\0"))
        yield _Trial("a signature of zeros", specimen.opening(signature=bytes(len(signature))))


def _wrong_lengths(implementation: Implementation, specimen: Specimen) -> Iterator[_Trial]:
    def misshapen(name: str) -> dict[str, bytes]:
        value, words = specimen.fields[name], name.replace("_", " ")
        return {
            f"a {words} cut short": value.rstrip(b"\0")[:-1],  # Falcon may leave out its padding.
            f"a {words} with a byte more": value + b"\x01",
            f"a {words} of one byte": value[:1],  # Empty, it would be a null pointer, which C may forbid.
        }

    names = {"kem": ["ciphertext", "secret_key"], "signature": ["signature", "public_key"]}
    for name in names.get(specimen.kind, ["ciphertext"]):
        # A classical key is a number or DER, whose encoding its standard leaves open.
        if not (name.endswith("key") and implementation.algorithm in algorithms.CLASSICAL):
            for what, value in misshapen(name).items():
                yield _Trial(what, specimen.opening(**{name: value}), is_of_a_key=name.endswith("key"))
    if specimen.kind == "kem":
        for what, value in misshapen("public_key").items():
            yield _Trial(what, Case("encaps", {"public_key": value}), is_of_a_key=True)


def _malformed_hints(specimen: Specimen, most: int, rows: int) -> Iterator[_Trial]:
    """The same hints, written in ways that algorithm 21 of FIPS 204 refuses, so that none is a forgery."""
    signature = specimen.fields["signature"]
    body, positions, counts = signature[: -most - rows], signature[-most - rows : -rows], signature[-rows:]
    if len(counts) != rows or len(positions) != most:
        return
    forms = {"a hint count out of range": positions + counts[:-1] + b"\xff"}
    if counts[0] >= 2:
        forms["its hints out of order"] = positions[1::-1] + positions[2:] + counts
    if counts[0] >= 1 and max(counts) < most:
        forms["a hint twice"] = positions[:1] + positions[:-1] + bytes(count + 1 for count in counts)
        forms["padding after its hints"] = positions[:-1] + b"\x01" + counts
    # Zeros there encode the largest z. Unlike the signatures of signature-check, this one fits no key.
    long_z = signature[:_PAST_THE_CHALLENGE] + bytes(16) + signature[_PAST_THE_CHALLENGE + 16 :]
    yield _Trial("a signature whose z is altered to be out of range", specimen.opening(signature=long_z))
    for what, hints in forms.items():
        yield _Trial(f"a signature with {what}", specimen.opening(signature=body + hints))


def _contexts(implementation: Implementation, specimen: Specimen, tally: Tally) -> Iterator[_Trial]:
    too_long = bytes(_LONGEST_CONTEXT + 1)  # Its length, cut to a byte, is that of no context.
    yield _Trial("a context that was not signed", specimen.opening(context=b"\0"))
    yield _Trial("a context of 256 bytes", specimen.opening(context=too_long))
    signing = {name: specimen.fields[name] for name in ("secret_key", "message")}
    yield _Trial("a context of 256 bytes", Case("sign", {**signing, "context": too_long}))
    if implementation.is_quick:
        context = exchange.arbitrary("context", _LONGEST_CONTEXT)
        made, signed = exchange.seal(implementation, "signature", specimen.fields, "context", context)
        if exchange.take_back(tally, "a context of 255 bytes", implementation, made, signed):
            yield _Trial("a signature without its context", signed.opening(context=b""))
            yield _Trial("an altered context", signed.opening(context=flipped(context, len(context) - 1)))


def _decapsulation_fault(
    implementation: Implementation, specimen: Specimen, version: Version | None, case: Case, answer: Answer
) -> str | None:
    if answer.status != "ok":
        is_wrong = implementation.family in _ALWAYS_IMPLICIT
        return "it returned an error, where rejection must be implicit" if is_wrong else None
    secret = answer.outputs.get("shared_secret", b"")
    if secret == specimen.fields["shared_secret"]:
        return "it gave the secret of the unaltered ciphertext"
    if implementation.family != "ML-KEM" and not (implementation.family == "Kyber" and version):
        return None
    # J(z‖c) of FIPS 203, algorithm 18, and of its draft. Round 3's Kyber hashes the ciphertext first.
    ciphertext = case.inputs["ciphertext"]
    assert isinstance(ciphertext, bytes)
    if version and version.version == "round 3":
        ciphertext = hashlib.sha3_256(ciphertext).digest()
    expected = hashlib.shake_256(specimen.fields["secret_key"][-32:] + ciphertext).digest(32)
    return difference("implicit rejection's secret", secret, expected)
