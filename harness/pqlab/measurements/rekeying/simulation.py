"""Two ends of the real state machine, in virtual time, with UDP each way over a model of the link.

Each control message is an event. Data changes nothing in the protocol, so its packets are judged afterwards,
all at once: by the SA that the sender had when each left, and those that the receiver had when it came.
"""

import heapq
import math
import random
import statistics
from dataclasses import dataclass, field

import numpy as np

from pqlab.config import proposals
from pqlab.config.scenario import Link
from pqlab.ipsec import wire
from pqlab.ipsec.rapid.gateway import messages
from pqlab.ipsec.rapid.gateway.effects import Effect, Install, Remove, Send
from pqlab.ipsec.rapid.gateway.peer import FIRSTS, Peer
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.model.errors import PqlabError

_WRAP = wire.Wrap.of(proposals.parse("aes256gcm16", "esp"), "ipv4", udp=False)
_WIRE = wire.WireModel("ipv4", (_WRAP,), (1500, _WRAP.largest_in(1500)))
DATAGRAM = _WIRE.largest_datagram
_DATA_BITS = 8 * _WIRE.wire_bytes(_WIRE.udp_packet(DATAGRAM))
_AH_BYTES = 28
_FRAMING = wire.FRAME_OVERHEAD + wire.ETHERNET_HEADER + wire.IP_HEADER["ipv4"] + wire.UDP_HEADER
_CONTROL_BITS = 8 * (_FRAMING + _AH_BYTES + messages.SIZE)
_QUEUE_SECONDS = 0.04  # what a shaped link holds, with its burst
_SUPPLY_SECONDS = 0.3
_LONGEST_START = 600


@dataclass(frozen=True)
class SimulatedRun:
    """Of both directions together. The first three are shares of the packets sent."""

    deciphered: float
    out_of_sync: float
    link_loss: float
    key_period: float
    resets: int
    packets: int


@dataclass
class _Direction:
    """Data fills the link's queue as a fluid. A control message waits in it, but is small enough to fit."""

    link: Link
    packet_rate: float
    backlog: float = 0  # seconds
    spilled: float = 0  # seconds
    times: list[float] = field(default_factory=lambda: [0.0])
    backlogs: list[float] = field(default_factory=lambda: [0.0])
    used_at: list[float] = field(default_factory=list)
    used: list[int] = field(default_factory=list)
    accepted: dict[int, list[float]] = field(default_factory=dict)  # by SPI: from when, and until when

    @property
    def data_share(self) -> float:
        return self.packet_rate * (1 - self.link.loss) * _DATA_BITS / (self.link.rate or math.inf)

    def queue(self, now: float, bits: float) -> float:
        """Returns the wait."""
        backlog = max(self.backlog + (self.data_share - 1) * (now - self.times[-1]), 0)
        backlog += bits / (self.link.rate or math.inf)
        self.spilled += max(backlog - _QUEUE_SECONDS, 0)
        self.backlog = min(backlog, _QUEUE_SECONDS)
        self.times.append(now)
        self.backlogs.append(self.backlog)
        return self.backlog

    def judge(self, began: float, ended: float, draws: np.random.Generator) -> tuple[int, int, int]:
        """The packets that were sent, that arrived, and that were deciphered."""
        count = math.ceil((ended - began) * self.packet_rate)
        # Anywhere within its slot, so that no pace of packets falls into step with the keys.
        sent = began + (np.arange(count) + draws.random(count)) * (ended - began) / count
        spill = self.spilled / (self.data_share * self.times[-1]) if self.spilled else 0
        sent = sent[draws.random(count) < (1 - self.link.loss) * (1 - spill)]
        delays = self.link.delay + draws.uniform(-self.link.jitter, self.link.jitter, len(sent))
        came = sent + delays + np.interp(sent, self.times, self.backlogs)
        spans = np.array([self.accepted.get(spi, [math.inf, math.inf]) for spi in self.used])
        since, until = spans[np.searchsorted(self.used_at, sent, side="right") - 1].T
        return count, len(sent), int(np.count_nonzero((since <= came) & (came < until)))


class _World:
    def __init__(self, settings: ProtocolSettings, link: Link, load: float, seed: int) -> None:
        self._link, self._random = link, random.Random(seed)
        self.peers = [Peer(settings, end, FIRSTS, 0) for end in (0, 1)]
        self.directions = [_Direction(link, load / 8 / DATAGRAM) for _ in self.peers]
        self._flying: list[tuple[float, int, bytes]] = [(math.inf, 0, b"")]
        self._next = list(FIRSTS)
        self._supply_at = self.now = 0.0

    def step(self) -> None:
        a, b = self.peers
        self.now = now = min(self._flying[0][0], a.due, b.due, self._supply_at)
        if now == self._flying[0][0]:
            _, end, datagram = heapq.heappop(self._flying)
            self._do(end, self.peers[end].receive(datagram, now))
        elif now == self._supply_at:
            self._supply()
        else:
            end = int(now != a.due)
            self._do(end, self.peers[end].tick(now))

    def _supply(self) -> None:
        """As in the paper, keys are never short."""
        self._supply_at += _SUPPLY_SECONDS
        for stream, wanted in enumerate(map(max, *(peer.wanted for peer in self.peers))):
            for index in range(self._next[stream], wanted):
                key, self._next[stream] = self._random.randbytes(32), index + 1
                for end, peer in enumerate(self.peers):
                    self._do(end, peer.add_key(stream, index, key))

    def _do(self, end: int, effects: list[Effect]) -> None:
        link, outward, inward = self._link, self.directions[end], self.directions[1 - end]
        for effect in effects:
            if isinstance(effect, Send):
                if self._random.random() >= link.loss:
                    delay = link.delay + self._random.uniform(-link.jitter, link.jitter)
                    comes = self.now + delay + outward.queue(self.now, _CONTROL_BITS)
                    heapq.heappush(self._flying, (comes, 1 - end, effect.datagram))
            elif isinstance(effect, Remove):
                if effect.channel == "data":
                    inward.accepted[effect.spi][1] = self.now
            elif effect.sa.channel == "data":
                if isinstance(effect, Install):
                    inward.accepted[effect.sa.spi] = [self.now, math.inf]
                else:
                    outward.used_at.append(self.now)
                    outward.used.append(effect.sa.spi)


def simulate(settings: ProtocolSettings, link: Link, load: float, seconds: float, seed: int) -> SimulatedRun:
    """`load` is the payload's bit/s in each direction. The seconds count from when both have a key."""
    world = _World(settings, link, load, seed)
    while not all(direction.used for direction in world.directions):
        world.step()
        if world.now > _LONGEST_START:
            raise PqlabError(f"the two ends were not in step after {_LONGEST_START} s on this link.")
    began, ended = world.now, world.now + seconds
    resets = -sum(peer.master.resets for peer in world.peers)
    while world.now < ended:
        world.step()
    resets += sum(peer.master.resets for peer in world.peers)
    ended = world.now
    while world.now < ended + link.delay + link.jitter + _QUEUE_SECONDS:  # The last packets land.
        world.step()
    draws = np.random.default_rng(seed)
    counts = [way.judge(began, ended, draws) for way in world.directions]
    sent, came, deciphered = map(sum, zip(*counts, strict=True))
    changes = [[at for at in way.used_at if at >= began] for way in world.directions]
    period = statistics.fmean((at[-1] - at[0]) / (len(at) - 1) if len(at) > 1 else seconds for at in changes)
    return SimulatedRun(deciphered / sent, (came - deciphered) / sent, 1 - came / sent, period, resets, sent)
