"""The SAs of one direction, from one reset to the next. Both ends work them out alike."""

import hashlib

from pqlab.ipsec.rapid.gateway.effects import Sa
from pqlab.ipsec.rapid.gateway.store import KeyStore

_LOWEST_SPI = 256  # RFC 4303, 2.1


def spi_of(digest: bytes) -> int:
    return _LOWEST_SPI + int.from_bytes(digest[:8], "big") % (2**32 - _LOWEST_SPI)


class Chain:
    def __init__(self, keys: KeyStore, index: int) -> None:
        """The key with this index is spent on the seed and the salt. Each after it makes one SA."""
        self.index, self._keys = index, keys
        key = keys.take(index)
        self._link, self._salt = key[: len(key) // 2], key[len(key) // 2 :]

    def next(self) -> Sa:
        # The whole hash goes on to the next link: a chain of bare SPIs would loop after some 80,000 steps.
        key = self._keys.take(self._keys.floor)
        self._link = hashlib.sha256(self._link + self._salt).digest()
        return Sa("data", spi_of(self._link), key)
