"""What every way of keying a layer offers."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.records import Check, Provenance


@dataclass(frozen=True)
class Counters:
    """The bytes that one end has protected and unprotected since `up`, in all the SAs that it has had."""

    sent: int
    received: int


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

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        """`lasting` ends after the last trial, for what outlives one, such as a source of keys."""
        self.span = span

    @property
    def rotates(self) -> bool:
        return bool(self.period or self.volume)

    @abstractmethod
    def prepare(self, context: TrialContext) -> None:
        """Do all but the exchange, and send nothing. The end of the trial undoes it, and what follows."""

    @abstractmethod
    def up(self) -> float:
        """Bring the layer up, through the layers outside it. Returns the seconds that its exchange took."""

    @abstractmethod
    def inspect(self) -> list[Check]:
        """Read the SAs at both ends, and judge whether they are as asked."""

    @abstractmethod
    def counters(self) -> tuple[Counters, Counters] | None:
        """None if they cannot be read."""

    def spis(self) -> set[int] | None:
        """Those of all the SAs that it has had since `up`, if they are known."""
        return None

    def observed(self, seconds: float) -> contextlib.AbstractContextManager[list[Reading]]:
        """Goes round a load of about this length. The list has its own readings once the block ends."""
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
