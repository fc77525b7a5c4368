"""One trial: its network, the programs that do IPsec in it, and what it has found so far."""

import functools
from collections.abc import Mapping

from pqlab.ipsec import daemons
from pqlab.ipsec.daemons.base import IkeDaemon
from pqlab.ipsec.daemons.installation import Installation
from pqlab.ipsec.keying.base import TunnelEnd
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Layout, Span
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.trial.turns import Turns

_LOG_END = 500_000  # bytes that are kept of a log's start, and of its end


class TrialContext(TrialNetwork):
    """Measures get all of it. Data planes and keyings get only the network."""

    turns: Turns | None = None  # if its load takes turns with those of other tunnels

    def __init__(
        self,
        topology: Topology,
        layout: Layout,
        planes: Mapping[Node, DataPlane],
        outcome: Outcome,
        installed: Mapping[Node, Installation],
    ) -> None:
        super().__init__(topology, layout, outcome.raw)
        self.planes, self.outcome, self._installed = planes, outcome, installed
        self.daemons: dict[Node, IkeDaemon] = {}  # those that have been started

    def ends(self, span: Span) -> list[TunnelEnd]:
        return [TunnelEnd(n, self.planes[n], functools.partial(self._daemon, n)) for n in span.nodes]

    def _daemon(self, node: Node) -> IkeDaemon:
        if node.ike_obstacle:
            raise node.ike_obstacle
        if node not in self.daemons:
            mtus = [span.outer.mtu for span in self.layout.spans if node in span.nodes and span.outer.fitted]
            installed = self._installed[node]
            start = daemons.DAEMONS[installed.spec.name]
            self.daemons[node] = start(installed, self.planes[node], min(mtus, default=None), self.undo)
            self.undo.callback(lambda: self.keep(f"{node.name}.log", _cut(self.daemons[node].service.stderr)))
        return self.daemons[node]


def _cut(log: bytes) -> bytes:
    """Ten thousand tunnels would leave 20 MB in each trial."""
    left_out = len(log) - 2 * _LOG_END
    if left_out <= 0:
        return log
    return log[:_LOG_END] + f"\n[pqlab left out {left_out:,} B]\n".encode() + log[-_LOG_END:]
