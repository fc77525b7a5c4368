"""What every IKE daemon offers. Algorithms have the names that `Proposal.names` gives them."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pqlab.config.certificate_files import Credential
from pqlab.config.swanctl import SwanctlEnd
from pqlab.hosts.service import Service
from pqlab.ipsec.daemons.installation import DaemonSpec, Installation
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts

HANDSHAKE_SECONDS = 50  # room for three retransmissions, which come after 4, 11 and 24 s
ROUTING_TABLE = 219  # where a daemon puts routes of its own; a machine's own strongSwan has 220


class IkeError(PqlabError):
    """The daemon refused a request, or is gone."""

    complaints: Sequence[str] = ()  # what it logged of the cause


class RefusalError(IkeError):
    """The daemon is there, and said no."""


@dataclass(frozen=True)
class Connection:
    """One end of a layer."""

    span: Span
    end: int
    interface_id: int | None  # of the XFRM interface that leads into it
    identities: Sequence[str]  # of end A and end B
    credential: bytes | Credential = field(repr=False)  # a preshared key, or certificates
    ppk: tuple[str, bytes] | None = field(default=None, repr=False)  # its ID, and the key; it is required
    priority: int | None = None  # of its policies. A larger number is a lower priority.
    swanctl: SwanctlEnd | None = None  # the user's own file, which then says all but the addresses


@dataclass(frozen=True)
class ChildSa:
    id: int  # the daemon's own
    spis: tuple[int, int]  # inbound and outbound
    algorithms: Mapping[str, str]
    in_udp: bool
    sent: int  # bytes
    received: int


@dataclass(frozen=True)
class IkeSa:
    id: int
    spi: int  # the initiator's
    algorithms: Mapping[str, str]
    has_ppk: bool
    child: ChildSa  # the one in use
    report: Facts  # the daemon's own account, for the raw output. It holds no key.
    has_ppk_in_intermediate: bool = False  # and not in IKE_AUTH, as RFC 8784 has it


@dataclass(frozen=True)
class ConnectionStatus:
    sas: Sequence[IkeSa]  # those that can carry traffic, the oldest first
    children: Sequence[ChildSa]  # all that it has had, each as it was last seen
    is_settled: bool  # whether it has one IKE SA, and nothing is being made or deleted


class IkeDaemon(ABC):
    """On one host, for one trial. A connection goes by its name, and is for one thread at a time."""

    process: str  # the program's name
    service: Service  # It logs on standard error, and names no key there.
    has_parallel_sas = True  # whether one connection can have several IKE SAs at once

    @classmethod
    @abstractmethod
    def install(cls, spec: DaemonSpec, node: Node, plane: DataPlane) -> Installation:
        """Make its programs ready on the node, for as long as the testbed is open."""

    @classmethod
    @abstractmethod
    def lacks(cls, installed: Installation, span: Span, end: int) -> str | None:
        """Why it cannot be this end of the layer, as the rest of a sentence: `has no ML_KEM_768`."""

    @abstractmethod
    def __init__(
        self, installed: Installation, plane: DataPlane, mtu: int | None, undo: contextlib.ExitStack
    ) -> None:
        """Returns once it is ready. IKE's fragments must fit the MTU. `undo` stops it, with its SAs."""

    @abstractmethod
    def load(self, name: str, connection: Connection) -> None:
        """Add a connection, or give it its next PPK and priority. It never rekeys unasked."""

    @abstractmethod
    def initiate(self, name: str) -> tuple[float, str | None]:
        """Make new SAs beside any that it has. Returns the seconds, and the ID of the PPK that it used."""

    @abstractmethod
    def set_up_many(self, name: str, seconds: float) -> tuple[int, float]:
        """Initiate as fast as it can, for about this long. Returns how often, and the seconds."""

    @abstractmethod
    def status(self, name: str) -> ConnectionStatus: ...

    @abstractmethod
    def rekey(self, name: str, sa: IkeSa | ChildSa) -> float:
        """Returns the seconds until the new SA was there."""

    @abstractmethod
    def terminate(self, name: str, sa: IkeSa) -> None:
        """`status` then has all the bytes that it received."""

    @abstractmethod
    def complaints(self) -> list[str]:
        """What it has just logged of a failure, such as why it refused a peer."""
