"""One end of the protocol: a pure state machine. Each input comes with the time, and returns what to do."""

from collections.abc import Sequence

from pqlab.ipsec.rapid.gateway import control, messages
from pqlab.ipsec.rapid.gateway.control import Control
from pqlab.ipsec.rapid.gateway.effects import Effect, Install, Send, Use
from pqlab.ipsec.rapid.gateway.master import Master
from pqlab.ipsec.rapid.gateway.messages import Message, MessageKind
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.rapid.gateway.slave import Slave
from pqlab.ipsec.rapid.gateway.store import KeyStore

# Keys come in three streams, each numbered from 1: for the data that end 0 sends, end 1's, and control.
CONTROL_STREAM = 2
FIRSTS = (1, 1, 1)

_FOR_SLAVE = {MessageKind.HELLO, MessageKind.CHANGE, MessageKind.RESET, MessageKind.RESET_DONE}
_FOR_CONTROL = {MessageKind.CONTROL, MessageKind.CONTROL_READY, MessageKind.CONTROL_DONE}


class Peer:
    def __init__(self, settings: ProtocolSettings, end: int, firsts: Sequence[int], now: float) -> None:
        """`firsts` is the index of the first key that it will get of each stream."""
        self._settings = settings
        self._stores = [KeyStore(first) for first in firsts[:CONTROL_STREAM]]
        self._sending, self._receiving = self._stores[end], self._stores[1 - end]
        # No end can speak before it has had a control key, so this rises with every restart that was heard.
        self._life, self._far_life = firsts[CONTROL_STREAM], 0
        self._serial = 0
        self._latest: dict[MessageKind, int] = {}  # the far end's highest serial of each kind
        self._effects: list[Effect] = []
        do = self._effects.append
        self.master = Master(settings, self._sending, self._say, do, now)
        self.slave = Slave(settings, self._receiving, self._say, do)
        self.control = Control(settings.control_period, end, self._life, self._say, do, now)

    @property
    def due(self) -> float:
        """When `tick` next has something to do."""
        return min(self.master.due, self.control.due)

    @property
    def wanted(self) -> list[int]:
        """For each stream, the index before which it would like to have every key."""
        data = [store.floor + self._settings.stock for store in self._stores]
        return [*data, self.control.keys.floor + control.STOCK]

    def add_key(self, stream: int, index: int, key: bytes) -> list[Effect]:
        if stream == CONTROL_STREAM:
            self.control.add(index, key)
        else:
            self._stores[stream].add(index, key)
        return self._done()

    def tick(self, now: float) -> list[Effect]:
        if now >= self.master.due:
            self.master.tick(now)
        if now >= self.control.due:
            self.control.tick(now)
        return self._done()

    def receive(self, datagram: bytes, now: float) -> list[Effect]:
        """One that is malformed, repeated, or overtaken by a later one of its kind, changes nothing."""
        message = messages.decode(datagram)
        if not message or message.life < max(self._far_life, 1):
            return []
        if message.life > self._far_life:
            self._far_life, self._latest = message.life, {}
            self.control.skip_to(message.life)
            self._sending.hear(message.floor, message.ceiling)
            self.master.reset(now)
        if message.addressee == self._life and message.serial > self._latest.get(message.kind, 0):
            self._latest[message.kind] = message.serial
            self._sending.hear(message.floor, message.ceiling)
            if message.kind in _FOR_SLAVE:
                self.slave.receive(message)
            elif message.kind in _FOR_CONTROL:
                self.control.receive(message, now)
            else:
                self.master.receive(message, now)
        return self._done()

    def refused(self, effect: Install | Use, now: float) -> list[Effect]:
        """The kernel would not take an SA for data."""
        if isinstance(effect, Install):
            self.slave.fail()
        else:
            self.master.reset(now)
        return self._done()

    def _say(self, kind: MessageKind, index: int, spi: int) -> None:
        if self.control.index:
            self._serial += 1
            held = self._receiving.floor, self._receiving.ceiling
            message = Message(kind, self._life, self._far_life, self._serial, index, spi, *held)
            self._effects.append(Send(kind, messages.encode(message)))

    def _done(self) -> list[Effect]:
        effects = self._effects.copy()
        self._effects.clear()
        return effects
