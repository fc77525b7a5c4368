"""One key from several secrets."""

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from pqlab.keys.base import KEY_BYTES


def derive(purpose: str, *parts: bytes, length: int = KEY_BYTES) -> bytes:
    """HKDF with SHA-384 (RFC 5869). Each part goes in with its length, so that no two lists are alike."""
    material = b"".join(len(part).to_bytes(4, "big") + part for part in parts)
    return HKDF(hashes.SHA384(), length, salt=None, info=f"pqlab {purpose}".encode()).derive(material)
