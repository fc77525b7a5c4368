"""ML-KEM's input checks (FIPS 203, sections 7.2 and 7.3), which a library may leave to its caller."""

import itertools
from collections.abc import Mapping

from pqlab.builds.driver import Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import exchange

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
    encaps, decaps = {}, {}
    for index, value in itertools.product((0, last), (_MODULUS, 4095)):
        inputs = {"public_key": _with_coefficient(public, index, value)}
        encaps[f"a public key whose coefficient {index} is {value}"] = Case("encaps", inputs)
    for at in (0, _SEED_BYTES - 1):
        inputs = {"secret_key": exchange.flipped(secret, hash_start + at), "ciphertext": fields["ciphertext"]}
        decaps[f"a secret key whose hash is altered in byte {at}"] = Case("decaps", inputs)
    return {"encaps": encaps, "decaps": decaps}


def absent(implementation: Implementation) -> set[str]:
    """The operations that take every bad key. One that refuses only some has a check, and a faulty one."""
    made, specimen = exchange.fresh(implementation, "kem", "key checks")
    return {
        operation
        for operation, cases in (bad_keys(specimen.fields) if made.status == "ok" else {}).items()
        if all(answer.status == "ok" for answer in implementation.ask_all(list(cases.values())))
    }


def _with_coefficient(key: bytes, index: int, value: int) -> bytes:
    packed = int.from_bytes(key, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return packed.to_bytes(len(key), "little")
