"""The random number generators from which NIST's KAT files were made."""

import hashlib
from dataclasses import dataclass

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from typing_extensions import Self

SEED_BYTES = 48
_BLOCK_BYTES, _KEY_BYTES = 16, 32
_HQC_DOMAINS = {
    **dict.fromkeys(("HQC-128", "HQC-192", "HQC-256"), b"\x01"),
    **dict.fromkeys(("HQC-1", "HQC-3", "HQC-5"), b"\x00"),  # its 2025 form
}


@dataclass(frozen=True)
class CtrDrbg:
    """SP 800-90A's CTR_DRBG with AES-256 and no derivation function. It rekeys after every draw."""

    state: bytes  # the key, then V

    @classmethod
    def seeded(cls, seed: bytes) -> Self:
        stream = cls(bytes(SEED_BYTES))._stream(SEED_BYTES)
        return cls(bytes(a ^ b for a, b in zip(stream, seed, strict=True)))

    def draw(self, length: int) -> tuple[bytes, Self]:
        whole_blocks = length + -length % _BLOCK_BYTES
        stream = self._stream(whole_blocks + SEED_BYTES)
        return stream[:length], type(self)(stream[whole_blocks:])

    def _stream(self, length: int) -> bytes:
        cipher = Cipher(algorithms.AES(self.state[:_KEY_BYTES]), modes.CTR(self.state[_KEY_BYTES:]))
        return cipher.encryptor().update(bytes(_BLOCK_BYTES + length))[_BLOCK_BYTES:]  # It starts at V + 1.


@dataclass(frozen=True)
class HqcShake:
    """HQC's own: one SHAKE256 stream of the seed and a domain byte."""

    seed: bytes  # with the domain byte
    position: int = 0

    def draw(self, length: int) -> tuple[bytes, Self]:
        end = self.position + length
        return hashlib.shake_256(self.seed).digest(end)[self.position :], type(self)(self.seed, end)


@dataclass(frozen=True)
class GivenBytes:
    """For a record that has its randomness written out."""

    rest: bytes

    def draw(self, length: int) -> tuple[bytes, Self]:
        return self.rest[:length], type(self)(self.rest[length:])


# Immutable, so that a wrong guess at a library's draws can be taken back.
Generator = CtrDrbg | HqcShake | GivenBytes


def seeded(algorithm: str, seed: bytes) -> Generator:
    return HqcShake(seed + _HQC_DOMAINS[algorithm]) if algorithm in _HQC_DOMAINS else CtrDrbg.seeded(seed)
