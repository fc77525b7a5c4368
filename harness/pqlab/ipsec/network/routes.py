"""Routes for a trial. They lead only to addresses of pqlab's own, so nobody else's traffic meets them.

Between a machine's own addresses, packets go where that machine sends them. The rules, by priority:

    217    a cut link, TRex's ports and VPP's share, all by our own addresses or ports
    218    our table; and, while a user's tunnel is up, a way for its two hosts past the next rule
    219    drops what came in at an interface that forwards only because we made it
    32768  while a user's tunnel is up, a way to its gateway for a host that has no route at all
"""

import re
from collections.abc import Callable, Iterator

from pqlab.hosts.changes import Changes
from pqlab.ipsec.network.layout import Layout, Level
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.testbeds.wiring import FIRST, OURS, PAST_FENCE, add
from pqlab.model.errors import UnavailableError

_LAST = "32768"  # after the tables `main` and `default`
_NO_ROUTE = "Network is unreachable"


def lay(topology: Topology, layout: Layout, changes: Callable[[Node], Changes]) -> None:
    """The addresses, and the routes that no layer has a part in."""
    family = layout.family
    for node in topology.nodes:
        if not node.shared:  # A shared one has the rule while the testbed is open.
            add(changes(node), family, "rule", ["priority", OURS, "table", OURS])
    for number, level in enumerate(layout.levels):
        for end, point in enumerate(level.points):
            node, gateway = point.node, topology.gateways[end]
            if point.added:
                flags = ["nodad"] if family == "ipv6" else []
                add(changes(node), family, "address", [point.address, "dev", "lo", *flags])
            if number and layout.levels[number - 1].points[end].node is node:
                continue  # It is inside a layer when it leaves the node.
            lead(changes(node), node, family, level, end)
            if node is gateway or not gateway.shared:
                continue
            if number == 0:
                lead(changes(gateway), gateway, family, level, end)
            if point.is_ours:
                inwards = ["via", node.addresses[family]] if point.added else []
                route = [point.address, "table", OURS, *inwards, "dev", str(gateway.inward)]
                add(changes(gateway), family, "route", route)


def lead(
    changes: Changes, node: Node, family: str, level: Level, end: int, device: str | None = None
) -> None:
    """To the level's far address. The route takes with it, when it goes, any MTU that the path taught."""
    far = level.points[1 - end]
    if not far.is_ours:
        return
    if far.address == node.next_hops.get(family):
        device = device or node.interface  # IPv6 refuses a next hop whose own route has one.
    route = [far.address, "table", OURS, *(["dev", device] if device else node.way_out(family))]
    add(changes, family, "route", route + (["mtu", str(level.mtu)] if level.fitted else []))


def admit(topology: Topology, family: str, level: Level, changes: Callable[[Node], Changes]) -> None:
    """Bring the load to the gateways of a user's tunnel, which is up. From there, its own routes hold."""
    for end, point in enumerate(level.points):
        host, gateway, far = point.node, topology.gateways[end], level.points[1 - end]
        if host is gateway or not gateway.shared or level.is_ours:
            continue
        there, back = ["from", point.address, "to", far.address], ["from", far.address, "to", point.address]
        fence = changes(gateway)
        add(fence, family, "rule", ["priority", PAST_FENCE, "nop"])
        for pair in (there, back):
            add(fence, family, "rule", ["priority", OURS, *pair, "goto", PAST_FENCE])
        way = _way(host, point.address, far.address)
        if far.is_ours or way == host.interface:
            continue
        # An address that the testbed lacked until now has no other users.
        is_lent = any(each.address in each.node.lent for each in level.points)
        if way != _NO_ROUTE and not is_lent:
            raise _astray(host, family, far.address, way)
        own = changes(host)
        add(own, family, "route", [far.address, "table", FIRST, *host.way_out(family)])
        add(own, family, "rule", ["priority", FIRST if is_lent else _LAST, *there, "table", FIRST])


def detours(topology: Topology, ends: tuple[Node, Node], family: str) -> Iterator[UnavailableError]:
    """Where the machines' own routes lead off the row, between the own addresses of these two."""
    if not all(family in node.addresses for node in ends):
        return
    for end, gateway in enumerate(topology.gateways):
        near, far = ends[end].addresses[family], ends[1 - end].addresses[family]
        for node in dict.fromkeys([ends[end], gateway]):
            inward = None if node is ends[end] else node.inward
            if node.shared and (way := _way(node, near, far, inward)) != node.interface:
                yield _astray(node, family, far, way)


def _way(node: Node, source: str, destination: str, inward: str | None = None) -> str:
    """The interface by which the node would send such a packet, or else what the kernel has against it."""
    query = ["ip", "route", "get", destination, "from", source, *(["iif", inward] if inward else [])]
    done = node.tools.run(query, timeout=30, check=False)
    found = re.search(r" dev (\S+)", done.text)
    return found[1] if found else done.stderr.decode(errors="replace").rpartition(": ")[2].strip()


def _astray(node: Node, family: str, destination: str, way: str) -> UnavailableError:
    does = f"does not pass traffic for {destination} on" if " " in way else f"reaches {destination} by {way}"
    return UnavailableError(
        f"{node.name} {does}, and the testbed needs it to use {node.interface}. pqlab will not reroute "
        "traffic that may be someone else's.",
        f"If no tunnel of yours is meant to carry it, give {node.name} "
        f"the route `{destination} {' '.join(node.way_out(family))}`, and let a gateway forward.",
    )
