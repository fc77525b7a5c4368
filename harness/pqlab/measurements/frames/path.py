"""What a scenario's link could carry of one kind of frame. Pure."""

from dataclasses import dataclass

from pqlab.ipsec.network.layout import Layout
from pqlab.model.errors import UnavailableError
from pqlab.traffic import frames
from pqlab.traffic.frames import Frame


def wire_bits(frame: Frame) -> float:
    """Of a mean frame at layer 1, as the generator sends it."""
    return (frames.mean_size(frame) + frames.GAP) * 8


@dataclass(frozen=True)
class FramePath:
    layout: Layout
    frame: Frame
    rate: float | None  # the link's, in bit/s

    def check(self, mtu: int) -> None:
        """Raises unless such frames can be made, and can cross. `mtu` is that of the hosts' networks."""
        sizes, family = frames.sizes(self.frame), self.layout.family
        if min(sizes) < frames.headers(family):
            raise UnavailableError(f"UDP in {family} needs frames of {frames.headers(family)} B or more.")
        if self._largest > mtu:
            raise UnavailableError(f"frames of {max(sizes)} B need --mtu {self._largest} or more.")
        if family == "ipv6" and self._largest > self.layout.levels[-1].mtu:
            most = self.layout.levels[-1].mtu + frames.FRAMING
            raise UnavailableError(f"frames of over {most} B do not fit, and no gateway fragments IPv6.")

    @property
    def _largest(self) -> int:
        return max(frames.sizes(self.frame)) - frames.FRAMING

    @property
    def may_fragment(self) -> bool:
        wire = self.layout.model
        return not wire or len(wire.packets(self._largest)) > 1

    @property
    def capacity(self) -> float | None:
        """In packet/s, after encapsulation."""
        wire = self.layout.model
        if not (wire and self.rate):
            return None
        shares = frames.shares(self.frame).items()
        return self.rate / 8 / sum(share * wire.wire_bytes(size - frames.FRAMING) for size, share in shares)
