"""An open testbed, and a scenario that is ready to be tried on it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pqlab.config.scenario import Link, Scenario
from pqlab.ipsec import layout, link, planes, routes
from pqlab.ipsec.keying import KEYINGS
from pqlab.ipsec.keying.base import Keying
from pqlab.ipsec.layout import Layout
from pqlab.ipsec.measure import Measure
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.planes.kernel import Kernel
from pqlab.ipsec.site import Site
from pqlab.ipsec.stack import Stack
from pqlab.ipsec.testbeds.base import Node, Rack
from pqlab.ipsec.turns import Turns
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts

_DESCRIBE = """
uname -r; uname -m; nproc
cat /proc/sys/net/ipv4/tcp_congestion_control 2>/dev/null || echo
sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1 | grep . || echo
cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor 2>/dev/null || echo
ethtool --driver "$1" 2>/dev/null | sed -n 's/^driver: //p'
"""
_DESCRIBED = ("kernel", "machine", "cores", "congestion", "cpu", "governor", "driver")


@dataclass(frozen=True)
class Bench:
    rack: Rack
    planes: Mapping[Node, DataPlane]
    mtu: int  # the link's own

    @classmethod
    def on(cls, rack: Rack) -> "Bench":
        mtu = min(link.mtu_of(gateway, gateway.interface) for gateway in rack.gateways)
        return cls(rack, {node: planes.choose(rack, node) for node in rack.nodes}, mtu)

    def data_plane(self, scenario: Scenario) -> str:
        """Plain traffic is given the testbed's, so that it differs from a tunnel in its subject alone."""
        names = []
        for layer in scenario.file.layers:
            nodes = self.rack.gateways if layer.between == "gateways" else self.rack.hosts
            names += ["external"] if layer.commands else [self.planes[node].name for node in nodes]
        return "+".join(dict.fromkeys(names or [self.planes[node].name for node in self.rack.gateways]))

    def facts(self) -> Facts:
        hosts = {}
        for node in self.rack.nodes:
            lines = node.tools.run(
                ["sh", "-c", _DESCRIBE, "sh", node.interface], timeout=30
            ).text.splitlines()
            found = {name: line for name, line in zip(_DESCRIBED, lines, strict=False) if line}
            hosts[node.name] = found | {"data_plane": self.planes[node].name, "interface": node.interface}
            hosts[node.name] |= (
                {"data_plane_version": version} if (version := self.planes[node].version) else {}
            )
        return {**self.rack.facts, "link_mtu": self.mtu, "tap": bool(self.rack.tap), "hosts": hosts}

    def set_up(self, scenario: Scenario, properties: Link, lasting: contextlib.ExitStack) -> "Setup":
        native = self._is_native(scenario)
        laid = layout.lay_out(scenario, properties, self.rack, self.planes, self.mtu, native=native)
        for span in laid.spans:
            lacking = [node.name for node in span.nodes if not isinstance(self.planes[node], Kernel)]
            if lacking and KEYINGS[span.layer.keying].needs_kernel_esp:
                raise UnavailableError(
                    f"manual keys need the kernel's ESP, which {lacking[0]} lacks. Try --testbed guest."
                )
        return Setup(self, laid, [KEYINGS[span.layer.keying](span, lasting) for span in laid.spans])

    def _is_native(self, scenario: Scenario) -> bool:
        """Whether the link carries the machines' own addresses, and so follows their own routes."""
        file, ends = scenario.file, layout.ends(scenario, self.rack)[0]
        is_users = bool(file.layers and file.layers[0].commands)
        at_gateways = bool(file.layers) and ends == self.rack.gateways
        if is_users and at_gateways:
            return True
        detour = next(routes.detours(self.rack, ends, file.family), None)
        must_be = at_gateways or self.rack.has_router(file.family)
        if must_be and detour:
            raise UnavailableError(detour)
        return must_be or (is_users and not detour)


@dataclass(frozen=True)
class Setup:
    bench: Bench
    layout: Layout
    keyings: Sequence[Keying]

    def trial(self, measure: Measure, outcome: Outcome, turns: Turns | None = None) -> None:
        """From nothing, and back to nothing: so trials are independent, and scenarios can take turns."""
        with contextlib.ExitStack() as undo:
            site = Site(self.bench.rack, self.layout, self.bench.planes, outcome, undo, turns)
            stack = Stack(site, self.keyings)
            measure.begin(stack.site)
            stack.prepare(measure.options.seconds)
            measure.trial(stack)
