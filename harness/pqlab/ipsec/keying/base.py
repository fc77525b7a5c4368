"""What every way of keying a layer offers."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pqlab.ipsec.daemons.base import IkeDaemon
from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import Reading, judged
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Check, Provenance

# A NIC's counters reach the kernel late: mlx5's of offloaded SAs once a second, and e1000e's own every two.
COUNTER_LAG_SECONDS = 2.5


@dataclass(frozen=True)
class Counters:
    """The bytes that one end has protected and unprotected since `up`, in all the SAs that it has had."""

    sent: int
    received: int


@dataclass(frozen=True)
class TunnelEnd:
    """What one end of a layer has to work with."""

    node: Node
    plane: DataPlane
    daemon: Callable[[], IkeDaemon]  # starts the node's, unless another layer has


class Keying(ABC):
    """One layer of one scenario on one testbed. It goes up once for each trial."""

    caveat = ""  # said with every run that uses it
    period: float | None = None  # seconds after which `rotate` is due
    volume: float | None = None  # or bytes, in either direction
    rotation_check = "key-rotated"
    clear_at_gateway = False  # whether its packets are encrypted only after the gateway's capture sees them
    is_esp = True  # whether the link must show ESP
    needs_kernel_esp = False
    provenance: Sequence[Provenance] = ()  # of what it builds
    choice: str | None = None  # what the ends negotiated in this trial, if the scenario left that open

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        """`lasting` ends after the last trial, for what outlives one, such as a source of keys."""
        self.span = span

    @property
    def rotates(self) -> bool:
        return bool(self.period or self.volume)

    @abstractmethod
    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        """Do all but the exchange, and send nothing. The end of the trial undoes it, and what follows."""

    @abstractmethod
    def up(self) -> float:
        """Bring the layer up, through the layers outside it. Returns the seconds that its exchange took."""

    @abstractmethod
    def inspect(self) -> list[Check]:
        """Read the SAs at both ends, and judge whether they are as asked."""

    @abstractmethod
    def counters(self) -> list[Counters] | None:
        """Of each end. None if they cannot be read."""

    def spis(self) -> set[int] | None:
        """Those of all the SAs that it has had since `up`, if they are known."""
        return None

    def observed(
        self, seconds: float, checks: list[Check]
    ) -> contextlib.AbstractContextManager[list[Reading]]:
        """Goes round a load of about this length. At its end it adds its checks, and fills the list."""
        return contextlib.nullcontext([])

    def rotate(self) -> None:
        """Put a new key to use, make before break. Raises unless it is proven. Runs in its own thread."""
        raise NotImplementedError

    def rekey(self) -> float | None:
        """Force new SAs now, and prove them. Returns the seconds that it took, or None if it cannot."""
        return None

    def set_up_rate(self, seconds: float) -> float | None:
        """Proven tunnels a second, set up beside the first. None if it cannot."""
        return None

    def in_bulk(self, count: int) -> Bulk:
        """Drop the layer's tunnel, and get ready to set this many up in its place."""
        layer = f'layer {self.span.number} has "{self.span.layer.keying}"'
        raise UnavailableError(f'pqlab sets up many tunnels only for a layer with "ike", and {layer}.')


def offload_checks(span: Span, ends: Sequence[TunnelEnd], spis: Sequence[int]) -> list[Check]:
    if not span.layer.offload:
        return []
    faults = [
        f"{span.no_offload} on {end.node.name}, whose data plane is {end.plane.name}"
        for end in ends
        if any(end.plane.offload(end.node.tools, spi) != span.layer.offload for spi in spis)
    ]
    return [judged("offload", faults, f"each SA has {span.layer.offload} offload")]
