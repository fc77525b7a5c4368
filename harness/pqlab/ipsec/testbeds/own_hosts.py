"""Gives a gateway that is its own host another one, since frames must come to it from outside."""

import contextlib
from dataclasses import replace

from pqlab.hosts.changes import Changes
from pqlab.hosts.namespace import open_namespace
from pqlab.ipsec.testbeds import wiring
from pqlab.ipsec.testbeds.base import Node, Topology

_PORT = "pqlab-lan"
_GATEWAY, _HOST = 1, 2


def apart(topology: Topology, lasting: contextlib.ExitStack) -> Topology:
    """Each new host is a network namespace on its gateway, and has IPv4 alone."""
    hosts, gateways = list(topology.hosts), list(topology.gateways)
    for end, gateway in enumerate(topology.gateways):
        if topology.hosts[end] is gateway:
            hosts[end] = _behind(topology, end, lasting)
            gateways[end] = replace(gateway, inward=_PORT)
    return replace(topology, hosts=(hosts[0], hosts[1]), gateways=(gateways[0], gateways[1]))


def _address(end: int, number: int) -> str:
    return f"198.19.{250 + end}.{number}"


def _behind(topology: Topology, end: int, lasting: contextlib.ExitStack) -> Node:
    gateway, far = topology.gateways[end], topology.gateways[1 - end]
    # Its programs are the gateway's tools, whose root is their working folder.
    namespace = lasting.enter_context(open_namespace(f"the host on {gateway.name}", gateway.tools, "."))
    host = namespace.rooted
    here, there = (lasting.enter_context(Changes(node.tools)) for node in (gateway, far))
    pair = ["type", "veth", "peer", "lan0", "netns", str(namespace.pid)]
    here.make(["ip", "link", "add", _PORT, "up", *pair], ["ip", "link", "delete", _PORT])
    here.make(["ip", "address", "add", f"{_address(end, _GATEWAY)}/24", "dev", _PORT])
    to_trex = [topology.trex.interfaces[end]] if topology.trex and topology.trex.interfaces else []
    wiring.keep_setting(here, f"ipv4/conf/{_PORT}/forwarding", "1")
    for way in ("from", "to"):  # The new host's traffic is all ours, so it passes the rules that follow.
        own = [way, _address(end, _HOST)]
        wiring.add(here, "ipv4", "rule", ["priority", wiring.PAST_FENCE, *own, "nop"])
        wiring.add(here, "ipv4", "rule", ["priority", wiring.FENCE, *own, "goto", wiring.PAST_FENCE])
    wiring.forward(here, dict.fromkeys([gateway.interface, *to_trex]))
    via = far.next_hops.get("ipv4") or gateway.addresses["ipv4"]
    wiring.add(there, "ipv4", "route", [_address(end, _HOST), "via", via, "dev", far.interface])
    for words in [
        ["link", "set", "lan0", "up"],
        ["address", "add", f"{_address(end, _HOST)}/24", "dev", "lan0"],
        ["route", "add", "default", "via", _address(end, _GATEWAY)],
    ]:
        host.run(["ip", *words], timeout=30)
    addresses, next_hops = ({"ipv4": _address(end, number)} for number in (_HOST, _GATEWAY))
    return Node(host=host, tools=host, interface="lan0", addresses=addresses, next_hops=next_hops)
