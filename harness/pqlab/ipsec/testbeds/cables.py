"""Waits until a testbed's cables carry packets.

A port has no carrier for some seconds after it comes up, and many NICs reset at a new MTU. A switch that runs
the spanning tree protocol then blocks the port for 30 s more.
"""

import time

from pqlab.hosts.base import Host
from pqlab.ipsec.testbeds.base import Topology
from pqlab.model.errors import PqlabError
from pqlab.traffic import ping
from pqlab.traffic.base import Endpoint

_SECONDS = 45
_PAUSE = 0.2


def await_answers(topology: Topology) -> None:
    """Until each of the machines answers its neighbour. pqlab resets no link under a user's own tunnel."""
    if topology.existing:
        return
    a, b = topology.gateways
    cables = [(a, b, b.addresses)]
    cables += [
        (h, g, h.next_hops) for h, g in zip(topology.hosts, topology.gateways, strict=True) if h is not g
    ]
    for one, other, addresses in cables:
        family = next((each for each in one.addresses if each in addresses), None)
        if not (family and one.shared):
            continue
        near, far = Endpoint(one.tools, one.addresses[family]), Endpoint(other.tools, addresses[family])
        if not ping.answers(near, far, _SECONDS):
            raise PqlabError(
                f"{one.name} gets no answer from {other.name} at {far.address}, on {one.interface}.",
                "Check the cables, the lab file's interfaces and addresses, and any firewall.",
            )
    if topology.tap:
        await_carrier(topology.tap.tools, topology.tap.interface)


def await_carrier(tools: Host, interface: str) -> None:
    """For a port whose neighbour answers no ping, as TRex and a mirror port do not."""
    deadline = time.monotonic() + _SECONDS
    while "LOWER_UP" not in tools.run(["ip", "-oneline", "link", "show", "dev", interface], timeout=30).text:
        if time.monotonic() > deadline:
            problem = f"{interface} on {tools.name} has had no carrier for {_SECONDS} s."
            raise PqlabError(problem, "Check its cable, and the lab file's interfaces.")
        time.sleep(_PAUSE)
