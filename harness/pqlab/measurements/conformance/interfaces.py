"""Which of FIPS 204's interfaces signed a KAT file. No field says so, and dilithium-py finds out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from dilithium_py import ml_dsa

from pqlab.vectors import standards
from pqlab.vectors.kat_file import KatFile
from pqlab.vectors.questions import NEEDS_INTERNAL, NEEDS_PREHASH

_RECORDS_TRIED = 3  # One of them may be wrong.


@dataclass(frozen=True)
class SigningInterface:
    name: str
    encode: Callable[[bytes, bytes], bytes]  # M', from the message and the context
    needs: tuple[str, str] | None = None  # a feature of the build, and the reason to skip without it

    def inputs(self, message: bytes, context: bytes) -> dict[str, bytes | str]:
        if self.needs:
            return {"message": self.encode(message, context), "encoding": "internal"}
        return {"context": context} if context else {}


_PURE = SigningInterface("pure", standards.pure)
_INTERNAL = SigningInterface("the internal interface's", lambda message, _: message, NEEDS_INTERNAL)
_PREHASHED = [
    SigningInterface(f"pre-hashed ({name})", partial(standards.prehashed, hash_name=name), NEEDS_PREHASH)
    for name in standards.HASHES
]


def of(file: KatFile) -> SigningInterface:
    """The pure one, unless a record verifies under another."""
    if file.algorithm not in standards.ML_DSA_PUBLIC_BYTES:
        return _PURE
    has_contexts = any(fields.get("ctx") for _, fields in file.records)
    candidates = [_PURE, *([] if has_contexts else [_INTERNAL]), *_PREHASHED]
    for _, fields in file.records[:_RECORDS_TRIED]:
        for interface in candidates:
            if _verifies(file.algorithm, interface, fields):
                return interface
    return _PURE


def _verifies(algorithm: str, interface: SigningInterface, fields: Mapping[str, bytes]) -> bool:
    scheme = getattr(ml_dsa, algorithm.replace("-", "_"))
    encoded = interface.encode(fields["msg"], fields.get("ctx", b""))
    signature = fields["sm"][: len(fields["sm"]) - len(fields["msg"])]
    try:
        return bool(scheme._verify_internal(fields["pk"], encoded, signature))
    except (ValueError, IndexError):  # A key or a signature of another length.
        return False
