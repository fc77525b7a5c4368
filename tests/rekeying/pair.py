"""Two ends of the protocol on a network that a test controls. It checks the invariants at every step."""

import heapq
import random

from pqlab.ipsec.rapid.gateway.effects import Install, Remove, Send
from pqlab.ipsec.rapid.gateway.peer import FIRSTS, Peer
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings


class Pair:
    def __init__(self, seed=0, period=0.02, window=10, volume=None):
        self.settings = ProtocolSettings(period, window, control_period=0.5, volume=volume)
        self.random = random.Random(seed)
        self.now, self.next = 0.0, list(FIRSTS)
        self.peers = [Peer(self.settings, end, FIRSTS, 0) for end in (0, 1)]
        self.sending, self.accepted = [{}, {}], [{}, {}]  # SAs by channel, and by SPI
        self.flying, self.sent, self.used = [], [], {}
        self.delays = lambda end, send: [0.001]  # one for each copy that arrives
        self.refuses = lambda effect: False
        self.keys_a_step = 10_000  # of each stream, every 10 ms
        self.fed = (0, 1)
        self.held_back = []
        self.changes, self.undecipherable = ([], []), 0
        self._supply_at = 0.0

    def run(self, seconds):
        until = self.now + seconds
        while (
            now := min(self._supply_at, *(p.due for p in self.peers), *(f[0] for f in self.flying[:1]))
        ) < until:
            self.now = now
            if self.flying and self.flying[0][0] == now:
                _, end, datagram, spi = heapq.heappop(self.flying)
                if spi in self.accepted[end]:  # as AH would have it
                    self.do(end, self.peers[end].receive(datagram, now))
            elif now == self._supply_at:
                self._supply()
            else:
                for end, peer in enumerate(self.peers):
                    self.do(end, peer.tick(now))
        self.now = until
        return self

    def restart(self, end):
        self.peers[end] = Peer(self.settings, end, self.next, self.now)
        self.sending[end], self.accepted[end] = {}, {}

    def deciphers(self, end):
        sa = self.sending[end].get("data")
        return bool(sa) and self.accepted[1 - end].get(sa.spi) == sa

    @property
    def in_step(self):
        return all(peer.master.in_step and self.deciphers(end) for end, peer in enumerate(self.peers))

    def do(self, end, effects):
        answers = []
        for effect in effects:
            if isinstance(effect, Send):
                self.sent.append((end, effect))
                for delay in self.delays(end, effect):
                    flight = (self.now + delay, 1 - end, effect.datagram, self.sending[end]["control"].spi)
                    heapq.heappush(self.flying, flight)
            elif isinstance(effect, Remove):
                self.accepted[end].pop(effect.spi, None)
            elif effect.sa.channel == "data" and self.refuses(effect):
                answers += self.peers[end].refused(effect, self.now)
            elif isinstance(effect, Install):
                self.accepted[end][effect.sa.spi] = effect.sa
                assert sum(sa.channel == "data" for sa in self.accepted[end].values()) <= self.settings.window
            else:
                self._use(end, effect.sa)
        if answers:
            self.do(end, answers)

    def _use(self, end, sa):
        # Each SA counts its nonces from the start, so a key that is sent on twice would repeat them.
        assert self.used.setdefault(sa.key, sa) is sa
        self.sending[end][sa.channel] = sa
        if sa.channel == "data":
            self.changes[end].append(self.now)
            self.undecipherable += not self.deciphers(end)

    def _supply(self):
        self._supply_at += 0.01
        for stream, wanted in enumerate(map(max, *(peer.wanted for peer in self.peers))):
            for index in range(self.next[stream], min(wanted, self.next[stream] + self.keys_a_step)):
                key, self.next[stream] = self.random.randbytes(32), index + 1
                for end in (0, 1):
                    self.held_back.append((end, stream, index, key))
        due, self.held_back = self.held_back, []
        for end, *key in due:
            if end in self.fed:
                self.do(end, self.peers[end].add_key(*key))
            else:
                self.held_back.append((end, *key))
