"""ML-KEM's checks of a key (FIPS 203, sections 7.2 and 7.3).

A library that takes a bad key fails this check. It still computes the right answers, so it is timed.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping

from pqlab.builds.driver import Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import exchange
from pqlab.conformance.tally import Tally
from pqlab.vectors.standards import KEM_BYTES

_MODULUS = 3329
_SEED_BYTES = 32


def check(implementation: Implementation, fields: Mapping[str, bytes], tally: Tally) -> None:
    """`fields` has a key pair and a ciphertext. A crash on a bad key is a failure like any other."""
    trials = dict(_bad_keys(implementation.algorithm, fields))
    for (what, case), answer in zip(
        trials.items(), implementation.ask_all(list(trials.values())), strict=True
    ):
        if answer.status == "ok":
            tally.took_bad_key(case.operation, case.operation, what)
        elif answer.status == "rejected":
            tally.bad_keys_refused += 1
        else:
            tally.judge_refusal(f"{case.operation} of {what}", answer)


def flaw(algorithm: str, case: Case) -> str | None:
    """Why FIPS 203 says to refuse the case's key, if it does."""
    key = case.inputs.get("public_key" if case.operation == "encaps" else "secret_key")
    if algorithm not in KEM_BYTES or not isinstance(key, bytes):
        return None
    public_bytes, secret_bytes, _ = KEM_BYTES[algorithm]
    if len(key) != (public_bytes if case.operation == "encaps" else secret_bytes):
        return "a key of the wrong length"
    if case.operation == "decaps":
        public, digest = (
            key[-public_bytes - 2 * _SEED_BYTES : -2 * _SEED_BYTES],
            key[-2 * _SEED_BYTES : -_SEED_BYTES],
        )
        return None if hashlib.sha3_256(public).digest() == digest else "a secret key with the wrong hash"
    pairs = (int.from_bytes(key[at : at + 3], "little") for at in range(0, public_bytes - _SEED_BYTES, 3))
    is_reduced = all(max(pair & 0xFFF, pair >> 12) < _MODULUS for pair in pairs)
    return None if is_reduced else "a public key with a coefficient out of range"


def _bad_keys(algorithm: str, fields: Mapping[str, bytes]) -> Iterator[tuple[str, Case]]:
    """A key in another encoding, such as a seed, has no coefficients or hash to spoil."""
    public, secret = fields["public_key"], fields["secret_key"]
    public_bytes, secret_bytes, _ = KEM_BYTES[algorithm]
    if len(public) == public_bytes:
        last = (len(public) - _SEED_BYTES) * 8 // 12 - 1
        for index, value in itertools.product((0, last), (_MODULUS, 4095)):
            inputs = {"public_key": _with_coefficient(public, index, value)}
            yield f"a public key whose coefficient {index} is {value}", Case("encaps", inputs)
    if len(secret) == secret_bytes:
        for at in (0, _SEED_BYTES - 1):
            altered = exchange.flipped(secret, len(secret) - 2 * _SEED_BYTES + at)
            inputs = {"secret_key": altered, "ciphertext": fields["ciphertext"]}
            yield f"a secret key whose hash is altered in byte {at}", Case("decaps", inputs)


def _with_coefficient(key: bytes, index: int, value: int) -> bytes:
    packed = int.from_bytes(key, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return packed.to_bytes(len(key), "little")
