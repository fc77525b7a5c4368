"""Gives the link its rate, MTU, delay and loss, for as long as a trial lasts."""

import re
from collections.abc import Callable

from pqlab.config.scenario import Link
from pqlab.hosts.changes import Changes
from pqlab.hosts.process import CommandError
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.wire import ETHERNET_HEADER, FRAME_OVERHEAD, MIN_FRAME
from pqlab.model.errors import UnavailableError

# The bucket must ride out a late timer, yet what it holds at the start counts as goodput.
_BURST_SHARE = 0.0025  # of a trial
_MOST_BURST_SECONDS = 0.02
_QUEUE = "20ms"
_NETEM_PACKETS = "1000000"  # Its default of 1,000 would drop what a long, fast link holds.
_OFFLOADS = {"tso": "tcp-segmentation-offload", "gso": "generic-segmentation-offload"}


def mtu_of(node: Node, interface: str) -> int:
    shown = node.run("ip", "-oneline", "link", "show", "dev", interface)
    return int(shown.partition(" mtu ")[2].split()[0])


def shape(topology: Topology, link: Link, mtu: int, seconds: int, changes: Callable[[Node], Changes]) -> None:
    for node in topology.nodes if link.mtu else ():
        for interface in filter(None, [node.interface, node.inward]):
            before = mtu_of(node, interface)
            # Jumbo frames must also reach the gateways, but a small MTU is the link's alone.
            if mtu > before or (mtu < before and node in topology.gateways and interface == node.interface):
                setting = ["ip", "link", "set", "dev", interface, "mtu"]
                changes(node).make([*setting, str(mtu)], [*setting, str(before)])
    for gateway in topology.gateways:
        _queue(changes(gateway), gateway, link, mtu, seconds)


def _queue(changes: Changes, gateway: Node, link: Link, mtu: int, seconds: int) -> None:
    add = ["tc", "qdisc", "add", "dev", gateway.interface]
    place, undo = ["root"], ["tc", "qdisc", "delete", "dev", gateway.interface, "root"]
    if link.delay or link.loss or link.rate:
        _send_single_frames(changes, gateway.interface)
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
