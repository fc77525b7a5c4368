"""Finds the tunnel that is up between two inner addresses: it pings, and sees which SAs count the pings.

That works alike for policies, XFRM interfaces, VTIs and marks, and it changes nothing.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.hosts.base import Host
from pqlab.ipsec.testbeds import kernel_sas
from pqlab.ipsec.testbeds.kernel_sas import KernelSa
from pqlab.ipsec.wire import Wrap
from pqlab.model.errors import PqlabError
from pqlab.traffic import ping
from pqlab.traffic.base import Endpoint

PROBE_BYTES = 333  # of each ping. A capture takes all ESP of about this size.
_PROBES, _SECONDS = 3, 10
_INTO_ESP = ("xfrm", "vti", "vti6")  # kinds of device that add no header, and drop what no SA takes
_INTO_A_PROGRAM = ("tun", "wireguard")
_WITH_A_HEADER = ("gre", "gretap", "ip6gre", "ip6gretap", "ipip", "ip6tnl", "sit", "vxlan", "geneve")


@dataclass(frozen=True)
class Device:
    name: str
    index: int
    mtu: int
    kind: str | None  # of a virtual one


@dataclass(frozen=True)
class TunnelSide:
    endpoint: Endpoint
    is_root: bool
    entry: Device  # by which the machine routes the far inner address
    carrier: Device  # by which the ESP leaves, as far as that is known
    mtu: int  # of the route to the far inner address
    entrances: frozenset[int]  # the devices that see clear text on its way into a tunnel
    sending: Sequence[KernelSa]  # those that carried the pings
    receiving: Sequence[KernelSa]


@dataclass(frozen=True)
class ExistingTunnel:
    sides: tuple[TunnelSide, TunnelSide]

    @property
    def family(self) -> str:
        return "ipv6" if ":" in self.sides[0].endpoint.address else "ipv4"

    @property
    def is_root(self) -> bool:
        return all(side.is_root for side in self.sides)

    @property
    def sas(self) -> list[KernelSa]:
        return [sa for side in self.sides for sa in (*side.sending, *side.receiving)]

    @property
    def wrap(self) -> Wrap | None:
        """None unless both directions have one known overhead, with no other header, such as GRE's."""
        wraps = {sa.wrap for sa in self.sas}
        is_bare = not any(side.entry.kind in _WITH_A_HEADER for side in self.sides)
        return wraps.pop() if len(wraps) == 1 and is_bare else None

    def probe(self) -> None:
        _probe(self.sides[0].endpoint, self.sides[1].endpoint)


def find(a: Endpoint, b: Endpoint, are_root: Sequence[bool]) -> ExistingTunnel:
    before = [kernel_sas.read(end.host) or [] for end in (a, b)]
    _probe(a, b)
    grown = [_grown(old, kernel_sas.read(end.host) or []) for old, end in zip(before, (a, b), strict=True)]
    if all(are_root):  # The SAs of other tunnels may be busy too, but only this one's are on both machines.
        common = {sa.spi for sa in grown[0]} & {sa.spi for sa in grown[1]}
        grown = [[sa for sa in sas if sa.spi in common] for sas in grown]
    else:
        grown = [[], []]
    return ExistingTunnel((_side(a, b, are_root[0], grown[0]), _side(b, a, are_root[1], grown[1])))


def _probe(a: Endpoint, b: Endpoint) -> None:
    argv = [*ping.command(a, b, 0.2), "-s", str(PROBE_BYTES), "-c", str(_PROBES), "-w", str(_SECONDS)]
    if (done := a.host.run(argv, timeout=_SECONDS + 30, check=False)).status:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise PqlabError(
            f"{a.host.name} gets no answer from {b.host.name} when it pings {b.address} from {a.address}"
            + (f" ({said})." if said else "."),
            "Bring the tunnel up, and let ICMP through it. pqlab does not set it up.",
        )


def _grown(before: Sequence[KernelSa], after: Sequence[KernelSa]) -> list[KernelSa]:
    """By one ping at least: the first may have been what brought a tunnel up on demand."""
    carried = {(sa.line, sa.spi): sa.carried for sa in before}
    return [sa for sa in after if sa.carried - carried.get((sa.line, sa.spi), 0) >= PROBE_BYTES]


def _side(own: Endpoint, far: Endpoint, is_root: bool, sas: Sequence[KernelSa]) -> TunnelSide:
    devices = _devices(own.host)
    addresses = set(re.findall(r" inet6? ([^/ ]+)", _ip(own.host, "address")))
    sending = [sa for sa in sas if sa.source in addresses]
    name, mtu = _route(own.host, own.address, far.address)
    entry = carrier = devices[name]
    if sending:
        carrier = devices[_route(own.host, sending[0].source, sending[0].destination)[0]]
    entrances = {device.index for device in devices.values() if device.kind in _INTO_ESP}
    is_inside_esp = entry.kind in _WITH_A_HEADER and entry != carrier
    if is_inside_esp or (entry.kind in _INTO_A_PROGRAM and not sending):
        entrances.add(entry.index)
    receiving = [sa for sa in sas if sa not in sending]
    return TunnelSide(
        own, is_root, entry, carrier, mtu or entry.mtu, frozenset(entrances), sending, receiving
    )


def _ip(host: Host, *words: str) -> str:
    return host.run(["ip", "-oneline", *words], timeout=60).text


def _devices(host: Host) -> dict[str, Device]:
    found = {}
    for line in _ip(host, "-details", "link").splitlines():
        if head := re.match(r"(\d+): ([^:@]+)\S* .*? mtu (\d+)", line):
            kind = re.search(r"promiscuity [^\\]*\\\s+(\w+)", line)
            found[head[2]] = Device(head[2], int(head[1]), int(head[3]), kind[1] if kind else None)
    return found


def _route(host: Host, source: str, destination: str) -> tuple[str, int | None]:
    """Its device, and its own MTU if it has one."""
    route = _ip(host, "route", "get", destination, "from", source)
    device, mtu = re.search(r" dev (\S+)", route), re.search(r" mtu (?:lock )?(\d+)", route)
    if not device:
        raise PqlabError(f"{host.name} has no route from {source} to {destination}.")
    return device[1], int(mtu[1]) if mtu else None
