"""A scenario laid out on a testbed: who ends each layer, at which address, and with what MTU. Pure.

A *level* is a pair of addresses. Layer 1 runs between level 0's and protects level 1's, and so on inwards.
The load runs between the last level's.

On someone's machines, what we route or protect runs between addresses that we add, so that no other traffic
is caught with it. A user's own tunnel is given the hosts' own addresses, for which it may be configured.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.config import proposals
from pqlab.config.scenario import Layer, Link, Scenario
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.wire import WireModel, Wrap
from pqlab.model.errors import InputError, UnavailableError
from pqlab.traffic.base import Endpoint

_SMALLEST_MTU = {"ipv4": 256, "ipv6": 1280}  # IPv6's is its standard's; IKE needs some room in IPv4
_OUTERMOST_NETWORK = 200  # past the most layers; 198.19.0.0/24 is likely to be a lab's own


@dataclass(frozen=True)
class LevelEnd:
    node: Node
    address: str
    added: bool  # by us, for the trial

    @property
    def is_ours(self) -> bool:
        """Whether only our traffic uses the address."""
        return self.added or not self.node.shared

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.node.tools, self.address)


@dataclass(frozen=True)
class Level:
    points: tuple[LevelEnd, LevelEnd]
    mtu: int
    fitted: bool  # whether we set that MTU, or leave the hosts to find it

    @property
    def is_ours(self) -> bool:
        return all(point.is_ours for point in self.points)


@dataclass(frozen=True)
class Span:
    """One layer in its place."""

    number: int  # from 1, the outermost
    layer: Layer
    outer: Level
    inner: Level
    udp: bool
    innermost: bool

    @property
    def nodes(self) -> tuple[Node, Node]:
        return self.outer.points[0].node, self.outer.points[1].node

    @property
    def no_offload(self) -> str:
        return f"layer {self.number} asks for {self.layer.offload} offload, and it is absent"

    def is_stacked(self, end: int) -> bool:
        """Whether the next layer ends on the same node."""
        return not self.innermost and self.inner.points[end].node is self.nodes[end]


@dataclass(frozen=True)
class Layout:
    family: str
    link: Link
    levels: tuple[Level, ...]
    spans: tuple[Span, ...]
    model: WireModel | None  # None if a layer's overhead is not known

    @property
    def endpoints(self) -> tuple[Endpoint, Endpoint]:
        a, b = self.levels[-1].points
        return a.endpoint, b.endpoint


def ends(scenario: Scenario, topology: Topology) -> list[tuple[Node, Node]]:
    """Of each level."""
    layers = scenario.file.layers
    return [
        *(topology.gateways if layer.between == "gateways" else topology.hosts for layer in layers),
        topology.hosts,
    ]


def lay_out(
    scenario: Scenario,
    link: Link,
    topology: Topology,
    planes: Mapping[Node, DataPlane],
    mtu: int,
    *,
    native: bool,
) -> Layout:
    """`mtu` is the link's own, which holds unless the scenario sets another. Level 0 has the machines' own
    addresses if it is `native`."""
    file = scenario.file
    fitted, family = file.inner_mtu == "fitted", file.family
    pairs = ends(scenario, topology)
    points = _points(pairs, [native, *(bool(layer.commands) for layer in file.layers)], family)
    levels = [Level(points[0], link.mtu or mtu, fitted)]
    spans, wraps = [], []
    for number, (layer, nodes) in enumerate(zip(file.layers, pairs, strict=False), start=1):
        ours = [] if layer.commands else [planes[node] for node in nodes]
        udp = layer.udp or any(plane.always_udp for plane in ours)
        outer = levels[-1]
        sizes = [plane.device_mtu for plane in ours if plane.device_mtu]
        if layer.esp:
            wraps.append(Wrap.of(proposals.parse(layer.esp, "esp"), family, udp=udp))
            sizes += [wraps[-1].largest_in(outer.mtu)] if fitted or not sizes else []
        inner = Level(points[number], min(sizes, default=outer.mtu), fitted and bool(layer.esp))
        if inner.mtu < _SMALLEST_MTU[family]:
            raise InputError(
                f"{scenario.path}, layer {number}: it leaves an MTU of {inner.mtu}, and {family} needs "
                f"{_SMALLEST_MTU[family]}. Use fewer layers or a larger link MTU."
            )
        levels.append(inner)
        spans.append(Span(number, layer, outer, inner, udp, innermost=number == len(file.layers)))
    model = WireModel(family, tuple(wraps), tuple(level.mtu for level in levels))
    return Layout(family, link, tuple(levels), tuple(spans), model if len(wraps) == len(spans) else None)


def _points(
    pairs: list[tuple[Node, Node]], native: list[bool], family: str
) -> list[tuple[LevelEnd, LevelEnd]]:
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
