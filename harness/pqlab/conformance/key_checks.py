"""ML-KEM's input checks (FIPS 203, sections 7.2 and 7.3), which a library may leave to its caller."""

from collections.abc import Mapping

from pqlab.conformance import exchange
from pqlab.conformance.candidate import Candidate
from pqlab.vectors.case import Case

_MODULUS = 3329
_SEED_BYTES = 32
LEFT_TO_CALLER = {
    "encaps": "the library makes no modulus check (FIPS 203, 7.2), and takes out-of-range keys",
    "decaps": "the library makes no hash check (FIPS 203, 7.3), and takes inconsistent keys",
}


def bad_keys(fields: Mapping[str, bytes]) -> dict[str, dict[str, Case]]:
    """By operation and description. `fields` has a key pair and a ciphertext."""
    public, secret = fields["public_key"], fields["secret_key"]
    last = (len(public) - _SEED_BYTES) * 8 // 12 - 1
    hash_start = len(secret) - 2 * _SEED_BYTES
    return {
        "encaps": {
            f"a public key whose coefficient {index} is {value}": Case(
                "encaps", {"public_key": _with_coefficient(public, index, value)}
            )
            for index in (0, last)
            for value in (_MODULUS, 4095)
        },
        "decaps": {
            f"a secret key whose hash is altered in byte {at}": Case(
                "decaps",
                {"secret_key": exchange.flipped(secret, hash_start + at), "ciphertext": fields["ciphertext"]},
            )
            for at in (0, _SEED_BYTES - 1)
        },
    }


def absent(candidate: Candidate) -> set[str]:
    """The operations that take every bad key. One that refuses only some has a check, and a faulty one."""
    made, specimen = exchange.fresh(candidate, "kem", "key checks")
    return {
        operation
        for operation, cases in (bad_keys(specimen.fields) if made.status == "ok" else {}).items()
        if all(answer.status == "ok" for answer in candidate.ask_all(list(cases.values())))
    }


def _with_coefficient(key: bytes, index: int, value: int) -> bytes:
    packed = int.from_bytes(key, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return packed.to_bytes(len(key), "little")
