"""The wire model: what a link can carry once every header is paid for."""

from dataclasses import dataclass

from pqlab.config.proposals import Proposal

IP_HEADER = {"ipv4": 20, "ipv6": 40}
ETHERNET_HEADER, FCS = 14, 4
FRAME_OVERHEAD = 24  # what the wire spends beyond a captured frame: preamble 8, FCS 4, gap 12
MIN_FRAME = 60  # without its FCS
UDP_HEADER = 8
_TCP_HEADER, _TCP_TIMESTAMPS = 20, 12
_ESP_HEADER, _ESP_TRAILER = 8, 2  # SPI and sequence number; pad length and next header (RFC 4303, 2)
_IPV6_FRAGMENT_HEADER = 8


@dataclass(frozen=True)
class Wrap:
    """What one layer of tunnel-mode ESP adds to a packet."""

    fixed: int
    block: int

    @classmethod
    def of(cls, esp: Proposal, family: str, *, udp: bool) -> "Wrap":
        outer = IP_HEADER[family] + (UDP_HEADER if udp else 0)
        return cls(outer + _ESP_HEADER + esp.cipher.iv + esp.icv, esp.cipher.block)

    def around(self, packet: int) -> int:
        return self.fixed + -(-(packet + _ESP_TRAILER) // self.block) * self.block

    def largest_in(self, mtu: int) -> int:
        return (mtu - self.fixed) // self.block * self.block - _ESP_TRAILER


@dataclass(frozen=True)
class WireModel:
    family: str
    wraps: tuple[Wrap, ...]  # outermost first
    mtus: tuple[int, ...]  # the link's, then the one inside each layer

    @property
    def largest_datagram(self) -> int:
        return self.mtus[-1] - IP_HEADER[self.family] - UDP_HEADER

    def packets(self, packet: int) -> list[int]:
        """The IP packets that cross the link for one that a host sends."""
        sizes = self._fragments(packet, self.mtus[-1])
        for wrap, mtu in zip(reversed(self.wraps), reversed(self.mtus[:-1]), strict=True):
            sizes = [piece for size in sizes for piece in self._fragments(wrap.around(size), mtu)]
        return sizes

    def wire_bytes(self, packet: int) -> int:
        return sum(max(size + ETHERNET_HEADER, MIN_FRAME) + FRAME_OVERHEAD for size in self.packets(packet))

    def tcp_packet(self, mss: int | None = None) -> int:
        return min(self.mtus[-1], mss + IP_HEADER[self.family] + _TCP_HEADER) if mss else self.mtus[-1]

    def udp_packet(self, datagram: int) -> int:
        return datagram + UDP_HEADER + IP_HEADER[self.family]

    def tcp_goodput(self, rate: float, mss: int | None = None, *, both_ways: bool = False) -> float:
        """With Linux's defaults: timestamps, and an acknowledgement for every second segment."""
        headers = IP_HEADER[self.family] + _TCP_HEADER + _TCP_TIMESTAMPS
        packet = self.tcp_packet(mss)
        cost = self.wire_bytes(packet) + (self.wire_bytes(headers) / 2 if both_ways else 0)
        return rate * (packet - headers) / cost

    def udp_goodput(self, rate: float, datagram: int) -> float:
        return rate * datagram / self.wire_bytes(self.udp_packet(datagram))

    def _fragments(self, packet: int, mtu: int) -> list[int]:
        if packet <= mtu:
            return [packet]
        header = IP_HEADER[self.family] + (_IPV6_FRAGMENT_HEADER if self.family == "ipv6" else 0)
        step = (mtu - header) // 8 * 8
        payload, sizes = packet - IP_HEADER[self.family], []
        while payload + header > mtu:
            sizes.append(header + step)
            payload -= step
        return [*sizes, header + payload]
