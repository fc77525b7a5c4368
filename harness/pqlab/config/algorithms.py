"""The algorithms' names, and how users pick among them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from pqlab.model.errors import InputError, suggest

AlgorithmKind = Literal["kem", "signature", "aead"]

_HASH_BASED_SETS = [
    f"{hash_}-{bits}{goal}" for hash_ in ("SHA2", "SHAKE") for bits in (128, 192, 256) for goal in "sf"
]
_MCELIECE_SETS = (348864, 460896, 6688128, 6960119, 8192128)
_TALLEST_MADE = 10
_LMS_SETS = [f"H{height}-W{width}" for height in (5, 10, 15, 20, 25) for width in (4, 8)]


class Hybrid(NamedTuple):
    """Each of its keys, its ciphertext and its secret is the two parts' own, one after the other."""

    lattice: str
    curve: str
    is_lattice_first: bool

    def join(self, lattice: bytes, curve: bytes) -> bytes:
        return lattice + curve if self.is_lattice_first else curve + lattice

    def split(self, whole: bytes, curve_bytes: int) -> tuple[bytes, bytes]:
        """The lattice's part, and the curve's."""
        if self.is_lattice_first:
            return whole[:-curve_bytes], whole[-curve_bytes:]
        return whole[curve_bytes:], whole[:curve_bytes]


HYBRIDS = {
    "X25519MLKEM768": Hybrid("ML-KEM-768", "X25519", is_lattice_first=True),
    "SecP256r1MLKEM768": Hybrid("ML-KEM-768", "ECDH-P256", is_lattice_first=False),
    "SecP384r1MLKEM1024": Hybrid("ML-KEM-1024", "ECDH-P384", is_lattice_first=False),
}

# Kyber and Dilithium came before the standards. They are not ML-KEM and ML-DSA, and never stand for them.
KEM_FAMILIES = {
    "ML-KEM": ["ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"],
    "Kyber": ["Kyber512", "Kyber768", "Kyber1024"],
    "HQC": ["HQC-128", "HQC-192", "HQC-256", "HQC-1", "HQC-3", "HQC-5"],  # The last three are its 2025 form.
    "BIKE": ["BIKE-L1", "BIKE-L3", "BIKE-L5"],
    "FrodoKEM": [f"FrodoKEM-{n}-{generator}" for n in (640, 976, 1344) for generator in ("AES", "SHAKE")],
    "Classic-McEliece": [f"Classic-McEliece-{size}{fast}" for size in _MCELIECE_SETS for fast in ("", "f")],
    "ECDH": ["X25519", "ECDH-P256", "ECDH-P384"],
    "FFDHE": ["FFDHE-3072"],
    "hybrid": list(HYBRIDS),
}
SIGNATURE_FAMILIES = {
    "ML-DSA": ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"],
    "Dilithium": ["Dilithium2", "Dilithium3", "Dilithium5"],
    "Falcon": ["Falcon-512", "Falcon-1024", "Falcon-padded-512", "Falcon-padded-1024"],
    "SLH-DSA": [f"SLH-DSA-{name}" for name in _HASH_BASED_SETS],
    "SPHINCS+": [f"SPHINCS+-{name}-simple" for name in _HASH_BASED_SETS],
    "LMS": [f"LMS-{hash_}-{name}" for hash_ in ("SHA256", "SHA256-192") for name in _LMS_SETS],
    "XMSS": [f"XMSS-SHA2_{height}_{bits}" for bits in (256, 192) for height in (10, 16, 20)],
    "ECDSA": ["ECDSA-P256", "ECDSA-P384"],
    "EdDSA": ["Ed25519"],
    "RSA": ["RSA-2048", "RSA-3072", "RSA-4096"],
}
CIPHER_FAMILIES = {"AES": ["AES-128-GCM", "AES-256-GCM"], "ChaCha20": ["ChaCha20-Poly1305"]}
FAMILIES = {**KEM_FAMILIES, **SIGNATURE_FAMILIES, **CIPHER_FAMILIES}
STANDARD = [name for members in FAMILIES.values() for name in members]
CLASSICAL = [name for family in ("ECDH", "FFDHE", "ECDSA", "EdDSA", "RSA") for name in FAMILIES[family]]
STATEFUL = [*FAMILIES["LMS"], *FAMILIES["XMSS"]]  # A key is a tree, and each of its leaves signs once.
CORE_FAMILIES = ("ML-KEM", "Kyber", "ML-DSA", "Dilithium", "Falcon")  # what a command takes if none is named

OPERATIONS: dict[AlgorithmKind, tuple[str, ...]] = {
    "kem": ("keygen", "encaps", "decaps"),
    "signature": ("keygen", "sign", "verify"),
    "aead": ("encrypt", "decrypt"),
}
# How the names end of the parameter sets in NIST's highest security category, 5.
_CATEGORY_5 = re.compile(r"(1024|87|256|Dilithium5|HQC-5|L5|1344-.*|\d{7}f?|256[sf].*|SHA256-H.*)$")
_REPLACED = {"kem": ("X25519", "ECDH-P384"), "signature": ("ECDSA-P256", "ECDSA-P384")}


def _fold(name: str) -> str:
    return re.sub(r"[-_+ ]", "", name.casefold())


_BY_FOLD = {_fold(name): name for name in STANDARD}
_GROUPS = {**FAMILIES, "classical": CLASSICAL, "McEliece": FAMILIES["Classic-McEliece"]}
_GROUPS_BY_FOLD = {_fold(name): members for name, members in _GROUPS.items()}


def canonical(name: str) -> str:
    """Our spelling of a library's name for an algorithm. One that we do not know keeps its own."""
    return _BY_FOLD.get(_fold(name), name.replace(" ", "-"))


def family(name: str) -> str | None:
    return next((family for family, members in FAMILIES.items() if name in members), None)


def kind(name: str) -> AlgorithmKind | None:
    if family(name) in KEM_FAMILIES:
        return "kem"
    if family(name) in SIGNATURE_FAMILIES:
        return "signature"
    return "aead" if family(name) else None


def replaces(name: str) -> str | None:
    """The classical algorithm that a post-quantum one takes the place of.

    A hybrid replaces its own curve. Otherwise category 5 replaces P-384, as in CNSA 2.0, and the lower
    categories replace the 128-bit curves that TLS and IKE pair them with.
    """
    if name in HYBRIDS:
        return HYBRIDS[name].curve
    if name in CLASSICAL or not (twins := _REPLACED.get(kind(name) or "")):
        return None
    return twins[bool(_CATEGORY_5.search(name))]


def tree_height(name: str) -> int:
    """Of one of `STATEFUL`."""
    return int(re.split(r"-H|SHA2_|-W|_", name)[1])


def is_only_verified(name: str) -> bool:
    """To make a key of a tree that is taller than 10 takes from minutes to hours."""
    return name in STATEFUL and tree_height(name) > _TALLEST_MADE


def cipher_key_bytes(name: str) -> int:
    return 16 if name == "AES-128-GCM" else 32


def select(pattern: str, offered: Iterable[str] = ()) -> list[str]:
    """What a name, family or glob means, in any letter case. `offered` adds the libraries' own names."""
    known = list(dict.fromkeys([*STANDARD, *offered]))
    matches = (
        [name for name in known if _fold(name) == _fold(pattern)]
        or _GROUPS_BY_FOLD.get(_fold(pattern))
        or [name for name in known if fnmatchcase(name.casefold(), pattern.casefold())]
    )
    if not matches:
        remedy = f"{suggest(pattern, [*_GROUPS, *known])} `pqlab list algorithms` has them all."
        raise InputError(f'unknown algorithm "{pattern}".', remedy)
    return list(matches)


def select_all(patterns: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for pattern in patterns for name in select(pattern)))
