"""The end that receives a direction's data, on a window of SAs around the sender's."""

from collections import deque

from pqlab.ipsec.rapid.gateway.chain import Chain
from pqlab.ipsec.rapid.gateway.effects import Do, Install, Remove, Say
from pqlab.ipsec.rapid.gateway.messages import Message, MessageKind
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.rapid.gateway.store import KeyStore


class Slave:
    def __init__(self, settings: ProtocolSettings, keys: KeyStore, say: Say, do: Do) -> None:
        self._settings, self._keys, self._say, self._do = settings, keys, say, do
        self._chain: Chain | None = None
        self._ahead: deque[int] = deque()  # SPIs, the next first
        self._behind: deque[int] = deque()  # the current one last
        self._failed = False
        self.made_up = 0  # changes whose messages never came, or came too late

    def receive(self, message: Message) -> None:
        current = self._chain.index if self._chain else 0
        if message.kind is MessageKind.HELLO:
            self._say(MessageKind.KEEPALIVE, 0, 0)
        elif message.kind is MessageKind.RESET and message.number >= current:
            if message.number > current and not self._begin(message.number, message.spi):
                self._say(MessageKind.FAIL, message.number, 0)
            else:
                self._say(MessageKind.FAIL if self._failed else MessageKind.RESET_READY, message.number, 0)
        elif message.number == current:
            self._follow(message.spi)

    def fail(self) -> None:
        """An SA could not be installed. It says so to every message, until the next reset."""
        if self._chain and not self._failed:
            self._failed = True
            self._say(MessageKind.FAIL, self._chain.index, 0)

    def _begin(self, index: int, spi: int) -> bool:
        """What the master has used stays behind the new chain, so that packets on their way still count."""
        if not self._keys.floor <= index < self._keys.ceiling - self._settings.ahead:
            return False
        while self._ahead and spi not in self._behind:
            self._pass_one()
        while self._ahead:
            self._do(Remove("data", self._ahead.pop()))
        self._chain, self._failed = Chain(self._keys, index), False
        self._fill(self._chain)
        return True

    def _follow(self, spi: int) -> None:
        if not self._chain:
            return
        if spi in self._ahead:
            steps = self._ahead.index(spi) + 1
            self.made_up += steps - 1
            for _ in range(steps):
                self._pass_one()
            self._fill(self._chain)
        elif spi not in self._behind:
            self._say(MessageKind.LOST, self._chain.index, spi)
            return
        self._say(MessageKind.FAIL if self._failed else MessageKind.KEEPALIVE, self._chain.index, spi)

    def _pass_one(self) -> None:
        self._behind.append(self._ahead.popleft())
        if len(self._behind) > self._settings.window - self._settings.ahead:
            self._do(Remove("data", self._behind.popleft()))

    def _fill(self, chain: Chain) -> None:
        while len(self._ahead) < self._settings.ahead and self._keys.floor < self._keys.ceiling:
            sa = chain.next()
            self._ahead.append(sa.spi)
            self._do(Install(sa))
