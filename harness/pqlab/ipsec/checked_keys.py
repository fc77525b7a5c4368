"""One layer's supply of keys, which refuses those that cannot do what the scenario claims."""

import hashlib
import hmac
import itertools

from pqlab.ipsec.outcome import DisprovenError
from pqlab.keys.base import KeySource

_REMEMBERED = 100_000


class CheckedKeys:
    def __init__(self, source: KeySource, layer: int, noun: str, *, must_change: bool) -> None:
        self._source, self._layer, self._noun, self._must_change = source, layer, noun, must_change
        self._seen: dict[bytes, int] = {}
        self.index = -1  # of the latest

    def next(self) -> bytes:
        self.index += 1
        pair = self._source.key(self.index)
        if not hmac.compare_digest(pair.a, pair.b):  # A daemon would say only that authentication failed.
            fault = f"were given different {self._noun}s as key {self.index}"
            raise DisprovenError("ppk-used", f"the two ends of layer {self._layer} {fault}")
        first = self._seen.setdefault(hashlib.sha256(pair.a).digest(), self.index)
        if first != self.index and self._must_change:
            fault = f"gave the same key again: key {self.index} repeats key {first}, so nothing rotated"
            raise DisprovenError("ppk-rotated", f"the key source of layer {self._layer} {fault}")
        if len(self._seen) > 2 * _REMEMBERED:
            self._seen = dict(itertools.islice(self._seen.items(), _REMEMBERED, None))
        return pair.a
