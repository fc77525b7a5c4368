"""One layer's supply of PPKs, which refuses keys that cannot do what the scenario claims."""

import hashlib
import hmac

from pqlab.ipsec.outcome import DisprovenError
from pqlab.keys.base import KeyPair, KeySource


class Ppks:
    def __init__(self, source: KeySource, layer: int) -> None:
        self._source, self._layer = source, layer
        self._seen: dict[bytes, int] = {}
        self.index = -1  # of the latest

    def next(self) -> KeyPair:
        self.index += 1
        pair = self._source.key(self.index)
        # strongSwan would say only that authentication failed.
        if not hmac.compare_digest(pair.a, pair.b):
            fault = f"the two ends of layer {self._layer} were given different PPKs as key {self.index}"
            raise DisprovenError("ppk-used", fault)
        first = self._seen.setdefault(hashlib.sha256(pair.a).digest(), self.index)
        if first != self.index and self._source.settings.rotate:
            raise DisprovenError(
                "ppk-rotated",
                f"the key source of layer {self._layer} gave the same key again: key {self.index} "
                f"repeats key {first}, so nothing rotated",
            )
        return pair
