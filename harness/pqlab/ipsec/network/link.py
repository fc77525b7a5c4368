"""Gives the link its rate, MTU, delay and loss, for as long as a trial lasts."""

import re
from collections.abc import Callable

from pqlab.config.scenario import Link
from pqlab.hosts.changes import Changes
from pqlab.hosts.process import CommandError
from pqlab.ipsec.testbeds import cables
from pqlab.ipsec.testbeds.base import Node, Tap, Topology
from pqlab.ipsec.wire import ETHERNET_HEADER, FRAME_OVERHEAD, MIN_FRAME
from pqlab.model.errors import UnavailableError
from pqlab.model.groups import distinct

# The bucket must ride out a late timer, yet what it holds at the start counts as goodput.
_BURST_SHARE = 0.0025  # of a trial
_MOST_BURST_SECONDS = 0.02
_QUEUE = "20ms"
_NETEM_PACKETS = "1000000"  # Its default of 1,000 would drop what a long, fast link holds.
_OFFLOADS = {"tso": "tcp-segmentation-offload", "gso": "generic-segmentation-offload"}


def mtu_of(place: Node | Tap, interface: str) -> int:
    shown = place.tools.run(["ip", "-oneline", "link", "show", "dev", interface], timeout=30).text
    return int(shown.partition(" mtu ")[2].split()[0])


def shape(
    topology: Topology, link: Link, mtu: int, seconds: int, changes: Callable[[Node | Tap], Changes]
) -> None:
    for place, interface in ports(topology) if link.mtu else ():
        before = mtu_of(place, interface)
        # Jumbo frames must also reach the gateways, but a small MTU is the link's alone.
        if mtu > before or (mtu < before and place in topology.gateways and interface == place.interface):
            setting = ["ip", "link", "set", "dev", interface, "mtu"]
            changes(place).make([*setting, str(mtu)], [*setting, str(before)])
    for gateway in topology.gateways if link.delay or link.loss or link.rate else ():
        _send_single_frames(changes(gateway), gateway.interface)
    # These changes may have reset a NIC, and so may the undoing of the last trial's.
    cables.await_answers(topology)
    for gateway in topology.gateways:
        _queue(changes(gateway), gateway, link, mtu, seconds)


def ports(topology: Topology) -> list[tuple[Node | Tap, str]]:
    """Every interface that the load crosses, or is seen on."""
    found: list[tuple[Node | Tap, str]] = [
        (node, interface)
        for node in topology.nodes
        for interface in (node.interface, node.inward)
        if interface
    ]
    if topology.trex and topology.trex.interfaces:
        found += zip(topology.gateways, topology.trex.interfaces, strict=True)
    if topology.tap:
        found.append((topology.tap, topology.tap.interface))
    return distinct(found)


def _queue(changes: Changes, gateway: Node, link: Link, mtu: int, seconds: int) -> None:
    add = ["tc", "qdisc", "add", "dev", gateway.interface]
    place, undo = ["root"], ["tc", "qdisc", "delete", "dev", gateway.interface, "root"]
    if link.delay or link.loss:
        netem = ["netem", "limit", _NETEM_PACKETS, "loss", f"{link.loss * 100:f}%"]
        netem += ["delay", f"{link.delay * 1e6:.0f}us", f"{link.jitter * 1e6:.0f}us"]
        try:
            changes.make([*add, *place, "handle", "1:", *netem], undo)
        except CommandError as error:
            if "unknown" not in error.output.lower():
                raise
            raise UnavailableError(
                f"delay and loss need netem, which the kernel of {gateway.name} lacks.",
                "Load sch_netem, or use --testbed guest.",
            ) from None
        place, undo = ["parent", "1:"], [":"]
    if link.rate:
        held = min(seconds * _BURST_SHARE, _MOST_BURST_SECONDS)
        burst = max(link.rate / 8 * held, 2 * (mtu + ETHERNET_HEADER + FRAME_OVERHEAD))
        tbf = ["tbf", "rate", f"{link.rate:.0f}bit", "burst", f"{burst:.0f}", "latency", _QUEUE]
        tbf += ["overhead", str(FRAME_OVERHEAD), "mpu", str(MIN_FRAME + FRAME_OVERHEAD)]
        changes.make([*add, *place, *tbf], undo)


def _send_single_frames(changes: Changes, interface: str) -> None:
    """The queue would charge one frame's overhead, or draw one loss, for a whole batch of segments."""
    features = changes.make(["ethtool", "--show-features", interface])
    for short, name in _OFFLOADS.items():
        if re.search(rf"{name}: on(?! \[fixed)", features):
            setting = ["ethtool", "--features", interface, short]
            changes.make([*setting, "off"], [*setting, "on"])
