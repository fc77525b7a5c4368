"""A scenario laid out on a testbed: who ends each layer, at which address, and with what MTU. Pure.

A *level* is a pair of addresses. Layer 1 runs between level 0's and protects level 1's, and so on inwards.
The load runs between the last level's.

On someone's machines, what we route or protect runs between addresses that we add, so that no other traffic
is caught with it. A user's own tunnel is given the hosts' own addresses, for which it may be configured.
"""

from dataclasses import dataclass
from ipaddress import ip_network

from pqlab.config.scenario import Layer, Link
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.wire import WireModel
from pqlab.traffic.base import Endpoint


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

    def addresses(self, end: int) -> tuple[str, str]:
        """That end's own, and the far one."""
        return self.points[end].address, self.points[1 - end].address


@dataclass(frozen=True)
class Span:
    """One layer in its place."""

    number: int  # from 1, the outermost
    layer: Layer
    outer: Level
    inner: Level
    udp: bool
    innermost: bool
    has_wide_selectors: bool = False  # of two addresses each. `planes.libipsec` says why.

    def selectors(self, end: int) -> tuple[str, str]:
        """What that end protects, and what the far end does."""
        own, far = self.inner.addresses(end)
        if not self.has_wide_selectors:
            return own, far
        return str(ip_network(own).supernet()), str(ip_network(far).supernet())

    @property
    def nodes(self) -> tuple[Node, Node]:
        return self.outer.points[0].node, self.outer.points[1].node

    @property
    def is_users(self) -> bool:
        """Whether programs that pqlab does not start may do its work."""
        return bool(self.layer.commands or self.layer.existing)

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
