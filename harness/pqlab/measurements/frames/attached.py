"""Puts a generator of frames at both ends of a testbed. It cannot encrypt, so it stands outside the gateways.

It sends from one host's address to the other's, so the tunnels need know nothing of it.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pqlab.hosts.changes import Changes
from pqlab.ipsec.testbeds import cables, wiring
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.context import TrialContext
from pqlab.measurements.frames import trex_server
from pqlab.model.errors import UnavailableError
from pqlab.traffic import tcpreplay
from pqlab.traffic.frames import FrameGenerator, Port
from pqlab.traffic.trex.generator import Trex, acquired

Recorder = Callable[[bytes], object]

_NEXT_HOPS = {"ipv4": "198.19.255.254", "ipv6": "fe80::7071"}  # Only the gateway knows TRex by them.


@dataclass(frozen=True)
class AttachedGenerator:
    generator: FrameGenerator
    version: str
    interfaces: Sequence[str]  # the gateways' own, which face it
    # While it lasts, the gateways deliver to the generator what is meant for the hosts.
    receiving: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext


def _tcpreplay(context: TrialContext, record: Recorder) -> AttachedGenerator:
    """On the hosts themselves."""
    ends = []
    for point, gateway in zip(context.layout.levels[-1].points, context.topology.gateways, strict=True):
        host = point.node
        macs = {"mac": _mac(host, host.interface), "gateway_mac": _mac(gateway, gateway.inward)}
        ends.append(tcpreplay.ReplayEnd(host.tools, host.interface, Port(address=point.address, **macs)))
    shown = ends[0].tools.run(["tcpreplay", "--version"], timeout=30)
    inward = [str(gateway.inward) for gateway in context.topology.gateways]
    version = (shown.stdout + shown.stderr).decode().split()[2]
    return AttachedGenerator(tcpreplay.Tcpreplay(ends, record), version, inward)


def _trex(context: TrialContext, record: Recorder) -> AttachedGenerator:
    """Beside the hosts, whose place it takes during the load."""
    settings, gateways = context.topology.trex, context.topology.gateways
    if not settings:
        raise UnavailableError(
            "this testbed has no TRex.", "Give the testbed a TRex in the lab file, or use tcpreplay."
        )
    if not context.layout.levels[-1].is_ours:
        raise UnavailableError(
            "this scenario runs between the hosts' own addresses, so TRex would be handed their other "
            "traffic too.",
            "Use tcpreplay, or a testbed with no host_a and host_b.",
        )
    rpc = trex_server.reach(context, settings, record)
    handlers = context.undo.enter_context(acquired(rpc, settings.ports, force=settings.force))
    interfaces = settings.interfaces or [str(gateway.inward) for gateway in gateways]
    addresses = [point.address for point in context.layout.levels[-1].points]
    trex = Trex(rpc, handlers, addresses, [_mac(*place) for place in zip(gateways, interfaces, strict=True)])

    @contextlib.contextmanager
    def receiving() -> Iterator[None]:
        with contextlib.ExitStack() as undo:
            for end, gateway in enumerate(gateways):
                changes = undo.enter_context(Changes(gateway.tools))
                port, interface = trex.ports[end], interfaces[end]
                cables.await_carrier(gateway.tools, interface)
                _divert(changes, context.layout.family, interface, port, addresses[1 - end])
                context.planes[gateway].divert(changes, port.address, interface, port.mac)
            yield

    return AttachedGenerator(trex, rpc.call("get_version")["version"], interfaces, receiving)


def _divert(changes: Changes, family: str, interface: str, port: Port, far_host: str) -> None:
    """Only what comes from the far host, so that the near one stays within everyone else's reach."""
    hop, device = _NEXT_HOPS[family], ["dev", interface]
    for what, words in [
        ("neighbour", [hop, "lladdr", port.mac, *device]),
        ("route", [port.address, "via", hop, *device, "onlink", "table", wiring.FIRST]),
        ("rule", ["priority", wiring.FIRST, "from", far_host, "to", port.address, "table", wiring.FIRST]),
    ]:
        wiring.add(changes, family, what, words)


def _mac(node: Node, interface: str | None) -> str:
    return node.run("ip", "-brief", "link", "show", "dev", str(interface)).split()[2]


# A new generator of frames is a file in `traffic`, a row here, and its name in `traffic.FRAME_GENERATORS`.
ATTACHERS = {"tcpreplay": _tcpreplay, "trex": _trex}
