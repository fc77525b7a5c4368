"""A trial at a fixed packet rate, and what every generator of single frames offers.

A frame's size includes its FCS, as in RFC 2544. Rates are for each direction.
"""

import ipaddress
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pqlab.traffic.base import PATTERN, Direction

Frame = int | Literal["imix"]

FRAMING = 18  # the Ethernet header and the FCS
GAP = 20  # what layer 1 adds to a frame: preamble 8, gap 12
FIRST_PORT = 15300  # Each flow has its own source port.
_PORT = 15202  # Nothing listens there.
_UDP, _UDP_HEADER = 17, 8
_IP_HEADER = {"ipv4": 20, "ipv6": 40}
# CSIT's 28 × 64, 16 × 570 and 4 × 1518, in lowest terms, and mixed so that no size comes in a clump.
_IMIX = (64, 570, 64, 64, 570, 64, 1518, 64, 570, 64, 570, 64)


def sizes(frame: Frame) -> tuple[int, ...]:
    """One cycle of frames."""
    return _IMIX if frame == "imix" else (frame,)


def shares(frame: Frame) -> dict[int, float]:
    cycle = sizes(frame)
    return {size: count / len(cycle) for size, count in Counter(cycle).items()}


def mean_size(frame: Frame) -> float:
    return sum(size * share for size, share in shares(frame).items())


def headers(family: str) -> int:
    """The bytes of a frame that are not UDP's payload."""
    return FRAMING + _IP_HEADER[family] + _UDP_HEADER


@dataclass(frozen=True, kw_only=True)
class Port:
    """Where a generator meets one of the gateways."""

    address: str  # that its frames come from
    mac: str
    gateway_mac: str


def build(size: int, source: Port, destination: Port, *, flow: int = 0, number: int = 0) -> bytes:
    """A UDP frame less its FCS. IPv4 ones may be fragmented, and `number` is their identification."""
    addresses = b"".join(ipaddress.ip_address(port.address).packed for port in (source, destination))
    family = "ipv4" if len(addresses) == 8 else "ipv6"
    payload = (PATTERN * size)[: size - headers(family)]
    length = _UDP_HEADER + len(payload)
    udp = struct.pack("!HHH", FIRST_PORT + flow, _PORT, length)
    udp += _checksum(addresses + struct.pack("!HH", _UDP, length) + udp + payload)
    if family == "ipv4":
        ip = struct.pack("!BBHHHBB", 0x45, 0, _IP_HEADER[family] + length, number + 1, 0, 64, _UDP)
        ip = b"\x08\x00" + ip + _checksum(ip + addresses)
    else:
        ip = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, length, _UDP, 64)
    return bytes.fromhex((source.gateway_mac + source.mac).replace(":", "")) + ip + addresses + udp + payload


def _checksum(data: bytes) -> bytes:
    """RFC 1071. A sum of 16-bit words with the carries added back is the remainder by 0xFFFF."""
    return (0xFFFF - int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF).to_bytes(2, "big")


@dataclass(frozen=True, kw_only=True)
class Trial:
    frame: Frame
    rate: float  # packet/s
    seconds: float
    flows: int = 1
    directions: tuple[Direction, ...] = ("forward",)
    delay: float = 0  # the link's, in seconds
    fragmented: bool = False  # whether the path may deliver a frame in pieces
    latency: bool = False  # whether to time some of the frames
    sources: Sequence[str] = ()  # that the frames come from in turn, in place of the sending port's address


@dataclass(frozen=True)
class Bucket:
    """How many frames took from `low` up to `high` seconds."""

    low: float
    high: float
    count: int


@dataclass(frozen=True, kw_only=True)
class Count:
    """What came of a trial, in frames."""

    trial: Trial
    sent: int  # in all directions
    arrived: Mapping[Direction, int]
    seconds: float  # that the sending really took
    tail: float = 0  # seconds more, in which the path's queues emptied
    late: int = 0  # came after the drain, so they count as lost
    missed: int = 0  # reached the generator, which dropped them
    forwarded: int | None = None  # by the last gateway to the generator, if that was read
    latencies: Sequence[Bucket] = ()

    @property
    def received(self) -> int:
        return sum(self.arrived.values())

    @property
    def loss(self) -> float:
        return max(1 - self.received / self.sent, 0) if self.sent else 1

    @property
    def sent_rate(self) -> float:
        return self.sent / max(self.seconds, self.trial.seconds) / len(self.arrived)

    @property
    def received_rate(self) -> float:
        """Over the time that the arrivals took, or else a queue would pass for speed."""
        seconds = max(self.seconds, self.trial.seconds) + self.tail
        return min(self.received, self.sent) / seconds / len(self.arrived)


class FrameGenerator(ABC):
    has_latency = False
    port_rate: float | None = None  # bit/s, if it cannot be asked for more

    @abstractmethod
    def run(self, trial: Trial) -> Count:
        """It returns once the path is empty again. A trial that it cannot keep up with is cut short."""


def ends(direction: Direction) -> tuple[int, int]:
    """The sender's index, and the receiver's."""
    return (0, 1) if direction == "forward" else (1, 0)
