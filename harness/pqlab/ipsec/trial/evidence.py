"""Judges what the link and the counters showed. Pure."""

import ipaddress
from collections import Counter
from collections.abc import Mapping, Sequence

from pqlab.ipsec.keying.base import Counters, Keying
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.outcome import judged, not_made
from pqlab.ipsec.trial.capture import Packet
from pqlab.model.records import Check
from pqlab.traffic import frames
from pqlab.traffic.base import Direction

# A few fragments are other traffic's, or come before the path's MTU is learned.
_STRAY_FRAGMENTS = 0.01


def _level_of(layout: Layout) -> dict[str, int]:
    return {
        str(ipaddress.ip_address(point.address)): number
        for number, level in enumerate(layout.levels)
        for point in level.points
    }


def on_plain_link(packets: Sequence[Packet]) -> Check:
    """The control for the other captures: it shows that clear text is seen where there is some."""
    clear = sum(packet.shows_payload for packet in packets)
    faults = [] if clear else ["the load was not seen on the link, so it took another way"]
    return judged("clear-on-link", faults, f"{clear} of {len(packets)} captured packets show the payload")


def on_link(layout: Layout, packets: Sequence[Packet], spis: set[int] | None, *, is_esp: bool) -> Check:
    """Only the outermost layer may show. `spis` are its own, if they are known."""
    level_of = _level_of(layout)
    faults = []
    for level, count in Counter(level_of[packet.source] for packet in packets).items():
        if level == len(layout.spans):
            faults.append(f"traffic went around the tunnel: {count} packets crossed the link in the clear")
        elif level:
            seen = f"{count} of its packets were on the link"
            faults.append(f"layer {level + 1} bypasses layer {level}: {seen}")
    outermost = [packet for packet in packets if level_of[packet.source] == 0]
    if readable := sum(packet.shows_payload for packet in outermost):
        faults.append(f"the payload can be read in {readable} of the tunnel's packets")
    if not is_esp:
        faults += [] if packets else ["nothing was seen on the link"]
        return judged("no-clear-text", faults, f"none in {len(packets)} captured packets")
    esp = [packet for packet in outermost if packet.kind == "esp"]
    if not faults and len({packet.source for packet in esp}) < 2:
        faults.append("the link did not carry ESP in both directions")
    if spis is not None and (foreign := {packet.spi for packet in esp} - spis):
        faults.append(f"the link carried ESP of {len(foreign)} SAs that are not the tunnel's")
    return judged("esp-on-link", faults, f"{len(esp)} sampled packets are the tunnel's ESP; none is in clear")


def counted(
    keying: Keying | None,
    before: Sequence[Counters] | None,
    after: Sequence[Counters] | None,
    delivered: Mapping[Direction, int],
) -> Check:
    """Each byte that a receiver got must have been counted at both ends, where headers only add to it.

    While keys rotate, only the receiver's count is whole: a sender's SA goes before it is read.
    """
    name, what = ("sa-counters", f"layer {keying.span.number}") if keying else ("link-counters", "the link")
    if not (before and after):
        return not_made(name, f"{what} has no counters command")
    faults, shares = [], []
    for direction, payload in delivered.items():
        sender, receiver = frames.ends(direction)
        seen = after[receiver].received - before[receiver].received
        if not (keying and keying.rotates):
            seen = min(seen, after[sender].sent - before[sender].sent)
        shares.append(f"{seen:,} B for {payload:,} B of payload")
        if seen < payload:
            faults.append(f"traffic went around {what}, which counted {shares[-1]}")
    if (
        faults
        and keying
        and keying.rotates
        and keying.span.layer.ike
        and keying.span.layer.offload == "packet"
    ):
        return not_made(name, f"{what}'s SAs were deleted before the NIC had counted their last packets")
    return judged(name, faults, f"{what} counted {', and '.join(shares)}")


def fragmented(fragments: int, packets: float, *, predicted: bool) -> Check:
    faults = []
    if not predicted and fragments > max(packets * _STRAY_FRAGMENTS, 10):
        faults.append(f"the hosts made {fragments:,} IP fragments, though the MTUs should need none")
    said = f"{fragments:,} IP fragments" + (", as the MTUs imply" if predicted and fragments else "")
    return judged("fragmentation", faults, said)
