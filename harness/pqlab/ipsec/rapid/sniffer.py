"""When each SA was first seen on the link, as the paper's sniffer found it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.hosts.service import Service
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.rapid.gateway.kernel import PORT
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.wire import IP_HEADER

_LIMIT = 200_000  # packets
_FEWEST_KEYS = 3
_FIRST_SEEN = re.compile(r"^([\d.]+) \S+ \S+ > \S+ ESP\(spi=0x(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class SeenPeriod:
    mean: float
    longest: float  # between two keys that followed each other
    keys: int  # that took their turn between the first and the last that were seen
    seen: int


def start(gateway: Node, end: int, layout: Layout) -> Service:
    """Takes each SA's first two packets, lest the link lose one; and any control message without AH."""
    own, far = layout.levels[0].addresses(end)
    ip, protocol = ("ip", 9) if layout.family == "ipv4" else ("ip6", 6)
    first = f"{ip}[{protocol}] = 50 and {ip}[{IP_HEADER[layout.family] + 4}:4] <= 2"
    argv = ["tcpdump", "-i", gateway.interface, "-n", "-tt", "-Z", "root", "--immediate-mode", "-B", "8192"]
    argv += ["--no-promiscuous-mode", "-s", "128", "-c", str(_LIMIT)]
    wanted = f"{ip} and src {own} and dst {far} and (({first}) or udp port {PORT})"
    return Service(gateway.tools, [*argv, wanted])


def unauthenticated(printed: str) -> int:
    return printed.count(f".{PORT}: UDP")


def period(printed: str, turns: Mapping[int, int]) -> SeenPeriod | None:
    """The times are the link's. The sender's order of SPIs tells of keys that had no packet to carry."""
    seen: dict[int, float] = {}
    for at, spi in _FIRST_SEEN.findall(printed):
        if turn := turns.get(int(spi, 16)):
            seen.setdefault(turn, float(at))
    order = sorted(seen)[1:]  # The first may have been in use before the traffic began.
    if len(order) < _FEWEST_KEYS:
        return None
    keys = order[-1] - order[0]
    longest = max((seen[turn + 1] - seen[turn] for turn in order if turn + 1 in seen), default=0)
    return SeenPeriod((seen[order[-1]] - seen[order[0]]) / keys, longest, keys + 1, len(order))
