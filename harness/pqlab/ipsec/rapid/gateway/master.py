"""The end that sends a direction's data, and so decides when its key changes."""

from collections import deque

from pqlab.ipsec.rapid.gateway.chain import Chain
from pqlab.ipsec.rapid.gateway.effects import Do, Sa, Say, Use
from pqlab.ipsec.rapid.gateway.messages import Message, MessageKind
from pqlab.ipsec.rapid.gateway.settings import RETRY_SECONDS, ProtocolSettings
from pqlab.ipsec.rapid.gateway.store import KeyStore

_LONGEST_PERIOD = 60  # the paper's upper bound, for a key whose volume is slow to fill
_MOST_ARREARS = 1.0  # seconds of lateness that are made up for


class Master:
    def __init__(self, settings: ProtocolSettings, keys: KeyStore, say: Say, do: Do, now: float) -> None:
        self._settings, self._keys, self._say, self._do = settings, keys, say, do
        self._chain: Chain | None = None
        self._queue: deque[Sa] = deque()
        self._spi = 0
        self._recent: deque[int] = deque(maxlen=settings.ahead // 2 + 1)  # SPIs, the latest first
        self._unheard = 0  # changes since the last keepalive
        self._grid = self._offered_at = self._changed_at = now
        self._lost_at: float | None = None
        self._paid = 0.0  # the bytes that earlier keys account for
        self.due = now
        self.in_step = False
        self.carried = 0  # bytes so far. With a volume, the caller keeps it up to date.
        self.changes = self.stalls = self.resets = self.keys_spent = 0
        self.reset_seconds = 0.0

    def tick(self, now: float) -> None:
        if not self.in_step:
            self._offer(now)
        elif self._unheard >= self._settings.ahead:
            self.reset(now)
        else:
            self._change_if_ripe(now)
            # On a fixed grid, so that nothing drifts. Arrears are made up at twice the pace, not in a burst.
            self._grid = max(self._grid + self._settings.period, now - _MOST_ARREARS)
            self.due = max(self._grid, now + self._settings.period / 2)

    def receive(self, message: Message, now: float) -> None:
        if not self._chain:
            if self._keys.shared >= self._settings.keys_for_reset:
                self._offer(now)
        elif message.number != self._chain.index:
            return
        elif message.kind is MessageKind.KEEPALIVE:
            # Counting from the change that it names keeps every key within the slave's window. But over a
            # long round trip that would hold the keys back, and so there it is only a sign of life.
            self._unheard = self._recent.index(message.spi) if message.spi in self._recent else 0
        elif message.kind is MessageKind.RESET_READY and not self.in_step:
            self._resume(now)
        elif message.kind in (MessageKind.FAIL, MessageKind.LOST):
            self.reset(now)

    def reset(self, now: float) -> None:
        """Until the new chain is ready, data stays on the current key."""
        if self.in_step:
            self._lost_at = now
        self.in_step, self._chain = False, None
        self._offer(now)

    def _offer(self, now: float) -> None:
        if not self._chain and self._keys.shared >= self._settings.keys_for_reset:
            self._chain = Chain(self._keys, self._keys.first_shared)
            self._queue = deque(self._chain.next() for _ in range(self._settings.ahead))
            self.keys_spent += 1 + self._settings.ahead
            self._offered_at = now
        if self._chain:
            self._say(MessageKind.RESET, self._chain.index, self._spi)
        else:
            self._say(MessageKind.HELLO, 0, 0)
        self.due = now + RETRY_SECONDS

    def _resume(self, now: float) -> None:
        if self._lost_at is not None:
            self.resets += 1
            self.reset_seconds += now - self._lost_at
        self.in_step = True
        # No keepalive can come sooner than the round trip that the handshake took.
        self._unheard = -int((now - self._offered_at) / self._settings.period)
        self._step(MessageKind.RESET_DONE, now)
        self.due = self._grid = now + self._settings.period

    def _change_if_ripe(self, now: float) -> None:
        assert self._chain
        volume = self._settings.volume
        if volume and self.carried - self._paid < volume and now - self._changed_at < _LONGEST_PERIOD:
            return
        if not self._keys.shared:
            self.stalls += 1
            # Its answer says which keys have come.
            self._say(MessageKind.CHANGE, self._chain.index, self._spi)
            return
        if volume:  # What one key carried too much comes off the next, so that the mean is the target.
            self._paid = min(max(self._paid + volume, self.carried - volume), self.carried)
        self._step(MessageKind.CHANGE, now)

    def _step(self, kind: MessageKind, now: float) -> None:
        assert self._chain
        self._queue.append(self._chain.next())
        sa = self._queue.popleft()
        self._spi, self._changed_at = sa.spi, now
        self._recent.appendleft(sa.spi)
        self._unheard += 1
        self.changes += 1
        self.keys_spent += 1
        self._say(kind, self._chain.index, sa.spi)
        self._do(Use(sa))
