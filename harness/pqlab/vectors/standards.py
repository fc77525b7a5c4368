"""What FIPS 203, 204 and 205 say of the sizes of keys, and of how a message is encoded for signing."""

import hashlib

from pqlab.config import algorithms

SEED_BYTES = {"ML-KEM": 64, "ML-DSA": 32}  # of a secret key that is kept as its seed
# The public key, the secret key and the ciphertext (FIPS 203, table 3).
KEM_BYTES = {
    "ML-KEM-512": (800, 1632, 768),
    "ML-KEM-768": (1184, 2400, 1088),
    "ML-KEM-1024": (1568, 3168, 1568),
}
ML_DSA_PUBLIC_BYTES = {"ML-DSA-44": 1312, "ML-DSA-65": 1952, "ML-DSA-87": 2592}  # FIPS 204, table 2
MOST_CONTEXT_BYTES = 255
NO_HEDGE = bytes(32)  # FIPS 204, algorithm 2, line 5
# hashlib's name, the OID's last arc, and an XOF's length (FIPS 204, section 5.4; FIPS 205, section 10.2.2).
HASHES: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "SHA2-256": ("sha256", 1, ()),
    "SHA2-384": ("sha384", 2, ()),
    "SHA2-512": ("sha512", 3, ()),
    "SHA2-224": ("sha224", 4, ()),
    "SHA2-512/224": ("sha512_224", 5, ()),
    "SHA2-512/256": ("sha512_256", 6, ()),
    "SHA3-224": ("sha3_224", 7, ()),
    "SHA3-256": ("sha3_256", 8, ()),
    "SHA3-384": ("sha3_384", 9, ()),
    "SHA3-512": ("sha3_512", 10, ()),
    "SHAKE-128": ("shake_128", 11, (32,)),
    "SHAKE-256": ("shake_256", 12, (64,)),
}
_HASH_OID = bytes.fromhex("06096086480165030402")  # 2.16.840.1.101.3.4.2 in DER, less the last arc
_ML_DSA_DIMENSIONS = {"ML-DSA-44": (4, 4), "ML-DSA-65": (6, 5), "ML-DSA-87": (8, 7)}  # k and l


def pure(message: bytes, context: bytes) -> bytes:
    """M' of FIPS 204, algorithm 2."""
    return bytes([0, len(context)]) + context + message


def prehashed(message: bytes, context: bytes, hash_name: str) -> bytes:
    """M' of FIPS 204, algorithm 4."""
    function, arc, length = HASHES[hash_name]
    digest = hashlib.new(function, message).digest(*length)
    return bytes([1, len(context)]) + context + _HASH_OID + bytes([arc]) + digest


def mu(public_key: bytes, encoded: bytes) -> bytes:
    """FIPS 204, algorithm 7, line 6."""
    return hashlib.shake_256(hashlib.shake_256(public_key).digest(64) + encoded).digest(64)


def are_a_pair(algorithm: str, public: bytes, secret: bytes) -> bool:
    """Each standard's secret key holds the public one, or its hash."""
    match algorithms.family(algorithm):
        case "ML-KEM":
            return secret[:-64].endswith(public) and len(secret) == 2 * len(public) + 32
        case "ML-DSA":
            return secret[64:128] == hashlib.shake_256(public).digest(64)
    return secret[len(secret) // 2 :] == public


def shows_its_seed(algorithm: str, seed: bytes, public: bytes, secret: bytes) -> bool:
    """Whether a key pair of ML-KEM or ML-DSA bears a trace of this seed: its z, or its rho."""
    if algorithm in KEM_BYTES:
        return seed[32:] in secret
    return public.startswith(hashlib.shake_256(seed + bytes(_ML_DSA_DIMENSIONS[algorithm])).digest(32))
