"""Watches the link with tcpdump. It sees only packets between the scenario's own addresses."""

import ipaddress
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pqlab.hosts.base import Host
from pqlab.hosts.service import Service
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.rapid.gateway import kernel as rapid
from pqlab.ipsec.testbeds.base import Node, Tap, Topology
from pqlab.ipsec.wire import ETHERNET_HEADER, IP_HEADER, UDP_HEADER
from pqlab.model.errors import PqlabError
from pqlab.traffic.base import PATTERN

LIMIT = 20_000  # packets
_SNAP_BYTES = 400
_IN_A_ROW = 4  # Taken singly, the sample could be the same fragment of every datagram.
_FIRST = 8  # Each SA's first packets are all taken.
_ESP, _AH, _UDP, _IPV6_FRAGMENT = 50, 51, 17, 44
_IKE_PORT, _NAT_PORT = 500, 4500
_TLS_PORT = 15301  # the outermost layer's
_PING_PATTERN_AT = 28  # ICMP's header, then two patterns, over which ping writes the time
_PCAP_HEADER, _RECORD_HEADER = 24, 16
_LINK_HEADERS = {1: ETHERNET_HEADER, 276: 20}  # by link type: Ethernet, and Linux's for the interface `any`


@dataclass(frozen=True)
class Packet:
    source: str
    destination: str
    length: int  # of the frame, without its FCS
    kind: Literal["esp", "ike", "fragment", "other"]
    spi: int | None
    is_fragment: bool  # of IP, or of IKE (RFC 7383)
    payload: bytes  # its beginning

    @property
    def shows_payload(self) -> bool:
        """Whether what pqlab sent can be read in it."""
        return PATTERN * 2 in self.payload


def places(topology: Topology) -> Sequence[tuple[Tap | Node, int | None]]:
    """Where to capture, and which end's packets.

    Without a tap, each gateway shows its own side's. The other side's would show again once decrypted.
    """
    return [(topology.tap, None)] if topology.tap else [(topology.gateways[0], 0), (topology.gateways[1], 1)]


def start(place: Tap | Node, end: int | None, layout: Layout, *, one_in: int, limit: int) -> Service:
    """Take all that is not the outermost layer's ESP, and `one_in` (a power of two) of what is.

    The kernel does the choosing, so the watch costs little however fast the link is.
    """
    # By address, and not by `outbound`: with that, libpcap loses the first packet.
    ways = {None: "host {0} and host {1}", 0: "src {0} and dst {1}", 1: "src {1} and dst {0}"}
    pairs = [f"({ways[end].format(*level.addresses(0))})" for level in layout.levels]
    ip = "ip" if layout.family == "ipv4" else "ip6"  # or else ARP would match too
    if layout.spans and not layout.levels[0].is_ours and not layout.spans[0].layer.commands:
        pairs[0] = f"({pairs[0]} and ({_of_a_tunnel(layout.family)}))"
    if one_in > 1:
        pairs[0] = f"({pairs[0]} and not ({unsampled(layout.family, one_in)}))"
    expression = f"{ip} and ({' or '.join(pairs)})"
    return tcpdump(place.tools, place.interface, expression, limit, is_tap=end is None)


def tcpdump(tools: Host, interface: str, expression: str, limit: int, *, is_tap: bool) -> Service:
    argv = ["tcpdump", "-i", interface, "-n", "-Z", "root", "--immediate-mode", "-B", "8192", "-w", "-"]
    argv += [] if is_tap else ["--no-promiscuous-mode"]
    return Service(tools, [*argv, "-s", str(_SNAP_BYTES), "-c", str(limit), expression])


def our_ping(family: str) -> str:
    """It must come last in a filter, since a packet that is too short for it ends the filter."""
    ip = "ip" if family == "ipv4" else "ip6"
    return f"{ip}[{IP_HEADER[family] + _PING_PATTERN_AT}:4] = 0x{PATTERN[:4].hex()}"


def _of_a_tunnel(family: str) -> str:
    """What else two machines say to each other is neither ours to store, nor a part of a handshake."""
    protocol = "ip[9]" if family == "ipv4" else "ip6[6]"
    fragment = "ip[6:2] & 0x3fff != 0" if family == "ipv4" else f"{protocol} = {_IPV6_FRAGMENT}"
    ports = [f"port {port}" for port in (_IKE_PORT, _NAT_PORT, _TLS_PORT, rapid.PORT)]
    terms = [f"{protocol} = {_ESP}", f"{protocol} = {_AH}", fragment, *ports, our_ping(family)]
    return " or ".join(f"({term})" for term in terms)


def unsampled(family: str, one_in: int) -> str:
    ip, protocol = ("ip", "ip[9]") if family == "ipv4" else ("ip6", "ip6[6]")
    at = IP_HEADER[family]

    def skipped(esp: int) -> str:
        return f"{ip}[{esp + 4}:4] > {_FIRST} and {ip}[{esp + 4}:4] & {(one_in - 1) * _IN_A_ROW} != 0"

    fragment = "ip[6:2] & 0x1fff != 0" if family == "ipv4" else f"{protocol} = {_IPV6_FRAGMENT}"
    in_udp = f"{protocol} = {_UDP} and {ip}[{at + 2}:2] = {_NAT_PORT} and {ip}[{at + UDP_HEADER}:4] != 0"
    bare = f"{protocol} = {_ESP} and {skipped(at)}"
    control = f"{protocol} = {_AH} and {ip}[{at}] = {_UDP}"  # Rapid rekeying's messages have their own watch.
    return f"({control}) or ({fragment}) or ({bare}) or ({in_udp} and {skipped(at + UDP_HEADER)})"


def read(pcap: bytes) -> list[Packet]:
    if len(pcap) < _PCAP_HEADER:
        raise PqlabError("tcpdump wrote no capture of the link.")
    order = ">" if pcap[0] == 0xA1 else "<"
    header = _LINK_HEADERS.get(struct.unpack_from(f"{order}I", pcap, 20)[0])
    if not header:
        raise PqlabError("the link is not Ethernet, so its capture cannot be read.")
    packets, at = [], _PCAP_HEADER
    while at + _RECORD_HEADER <= len(pcap):
        kept, length = struct.unpack_from(f"{order}II", pcap, at + 8)
        at += _RECORD_HEADER + kept
        packets.append(_packet(pcap[at - kept + header : at], length - header + ETHERNET_HEADER))
    return packets


def _packet(ip: bytes, length: int) -> Packet:
    head = ip.ljust(48, b"\0")  # A runt on the link must not end the reading.
    if head[0] >> 4 == 4:
        addresses, protocol, body = (head[12:16], head[16:20]), head[9], ip[(head[0] & 15) * 4 :]
        flags = int.from_bytes(head[6:8], "big")
        offset, is_fragment = flags & 0x1FFF, bool(flags & 0x3FFF)
    else:
        addresses, protocol, body = (head[8:24], head[24:40]), head[6], ip[40:]
        offset, is_fragment = 0, protocol == _IPV6_FRAGMENT
        if is_fragment:
            protocol, offset, body = head[40], int.from_bytes(head[42:44], "big") >> 3, body[8:]
    source, destination = (str(ipaddress.ip_address(address)) for address in addresses)
    ports = {int.from_bytes(body[:2], "big"), int.from_bytes(body[2:4], "big")} if protocol == _UDP else set()
    inside = body[UDP_HEADER:]
    if offset:
        return Packet(source, destination, length, "fragment", None, True, body)
    if protocol == _ESP or (_NAT_PORT in ports and len(inside) >= 8 and any(inside[:4])):
        spi = int.from_bytes((body if protocol == _ESP else inside)[:4], "big")
        return Packet(source, destination, length, "esp", spi, is_fragment, body)
    if ports & {_IKE_PORT, _NAT_PORT}:
        ike = inside[4:] if _NAT_PORT in ports else inside  # RFC 3948, 2.2: four zeros tell IKE from ESP.
        is_fragment |= ike[16:17] == b"\x35"  # Its first payload is an Encrypted Fragment (53).
        return Packet(source, destination, length, "ike", None, is_fragment, body)
    return Packet(source, destination, length, "other", None, is_fragment, body)
