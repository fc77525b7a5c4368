"""An open testbed, and a scenario that is ready to be tried on it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pqlab.config.scenario import Link, Scenario
from pqlab.ipsec import planes
from pqlab.ipsec.keying import KEYINGS
from pqlab.ipsec.keying.base import Keying
from pqlab.ipsec.network import layout, link, routes
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.planes.kernel import KernelPlane
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.ipsec.trial.turns import Turns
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
class OpenTestbed:
    topology: Topology
    planes: Mapping[Node, DataPlane]
    mtu: int  # the link's own

    @classmethod
    def on(cls, topology: Topology) -> "OpenTestbed":
        mtu = min(link.mtu_of(gateway, gateway.interface) for gateway in topology.gateways)
        return cls(topology, {node: planes.choose(topology, node) for node in topology.nodes}, mtu)

    def data_plane(self, scenario: Scenario) -> str:
        """Plain traffic is given the testbed's, so that it differs from a tunnel in its subject alone."""
        names = []
        for layer in scenario.file.layers:
            nodes = self.topology.gateways if layer.between == "gateways" else self.topology.hosts
            names += ["external"] if layer.commands else [self.planes[node].name for node in nodes]
        return "+".join(dict.fromkeys(names or [self.planes[node].name for node in self.topology.gateways]))

    def facts(self) -> Facts:
        hosts = {}
        for node in self.topology.nodes:
            lines = node.tools.run(
                ["sh", "-c", _DESCRIBE, "sh", node.interface], timeout=30
            ).text.splitlines()
            found = {name: line for name, line in zip(_DESCRIBED, lines, strict=False) if line}
            hosts[node.name] = found | {"data_plane": self.planes[node].name, "interface": node.interface}
            hosts[node.name] |= (
                {"data_plane_version": version} if (version := self.planes[node].version) else {}
            )
        return {**self.topology.facts, "link_mtu": self.mtu, "tap": bool(self.topology.tap), "hosts": hosts}

    def prepare(
        self, scenario: Scenario, properties: Link, lasting: contextlib.ExitStack
    ) -> "PreparedScenario":
        native = self._is_native(scenario)
        laid = layout.lay_out(scenario, properties, self.topology, self.planes, self.mtu, native=native)
        for span in laid.spans:
            lacking = [node.name for node in span.nodes if not isinstance(self.planes[node], KernelPlane)]
            if lacking and KEYINGS[span.layer.keying].needs_kernel_esp:
                raise UnavailableError(
                    f"manual keys need the kernel's ESP, which {lacking[0]} lacks. Try --testbed guest."
                )
        return PreparedScenario(
            self, laid, [KEYINGS[span.layer.keying](span, lasting) for span in laid.spans]
        )

    def _is_native(self, scenario: Scenario) -> bool:
        """Whether the link carries the machines' own addresses, and so follows their own routes."""
        file, ends = scenario.file, layout.ends(scenario, self.topology)[0]
        is_users = bool(file.layers and file.layers[0].commands)
        at_gateways = bool(file.layers) and ends == self.topology.gateways
        if is_users and at_gateways:
            return True
        detour = next(routes.detours(self.topology, ends, file.family), None)
        must_be = at_gateways or self.topology.has_router(file.family)
        if must_be and detour:
            raise UnavailableError(detour)
        return must_be or (is_users and not detour)


@dataclass(frozen=True)
class PreparedScenario:
    opened: OpenTestbed
    layout: Layout
    keyings: Sequence[Keying]

    def trial(self, measure: Measure, outcome: Outcome, turns: Turns | None = None) -> None:
        """From nothing, and back to nothing: so trials are independent, and scenarios can take turns."""
        with contextlib.ExitStack() as undo:
            context = TrialContext(
                self.opened.topology, self.layout, self.opened.planes, outcome, undo, turns
            )
            stack = TunnelStack(context, self.keyings)
            measure.begin(stack.context)
            stack.prepare(measure.options.seconds)
            measure.trial(stack)
