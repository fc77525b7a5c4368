"""What every data plane offers. A data plane is the code that does ESP; a keying gives it keys."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.model.records import Check


class DataPlane(ABC):
    name: str
    version: str | None = None  # if it is neither the kernel's nor the IKE daemon's
    in_kernel = False  # whether the kernel does the ESP, and no process
    always_udp = False
    device: str | None = None  # that packets enter a tunnel by, if no policy catches them on their way out
    device_mtu: int | None = None  # the MTU inside a tunnel, if it is fixed and not learned from the path

    @abstractmethod
    def obstacle(self, tools: Host) -> str | None:
        """Why this host cannot use it, if it cannot. It leaves the host as it was."""

    def start(self, network: TrialNetwork) -> None:  # noqa: B027
        """For one that is a program of its own: run until the trial ends. The link and routes are ready."""

    def lead_into(self, network: TrialNetwork, span: Span, end: int) -> int | None:
        """Route what the layer protects into it. Returns the ID of its XFRM interface, if it has one."""
        network.lead_into(span, end, self.device)
        return None

    def divert(self, changes: Changes, address: str, interface: str, mac: str) -> None:  # noqa: B027
        """For one that forwards in the kernel's place: deliver to this neighbour what is for this address."""

    def inspect(self, spis: Sequence[int], algorithms: Mapping[str, str]) -> list[Check]:
        """Its own evidence that it holds these SAs. The algorithms are named as `Proposal.names` does."""
        return []

    def replay_window(self, tools: Host, spi: int) -> int | None:
        """The packets that an inbound SA's window really holds, if it can be set."""
        return None

    def offload(self, tools: Host, spi: int) -> str | None:
        """The kind of hardware offload that the SA really has."""
        return None
