"""What one trial has changed and started on a testbed. Its end undoes it all, the latest first."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from pqlab.hosts.changes import Changes
from pqlab.ipsec.daemons.strongswan import Charon
from pqlab.ipsec.network import link, routes
from pqlab.ipsec.network.layout import Layout, Level, Span
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.planes.base import DataPlane, Entrance
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.trial.turns import Turns
from pqlab.model.errors import UnavailableError
from pqlab.traffic import ping

_PING_SECONDS = 5
_PING_SECONDS_ON_A_POOR_LINK = 40  # A tunnel that is mostly out of sync returns one ping in fifty.
_IKE_FRAGMENT = 1280  # strongSwan's default


@dataclass
class TrialContext:
    topology: Topology
    layout: Layout
    planes: Mapping[Node, DataPlane]
    outcome: Outcome
    undo: contextlib.ExitStack
    turns: Turns | None = None  # if its load takes turns with those of other tunnels
    daemons: dict[Node, Charon] = field(default_factory=dict)
    _changes: dict[Node, Changes] = field(default_factory=dict)

    def prepare(self, seconds: int) -> None:
        """The link, the addresses, and the routes that no layer has a part in."""
        for node in self.topology.nodes:
            self._changes[node] = self.undo.enter_context(Changes(node.tools))
        link.shape(self.topology, self.layout.link, self.layout.levels[0].mtu, seconds, self.changes)
        routes.lay(self.topology, self.layout, self.changes)
        for gateway in self.topology.gateways:
            self.planes[gateway].start(self)

    @contextlib.contextmanager
    def plain_path(self) -> Iterator[None]:
        """Before `prepare`: the load's own addresses reach each other with no layer and no shaper."""
        plain = replace(self.layout, levels=(replace(self.layout.levels[-1], fitted=False),), spans=())
        with contextlib.ExitStack() as undo:
            changes = functools.cache(lambda node: undo.enter_context(Changes(node.tools)))
            routes.lay(self.topology, plain, changes)
            yield

    def changes(self, node: Node) -> Changes:
        return self._changes[node]

    def daemon(self, node: Node) -> Charon:
        """The node's strongSwan, which starts at its first use."""
        if node.ike_obstacle:
            raise UnavailableError(node.ike_obstacle)
        if node not in self.daemons:
            levels = [span.outer for span in self.layout.spans if node in span.nodes and span.outer.fitted]
            fragment_size = min([_IKE_FRAGMENT, *(level.mtu for level in levels)])
            daemon = self.undo.enter_context(Charon(node.tools, self.planes[node], fragment_size))
            self.daemons[node] = daemon
            self.undo.callback(lambda: self.keep(f"{node.name}.log", daemon.service.stderr))
        return self.daemons[node]

    def entrance(self, span: Span, end: int, plane: DataPlane) -> Entrance:
        """Route what the layer protects into it, at one end."""
        node = span.nodes[end]
        entrance = plane.entrance(self.changes(node), span.number, stacked=span.is_stacked(end))
        routes.lead(self.changes(node), node, self.layout.family, span.inner, end, entrance.device)
        return entrance

    def admit(self, span: Span) -> None:
        """Bring the load to a user's tunnel that is now up. This is undone before the tunnel goes down."""
        if span.nodes == self.topology.gateways:
            changes = functools.cache(lambda node: self.undo.enter_context(Changes(node.tools)))
            routes.admit(self.topology, self.layout.family, span.inner, changes)

    def answers(self, level: Level) -> bool:
        """Whether a ping gets from one of its addresses to the other, and back."""
        a, b = (point.endpoint for point in level.points)
        given = self.layout.link
        seconds = _PING_SECONDS_ON_A_POOR_LINK if given.delay or given.loss else _PING_SECONDS
        return ping.answers(a, b, seconds + round(4 * given.delay))

    def keep(self, name: str, content: bytes) -> None:
        self.outcome.raw[name.lower().replace(" ", "-")] = content
