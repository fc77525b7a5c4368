"""What every data plane offers. A data plane is the code that does ESP; strongSwan's IKE gives it keys."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.model.records import Check

if TYPE_CHECKING:
    from pqlab.ipsec.trial.context import TrialContext


@dataclass(frozen=True)
class Entrance:
    """How packets get into one layer."""

    device: str | None = None  # to route them to; with none, a policy catches them on their way out
    child: Mapping[str, str] = field(default_factory=dict)  # what the CHILD SA's configuration needs for it


class DataPlane(ABC):
    name: str
    plugins: tuple[str, ...]  # strongSwan's, in the order of loading
    launcher: tuple[str, ...] = ()  # the words that go before strongSwan's command
    version: str | None = None  # if it is neither the kernel's nor strongSwan's
    in_kernel = False  # whether the kernel does the ESP, and no process
    always_udp = False
    device_mtu: int | None = None  # the MTU inside a tunnel, if it is fixed and not learned from the path

    @abstractmethod
    def obstacle(self, tools: Host) -> str | None:
        """Why this host cannot use it, if it cannot. It leaves the host as it was."""

    @abstractmethod
    def entrance(self, changes: Changes, number: int, *, stacked: bool) -> Entrance:
        """For the layer with this number. It is `stacked` if another layer ends on this host, inside it."""

    def start(self, context: "TrialContext") -> None:  # noqa: B027
        """For one that is a program of its own: run until the trial ends. The link and routes are ready."""

    def divert(self, changes: Changes, address: str, interface: str, mac: str) -> None:  # noqa: B027
        """For one that forwards in the kernel's place: deliver to this neighbour what is for this address."""

    def inspect(self, child: Mapping[str, Any]) -> list[Check]:
        """Its own evidence that it holds this CHILD SA, which is as vici lists it."""
        return []

    def offload(self, tools: Host, spi: str) -> str | None:
        """The kind of hardware offload that the SA really has."""
        return None
