"""TLS's groups and signature schemes, under pqlab's names for their algorithms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pqlab.config import algorithms
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct


@dataclass(frozen=True)
class CodePoint:
    """A row of one of IANA's registries of TLS parameters."""

    number: int
    name: str

    def __str__(self) -> str:
        return f"{self.number}:{self.name}"


GROUPS = {
    "X25519": CodePoint(0x001D, "X25519"),
    "ECDH-P256": CodePoint(0x0017, "secp256r1"),
    "ECDH-P384": CodePoint(0x0018, "secp384r1"),
    "FFDHE-3072": CodePoint(0x0101, "ffdhe3072"),
    "X25519MLKEM768": CodePoint(0x11EC, "X25519MLKEM768"),
    "SecP256r1MLKEM768": CodePoint(0x11EB, "SecP256r1MLKEM768"),
    "SecP384r1MLKEM1024": CodePoint(0x11ED, "SecP384r1MLKEM1024"),
    "ML-KEM-512": CodePoint(0x0200, "MLKEM512"),
    "ML-KEM-768": CodePoint(0x0201, "MLKEM768"),
    "ML-KEM-1024": CodePoint(0x0202, "MLKEM1024"),
}
SCHEMES = {
    "ECDSA-P256": CodePoint(0x0403, "ecdsa_secp256r1_sha256"),
    "ECDSA-P384": CodePoint(0x0503, "ecdsa_secp384r1_sha384"),
    "Ed25519": CodePoint(0x0807, "ed25519"),
    **{f"RSA-{bits}": CodePoint(0x0804, "rsa_pss_rsae_sha256") for bits in (2048, 3072, 4096)},
    "ML-DSA-44": CodePoint(0x0904, "mldsa44"),
    "ML-DSA-65": CodePoint(0x0905, "mldsa65"),
    "ML-DSA-87": CodePoint(0x0906, "mldsa87"),
}
_OTHER_NAMES = {
    **dict.fromkeys(["secp256r1", "prime256v1", "p-256", "p256"], "ECDH-P256"),
    **dict.fromkeys(["secp384r1", "p-384", "p384"], "ECDH-P384"),
}


def groups(pattern: str) -> list[str]:
    return _select(_OTHER_NAMES.get(pattern.casefold(), pattern), GROUPS, "TLS group")


def certificates(pattern: str) -> list[str]:
    return _select(pattern, SCHEMES, "algorithm for a TLS certificate")


def is_classical(algorithm: str) -> bool:
    return algorithm in algorithms.CLASSICAL


def _select(pattern: str, known: Collection[str], what: str) -> list[str]:
    """What a name, family or glob means among those that TLS has."""
    try:
        meant: Sequence[str] = algorithms.select(pattern)
    except InputError:
        raise InputError(f'unknown {what} "{pattern}".', suggest(pattern, known)) from None
    if found := distinct(name for name in meant if name in known):
        return found
    raise InputError(f'"{pattern}" is not a known {what}.', f"The choices are: {', '.join(known)}.")
