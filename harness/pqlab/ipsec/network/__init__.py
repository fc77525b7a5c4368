"""A testbed's network during one trial: its link, its addresses and its routes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from pqlab.hosts.changes import Changes
from pqlab.ipsec.network import link, routes
from pqlab.ipsec.network.layout import Layout, Level, Span
from pqlab.ipsec.testbeds import cables
from pqlab.ipsec.testbeds.base import Node, Tap, Topology
from pqlab.traffic import ping

_PING_SECONDS = 5
_PING_SECONDS_ON_A_POOR_LINK = 40  # A tunnel that is mostly out of sync returns one ping in fifty.


def changes_until(undo: contextlib.ExitStack) -> Callable[[Node | Tap], Changes]:
    """Gives each node's changes, which last until `undo` ends."""
    return functools.cache(lambda node: undo.enter_context(Changes(node.tools)))


class TrialNetwork:
    """The end of `undo` takes back all that was changed and started, the latest first."""

    def __init__(self, topology: Topology, layout: Layout, raw: dict[str, bytes]) -> None:
        self.topology, self.layout, self._raw = topology, layout, raw
        self.rate = layout.link.rate or topology.line_rate  # the link's, if it is known
        self.undo = contextlib.ExitStack()
        self.changes = changes_until(self.undo)

    def prepare(self, seconds: int) -> None:
        """The link, the addresses, and the routes that no layer has a part in."""
        for node in self.topology.nodes:
            self.changes(node)  # now, so that they outlast all that is started later
        link.shape(self.topology, self.layout.link, self.layout.levels[0].mtu, seconds, self.changes)
        routes.lay(self.topology, self.layout, self.changes)

    @contextlib.contextmanager
    def plain_path(self) -> Iterator[None]:
        """Before `prepare`: the load's own addresses reach each other with no layer and no shaper."""
        plain = replace(self.layout, levels=(replace(self.layout.levels[-1], fitted=False),), spans=())
        cables.await_answers(self.topology)
        with contextlib.ExitStack() as undo:
            routes.lay(self.topology, plain, changes_until(undo))
            yield

    def lead_into(self, span: Span, end: int, device: str | None = None) -> None:
        """Route what the layer protects to a device. With none, a policy catches it on its way out."""
        node = span.nodes[end]
        routes.lead(self.changes(node), node, self.layout.family, span.inner, end, device)

    def admit(self, span: Span) -> None:
        """Bring the load to a user's tunnel that is now up. This is undone before the tunnel goes down."""
        if span.nodes == self.topology.gateways:
            routes.admit(self.topology, self.layout.family, span.inner, changes_until(self.undo))

    def answers(self, level: Level) -> bool:
        """Whether a ping gets from one of its addresses to the other, and back."""
        a, b = (point.endpoint for point in level.points)
        given = self.layout.link
        seconds = _PING_SECONDS_ON_A_POOR_LINK if given.delay or given.loss else _PING_SECONDS
        return ping.answers(a, b, seconds + round(4 * given.delay))

    def keep(self, name: str, content: bytes) -> None:
        """As the trial's raw output."""
        self._raw[name.lower().replace(" ", "-")] = content
