"""What every traffic generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pqlab.hosts.base import Host
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts

Direction = Literal["forward", "reverse"]  # forward is from host A to host B

PATTERN = b"0123456789"  # Every payload repeats it, so that a capture can tell clear text.
TICK = 0.01  # of the CPU times in /proc: USER_HZ is 100 on every architecture that we build for

Keep = Callable[[str, bytes], None]  # stores raw output under a file name
# Is given the pids of a generator's client on host A, which has stopped itself before its start, and of its
# server on host B. It lets them run as it sees fit, and returns when the client has ended.
Pace = Callable[[int, int], None]


class LoadError(PqlabError):
    """The generator did not complete its trial, so none of its figures count."""


@dataclass(frozen=True)
class Endpoint:
    host: Host
    address: str


@dataclass(frozen=True, kw_only=True)
class Load:
    protocol: Literal["tcp", "udp"]
    seconds: int
    directions: tuple[Direction, ...] = ("forward",)
    streams: int = 1
    offered: float | None = None  # payload bit/s in each direction, over all streams
    datagram: int | None = None  # payload bytes, for UDP
    omit: int = 0
    line_rate: float | None = None  # the most that the path can carry, if that is known
    mss: int | None = None
    tos: int | None = None
    congestion: str | None = None


@dataclass(frozen=True, kw_only=True)
class Flow:
    """What one direction's receiver got."""

    direction: Direction
    received: int  # payload bytes
    seconds: float
    series: tuple[tuple[float, float], ...] = ()  # the end of each second, and its bit/s
    sent_rate: float | None = None
    loss: float | None = None
    jitter: float | None = None
    details: Facts
    arrivals: tuple[tuple[float, int], ...] = ()  # the length of each interval, and the bytes that came in it
    busy: tuple[float, float] = (0, 0)  # the generator's CPU seconds on host A and on host B, for all flows

    @property
    def goodput(self) -> float:
        return self.received * 8 / self.seconds


class LoadGenerator(ABC):
    @abstractmethod
    def run(self, a: Endpoint, b: Endpoint, load: Load, keep: Keep, pace: Pace | None = None) -> list[Flow]:
        """One trial. It hands its raw output to `keep`, also when the trial fails."""


def cpu_seconds(stat: str) -> float:
    """Of a process and its children that have ended, from its line in /proc/PID/stat."""
    after_name = stat.rpartition(")")[2].split()
    return sum(map(int, after_name[11:15])) * TICK
