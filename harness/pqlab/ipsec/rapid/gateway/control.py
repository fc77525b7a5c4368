"""The keys of the control channel. Each gives one AH SA for each direction."""

import hashlib

from pqlab.ipsec.rapid.gateway.chain import spi_of
from pqlab.ipsec.rapid.gateway.effects import Do, Install, Remove, Sa, Say, Use
from pqlab.ipsec.rapid.gateway.messages import Message, MessageKind
from pqlab.ipsec.rapid.gateway.settings import RETRY_SECONDS
from pqlab.ipsec.rapid.gateway.store import KeyStore

STOCK = 2


def _sa(key: bytes, sender: int) -> Sa:
    drawn = hashlib.shake_256(b"pqlab control" + bytes([sender]) + key).digest(40)
    return Sa("control", spi_of(drawn[:8]), drawn[8:])


class Control:
    """An end accepts each key as soon as it has it. So one that restarts is heard, on a key that is new."""

    def __init__(self, period: float, end: int, first: int, say: Say, do: Do, now: float) -> None:
        self._period, self._end, self._say, self._do = period, end, say, do
        self.keys = KeyStore(first)
        self._accepted: dict[int, int] = {}  # SPIs, by index
        self._least = first  # the first key that both ends can have
        self.index = self._far_index = 0  # of the key that each end sends on; 0 until there is one
        self.due = self._grid = now + period
        self.changes = 0

    def add(self, index: int, key: bytes) -> None:
        if index == self.keys.ceiling:
            self.keys.add(index, key)
            sa = _sa(key, 1 - self._end)
            self._accepted[index] = sa.spi
            self._do(Install(sa))
            self.skip_to(self._least)

    def skip_to(self, index: int) -> None:
        """The far end holds no key before this one."""
        self._least = max(self._least, index)
        if self.index < self._least < self.keys.ceiling:
            self._use(self._least)

    def tick(self, now: float) -> None:
        # An end that lags skips to the other's key, or else the keys between the two would pile up.
        if (index := max(self.keys.floor, self._far_index)) < self.keys.ceiling:
            self._say(MessageKind.CONTROL, index, self.index)
        self.due = now + RETRY_SECONDS

    def receive(self, message: Message, now: float) -> None:
        index = message.number
        if message.kind is MessageKind.CONTROL and index in self._accepted:
            self._follow(message.spi)  # It makes up for a CONTROL_DONE that was lost.
            self._say(MessageKind.CONTROL_READY, index, 0)
        elif message.kind is MessageKind.CONTROL_READY and self.keys.floor <= index < self.keys.ceiling:
            self._use(index)
            self._say(MessageKind.CONTROL_DONE, index, 0)
            self.changes += 1
            self.due = self._grid = max(self._grid + self._period, now + self._period / 2)
        elif message.kind is MessageKind.CONTROL_DONE:
            self._follow(index)

    def _follow(self, index: int) -> None:
        """The far end sends on this key. The one before it stays, for messages on their way."""
        self._far_index = max(self._far_index, index)
        for old in [old for old in self._accepted if old < index - 1]:
            self._do(Remove("control", self._accepted.pop(old)))

    def _use(self, index: int) -> None:
        self.index = index
        self._do(Use(_sa(self.keys.take(index), self._end)))
