"""What the protocol asks of the world outside it. They are to be done in order."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pqlab.ipsec.rapid.gateway.messages import MessageKind

Channel = Literal["data", "control"]


@dataclass(slots=True)
class Sa:
    channel: Channel
    spi: int
    key: bytes = field(repr=False)


@dataclass(slots=True)
class Send:
    kind: MessageKind
    datagram: bytes


@dataclass(slots=True)
class Use:
    """Send on this SA from now on."""

    sa: Sa


@dataclass(slots=True)
class Install:
    """Accept what comes on this SA."""

    sa: Sa


@dataclass(slots=True)
class Remove:
    """Undo an `Install`."""

    channel: Channel
    spi: int


Effect = Send | Use | Install | Remove
Do = Callable[[Effect], None]
Say = Callable[[MessageKind, int, int], None]  # sends a message of this kind, with this index and SPI
