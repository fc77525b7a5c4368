"""An open testbed, and a scenario that is ready to be tried on it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pqlab.config.scenario import Layer, Link, Scenario, ScenarioFile
from pqlab.ipsec import planes
from pqlab.ipsec.keying import KEYINGS
from pqlab.ipsec.keying.base import Keying
from pqlab.ipsec.network import routes
from pqlab.ipsec.network.layout import Layout, Level, LevelEnd, Span
from pqlab.ipsec.network.link import mtu_of
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.trial import drops, fast_links
from pqlab.ipsec.trial.chosen_daemons import DaemonPair, InstalledDaemons
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.ipsec.trial.turns import Turns
from pqlab.ipsec.wire import WireModel, Wrap
from pqlab.model.errors import InputError, UnavailableError
from pqlab.model.records import Facts
from pqlab.stats import clock

_SMALLEST_MTU = {"ipv4": 256, "ipv6": 1280}  # IPv6's is its standard's; IKE needs some room in IPv4
_OUTERMOST_NETWORK = 200  # past the most layers; 198.19.0.0/24 is likely to be a lab's own
_DESCRIBE = """
uname -r; uname -m; nproc
cat /proc/sys/net/ipv4/tcp_congestion_control 2>/dev/null || echo
sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1 | grep . || echo
cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor 2>/dev/null || echo
grep -qw hypervisor /proc/cpuinfo && echo yes || echo
ethtool --driver "$1" 2>/dev/null | sed -n 's/^driver: //p'
"""
_DESCRIBED = ("kernel", "machine", "cores", "congestion", "cpu", "governor", "virtual", "driver")


@dataclass(frozen=True)
class OpenTestbed:
    topology: Topology
    planes: Mapping[Node, DataPlane]
    mtu: int  # the link's own

    @classmethod
    def on(cls, topology: Topology) -> "OpenTestbed":
        mtu = min(mtu_of(gateway, gateway.interface) for gateway in topology.gateways)
        return cls(topology, {node: planes.choose(topology, node) for node in topology.nodes}, mtu)

    def data_plane(self, scenario: Scenario) -> str:
        """Plain traffic is given the testbed's, so that it differs from a tunnel in its subject alone."""
        names = []
        for layer in scenario.file.layers:
            ours = [self.planes[node].name for node in self._ends(layer)]
            names += ["external"] if layer.commands else ours
        return "+".join(dict.fromkeys(names or [self.planes[node].name for node in self.topology.gateways]))

    def facts(self) -> Facts:
        hosts = {}
        for node, plane in self.planes.items():
            lines = node.run("sh", "-c", _DESCRIBE, "sh", node.interface).splitlines()
            found = {name: line for name, line in zip(_DESCRIBED, lines, strict=False) if line}
            hosts[node.name] = found | {"data_plane": plane.name, "interface": node.interface}
            if plane.version:
                hosts[node.name]["data_plane_version"] = plane.version
        return {**self.topology.facts, "link_mtu": self.mtu, "tap": bool(self.topology.tap), "hosts": hosts}

    def prepare(
        self, scenario: Scenario, link: Link, lasting: contextlib.ExitStack, daemons: DaemonPair
    ) -> "PreparedScenario":
        layout = self.lay_out(scenario, link)
        for span in layout.spans:
            lacking = [node.name for node in span.nodes if not self.planes[node].in_kernel]
            if lacking and KEYINGS[span.layer.keying].needs_kernel_esp:
                problem = f"manual keys need the kernel's ESP, which {lacking[0]} lacks."
                raise UnavailableError(problem, "Try --testbed guest.")
        installed = InstalledDaemons.of(daemons, self.topology, self.planes, layout)
        layout = installed.suited(layout, self.planes)
        keyings = [KEYINGS[span.layer.keying](span, lasting) for span in layout.spans]
        return PreparedScenario(self, layout, keyings, installed)

    def lay_out(self, scenario: Scenario, link: Link) -> Layout:
        file = scenario.file
        fitted, family = file.inner_mtu == "fitted", file.family
        pairs = [*map(self._ends, file.layers), self.topology.hosts]  # of each level
        native = [self._is_native(file, pairs[0]), *(bool(layer.commands) for layer in file.layers)]
        points = _points(pairs, native, family)
        levels = [Level(points[0], link.mtu or self.mtu, fitted)]
        spans, wraps = [], []
        for number, layer in enumerate(file.layers, start=1):
            ours = [] if layer.commands else [self.planes[node] for node in self._ends(layer)]
            layer = fast_links.fitted(layer, ours, link.rate or self.topology.line_rate)
            udp = layer.udp or any(plane.always_udp for plane in ours)
            outer = levels[-1]
            sizes = [plane.device_mtu for plane in ours if plane.device_mtu]
            if layer.esp:
                wraps.append(Wrap.of(layer.agreeable("esp")[0], family, udp=udp))
                sizes += [wraps[-1].largest_in(outer.mtu)] if fitted or not sizes else []
            inner = Level(points[number], min(sizes, default=outer.mtu), fitted and bool(layer.esp))
            if inner.mtu < _SMALLEST_MTU[family]:
                problem = f"it leaves an MTU of {inner.mtu}, and {family} needs {_SMALLEST_MTU[family]}."
                remedy = "Use fewer layers or a larger link MTU."
                raise InputError(f"{scenario.path}, layer {number}: {problem}", remedy)
            levels.append(inner)
            spans.append(Span(number, layer, outer, inner, udp, innermost=number == len(file.layers)))
        model = WireModel(family, tuple(wraps), tuple(level.mtu for level in levels))
        return Layout(family, link, tuple(levels), tuple(spans), model if len(wraps) == len(spans) else None)

    def _ends(self, layer: Layer) -> tuple[Node, Node]:
        return self.topology.gateways if layer.between == "gateways" else self.topology.hosts

    def _is_native(self, file: ScenarioFile, ends: tuple[Node, Node]) -> bool:
        """Whether the link carries the machines' own addresses, and so follows their own routes."""
        is_users = bool(file.layers and file.layers[0].commands)
        at_gateways = bool(file.layers) and ends == self.topology.gateways
        if is_users and at_gateways:
            return True
        detour = next(routes.detours(self.topology, ends, file.family), None)
        must_be = at_gateways or self.topology.has_router(file.family)
        if must_be and detour:
            raise detour
        return must_be or (is_users and not detour)


@dataclass(frozen=True)
class PreparedScenario:
    opened: OpenTestbed
    layout: Layout
    keyings: Sequence[Keying]
    daemons: InstalledDaemons
    details: Facts = field(default_factory=dict)  # for each of its results

    def context(self, outcome: Outcome) -> TrialContext:
        return TrialContext(self.opened.topology, self.layout, self.opened.planes, outcome, self.daemons.on)

    def trial(self, measure: Measure, outcome: Outcome, turns: Turns | None = None) -> None:
        """From nothing, and back to nothing: so trials are independent, and scenarios can take turns."""
        context = self.context(outcome)
        context.turns = turns
        with context.undo:
            stack = TunnelStack(context, self.keyings)
            measure.begin(context)
            stack.prepare(measure.options.seconds)
            with drops.counted(context):
                measure.trial(stack)
        self._name_choices(outcome)

    def _name_choices(self, outcome: Outcome) -> None:
        if choices := [keying.choice for keying in self.keyings if keying.choice]:
            named = {"negotiated": " around ".join(choices)}
            outcome.readings = [replace(each, params={**each.params, **named}) for each in outcome.readings]


def clock_margin(testbed: Facts) -> float:
    """For the figures that follow its machines' clock speed. `testbed` is from `OpenTestbed.facts`."""
    is_virtual = any("virtual" in host for host in testbed["hosts"].values())
    return clock.UNPROBED_VIRTUAL_MARGIN if is_virtual else 0


def _points(
    pairs: list[tuple[Node, Node]], native: list[bool], family: str
) -> list[tuple[LevelEnd, LevelEnd]]:
    """A level that is `native` has the machines' own addresses."""

    def point(level: int, end: int) -> LevelEnd:
        node = pairs[level][end]
        if family not in node.addresses:
            raise UnavailableError(f"{node.name} has no {family} address on this testbed.")
        is_taken = level > 0 and pairs[level - 1][end] is node
        if not is_taken and (native[level] or not node.shared):
            return LevelEnd(node, node.addresses[family], added=False)
        # From the ranges that are set aside for benchmarks (RFC 2544 and RFC 5180).
        net = level or _OUTERMOST_NETWORK
        address = f"198.19.{net}.{end + 1}" if family == "ipv4" else f"2001:2:0:19:{net}::{end + 1}"
        return LevelEnd(node, address, added=True)

    return [(point(level, 0), point(level, 1)) for level in range(len(pairs))]
