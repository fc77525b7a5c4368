"""The header of a library that comes without one, from what its algorithm's standard says."""

from collections.abc import Mapping

from pqlab.config.algorithms import FAMILIES
from pqlab.config.library import LibraryAlgorithm

# The public key, the secret key, and the ciphertext or the longest signature.
_KEM_LENGTHS = ((800, 1632, 768), (1184, 2400, 1088), (1568, 3168, 1568))  # FIPS 203, table 3
_ML_DSA_LENGTHS = ((1312, 2560, 2420), (1952, 4032, 3309), (2592, 4896, 4627))  # FIPS 204, table 2
_HASH_BASED_LENGTHS = 2 * (  # FIPS 205, table 2: the same with SHA-2 and with SHAKE
    *((32, 64, 7856), (32, 64, 17088)),
    *((48, 96, 16224), (48, 96, 35664)),
    *((64, 128, 29792), (64, 128, 49856)),
)
# An unpadded signature gets the room that liboqs gives it, which is the most that any library asks for.
_FALCON_LENGTHS = ((897, 1281, 752), (1793, 2305, 1462), (897, 1281, 666), (1793, 2305, 1280))
# Not Dilithium, HQC or BIKE, whose lengths differ between the versions of one name.
LENGTHS: Mapping[str, tuple[int, int, int]] = {
    name: lengths
    for family, table in (
        ("ML-KEM", _KEM_LENGTHS),
        ("Kyber", _KEM_LENGTHS),
        ("ML-DSA", _ML_DSA_LENGTHS),
        ("SLH-DSA", _HASH_BASED_LENGTHS),
        ("SPHINCS+", _HASH_BASED_LENGTHS),
        ("Falcon", _FALCON_LENGTHS),
    )
    for name, lengths in zip(FAMILIES[family], table, strict=True)
}
_SECRET_BYTES = 32

_IN, _OUT = "const uint8_t*", "uint8_t*"
_KEYPAIR = f"{_OUT}, {_OUT}"
# For each style, the three functions of the NIST API with their parameters.
STYLES: Mapping[str, Mapping[str, str]] = {
    "kem": {
        "crypto_kem_keypair": _KEYPAIR,
        "crypto_kem_enc": f"{_OUT}, {_OUT}, {_IN}",
        "crypto_kem_dec": f"{_OUT}, {_IN}, {_IN}",
    },
    "detached-context": {
        "crypto_sign_keypair": _KEYPAIR,
        "crypto_sign_signature_ctx": f"{_OUT}, size_t*, {_IN}, size_t, {_IN}, size_t, {_IN}",
        "crypto_sign_verify_ctx": f"{_IN}, size_t, {_IN}, size_t, {_IN}, size_t, {_IN}",
    },
    "detached": {
        "crypto_sign_keypair": _KEYPAIR,
        "crypto_sign_signature": f"{_OUT}, size_t*, {_IN}, size_t, {_IN}",
        "crypto_sign_verify": f"{_IN}, size_t, {_IN}, size_t, {_IN}",
    },
    "attached": {
        "crypto_sign_keypair": _KEYPAIR,
        "crypto_sign": f"{_OUT}, size_t*, {_IN}, size_t, {_IN}",
        "crypto_sign_open": f"{_OUT}, size_t*, {_IN}, size_t, {_IN}",
    },
}


def functions(algorithm: LibraryAlgorithm) -> list[str]:
    """The library's own names for its three functions."""
    return list(algorithm.functions or (algorithm.prefix + name for name in STYLES[algorithm.style]))


def header(algorithm: LibraryAlgorithm) -> str:
    public_key, secret_key, output = LENGTHS[algorithm.name]
    macros = {"PUBLICKEYBYTES": public_key, "SECRETKEYBYTES": secret_key, "BYTES": output}
    if algorithm.style == "kem":
        macros |= {"CIPHERTEXTBYTES": output, "BYTES": _SECRET_BYTES}
    lines = [f"#define {algorithm.prefix}CRYPTO_{name} {value}" for name, value in macros.items()]
    usual = STYLES[algorithm.style].items()
    for (name, parameters), own in zip(usual, functions(algorithm), strict=True):
        lines.append(f'int {algorithm.prefix}{name}({parameters}) __asm__("{own}");')
    return "\n".join([*lines, ""])
