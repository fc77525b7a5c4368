"""Pings: to see that a path works, and to watch its delay and loss while something else loads it."""

import re
import time
from dataclasses import dataclass

from pqlab.hosts.service import Service
from pqlab.traffic.base import PATTERN, Endpoint, Keep

_REPLY = re.compile(r"^\[([\d.]+)\] .* icmp_seq=(\d+) .*time=([\d.]+) ms$", re.MULTILINE)
_SEQUENCE_SPACE = 1 << 16


@dataclass(frozen=True)
class Echo:
    sent: float  # by the controller's time.monotonic()
    round_trip: float | None  # None if it was lost


def command(a: Endpoint, b: Endpoint, interval: float) -> list[str]:
    return ["ping", "-n", "-i", f"{interval:.3f}", "-p", PATTERN.hex(), "-I", a.address, b.address]


def answers(a: Endpoint, b: Endpoint, seconds: int) -> bool:
    """Whether a reply comes in this time. It goes on asking, so a link that loses some does not fail it."""
    argv = [*command(a, b, 0.05), "-c", "1", "-w", str(seconds)]
    deadline = time.monotonic() + seconds
    while a.host.run(argv, timeout=seconds + 30, check=False).status:
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.2)  # ping gives up at an ICMP error, such as for a neighbour whose answer was lost.
    return True


class Pinger(Service):
    def __init__(self, a: Endpoint, b: Endpoint, interval: float) -> None:
        self._offset = min(_clock_offset(a) for _ in range(2))
        super().__init__(a.host, [*command(a, b, interval), "-D"], signal="INT")

    def echoes(self, keep: Keep) -> list[Echo]:
        """Stops it, and returns those up to the last that was answered."""
        keep("ping.txt", self.stop().stdout)
        return read(self.stop().text, self._offset)


def _clock_offset(end: Endpoint) -> float:
    """What turns the host's clock into ours, too large by the time that a line takes to arrive."""
    with end.host.start(["date", "+%s.%N"]) as date:
        theirs = float(date.read_line(30))
        return time.monotonic() - theirs


def read(text: str, offset: float = 0) -> list[Echo]:
    replies: dict[int, Echo] = {}
    latest = 0
    for at, number, milliseconds in _REPLY.findall(text):
        half = _SEQUENCE_SPACE // 2  # The number wraps, and replies may come out of order.
        latest += (int(number) - latest + half) % _SEQUENCE_SPACE - half
        round_trip = float(milliseconds) / 1000
        replies.setdefault(latest, Echo(float(at) - round_trip + offset, round_trip))
    echoes: list[Echo] = []
    for number, reply in sorted(replies.items()):
        lost = number - 1 - len(echoes)
        since = echoes[-1].sent if echoes else reply.sent
        echoes += [Echo(since + (reply.sent - since) * (n + 1) / (lost + 1), None) for n in range(lost)]
        echoes.append(reply)
    return echoes
