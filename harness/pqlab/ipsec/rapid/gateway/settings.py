"""What both ends know beforehand."""

from dataclasses import dataclass

RETRY_SECONDS = 0.05  # between the repeats of a handshake's first message
_STOCK_SECONDS = 3  # of keys, to ride out a source that is slow to answer


@dataclass(frozen=True)
class ProtocolSettings:
    period: float  # between keys; with `volume`, the shortest
    window: int  # the SAs that a receiver has installed
    control_period: float
    volume: float | None = None  # the bytes that one key should protect

    @property
    def ahead(self) -> int:
        """The SAs that wait for their turn. The rest of the window is the current one and those before it."""
        return self.window // 2

    @property
    def keys_for_reset(self) -> int:
        """The chain's seed, the first SA, and those ahead of it."""
        return self.ahead + 2

    @property
    def stock(self) -> int:
        """The unused keys that an end asks to have for each direction."""
        return 2 * self.keys_for_reset + round(_STOCK_SECONDS / self.period)
