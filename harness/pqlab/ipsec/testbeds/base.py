"""What every testbed offers: four hosts in a row.

    host A ---- gateway A ==== the link ==== gateway B ---- host B

While it is open, each reaches its neighbours, and nothing of ours is set up for IPsec.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from pqlab.config.installations import TrexTable, VppTable
from pqlab.hosts.base import Host
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.ipsec.testbeds.discovery import ExistingTunnel
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts, Origin


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    """One of the hosts. Where a host is its own gateway, one node is both."""

    host: Host  # runs the machine's own programs as root: users' key agents and tunnel commands
    tools: Host  # runs those of `roots.strongswan.PACKAGES` as root, with a /run and a /tmp of our own
    interface: str  # the one that faces the far side: a gateway's is on the link
    addresses: Mapping[str, str]  # on that interface, by family ("ipv4", "ipv6")
    next_hops: Mapping[str, str] = field(default_factory=dict)  # towards the far side, by family
    inward: str | None = None  # a gateway's interface towards its host
    ike_obstacle: UnavailableError | None = None  # why our IKE daemon must not start here
    shared: bool = False  # whether it is someone's machine, whose addresses other traffic may use
    lent: frozenset[str] = frozenset()  # those of its addresses that it has only while the testbed is open

    @property
    def name(self) -> str:
        return self.host.name

    def run(self, *argv: str) -> str:
        """The output of one of the tools, which answers at once."""
        return self.tools.run(argv, timeout=30).text

    def way_out(self, family: str) -> list[str]:
        """The words of an `ip route` that leads to the far side."""
        via = ["via", self.next_hops[family]] if family in self.next_hops else []
        return [*via, "dev", self.interface]


@dataclass(frozen=True)
class Tap:
    """A third machine's view of the link, where a gateway's own would show clear text."""

    tools: Host
    interface: str


@dataclass(frozen=True, kw_only=True)
class Topology:
    """An open testbed."""

    hosts: tuple[Node, Node]
    gateways: tuple[Node, Node]
    tap: Tap | None = None
    line_rate: float | None = None  # of a physical link, for the model of a link that is not shaped
    trex: TrexTable | None = None
    trex_host: Host | None = None  # where pqlab starts TRex, as root
    vpp: VppTable | None = None
    existing: ExistingTunnel | None = None  # the user's own, which is up. Then nothing may be changed.
    facts: Facts = field(default_factory=dict)  # for the run's provenance

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys([self.hosts[0], *self.gateways, self.hosts[1]]))

    def has_router(self, family: str) -> bool:
        """Between the gateways. It knows no way to an address that we make up."""
        a, b = self.gateways
        is_direct = a.next_hops.get(family) == b.addresses.get(family)
        return not is_direct or b.next_hops.get(family) != a.addresses.get(family)


class Testbed(ABC):
    """Making one touches nothing."""

    __test__ = False  # Its name would make pytest collect it.

    name: str
    platform: str = "local"
    origin: Origin = "measured"
    trex: TrexTable | None = None
    locks: tuple[str, ...] = ("local",)  # the hardware that a measurement must have to itself
    has_copies = False  # whether each `open` makes new hosts, whose processes are this machine's

    @abstractmethod
    def diagnose(self) -> list[Diagnosis]:
        """What is ready and what is in the way. It installs and changes nothing."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Topology]:
        """Raises UnavailableError, before it installs anything, if this user or machine cannot have it."""
