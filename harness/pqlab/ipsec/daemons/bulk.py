"""What an IKE daemon offers if it can set up, rekey and drop thousands of tunnels of one connection."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography import x509

from pqlab.ipsec.daemons.base import Connection, IkeDaemon, IkeSa
from pqlab.model.errors import UnavailableError


@dataclass(frozen=True)
class Burst:
    """Many exchanges that were asked for together. Times are by the controller's time.monotonic()."""

    asked: int
    done: int
    start: float
    end: float  # of the last that was done
    own_seconds: float  # the CPU time that pqlab spent on driving them
    before_a_stall: "Burst | None" = None  # what was done before the rest had to wait for lost messages

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Setbacks:
    """Since the daemon started."""

    cookies: int  # that it was asked to send back, as an initiator (RFC 7296, 2.6)
    retransmissions: int  # of its own requests


@dataclass(frozen=True)
class HeldTunnel:
    sa: IkeSa
    received: int  # packets, by its CHILD SA
    is_settled: bool  # whether no older CHILD SA is still in use


class BulkControl(ABC):
    """Each tunnel is an IKE SA with one CHILD SA, which protects an address of its own behind end A."""

    @abstractmethod
    def accept(self, network: str) -> None:
        """At end B: answer tunnels for any address of this network too."""

    @abstractmethod
    def add(self, addresses: Sequence[str], certificates: Sequence[x509.Certificate]) -> None:
        """At end A: know a tunnel for each address. They show these certificates in turn, if any."""

    @abstractmethod
    def set_up(self, concurrency: int, part: slice) -> Burst:
        """At end A: initiate this part of the tunnels that were added, with so many under way at a time."""

    @abstractmethod
    def rekey_all(self) -> Burst:
        """At end B: rekey every CHILD SA at once."""

    @abstractmethod
    def drop_all(self) -> None:
        """Forget all the connection's SAs, and the certificates that it has verified."""

    @abstractmethod
    def is_idle(self) -> bool:
        """Whether no message waits to be dealt with."""

    @abstractmethod
    def held(self) -> list[HeldTunnel]:
        """The tunnels that can carry traffic."""

    @abstractmethod
    def setbacks(self) -> Setbacks: ...


class BulkDaemon(IkeDaemon):
    """With a daemon that is not one of these, a responder's cost and many tunnels are skipped."""

    @abstractmethod
    def bulk(self, name: str, connection: Connection) -> BulkControl:
        """For a connection that is loaded."""


def control_of(daemon: IkeDaemon, name: str, connection: Connection) -> BulkControl:
    if not isinstance(daemon, BulkDaemon):
        raise UnavailableError(f"pqlab sets up many tunnels only with strongSwan, not with {daemon.process}.")
    return daemon.bulk(name, connection)
