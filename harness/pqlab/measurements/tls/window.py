"""How many round trips a connection takes to its first byte, by the arithmetic of TCP's slow start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_REQUEST_BYTES = 40  # in its record. It leaves with the client's last flight.


@dataclass(frozen=True)
class FirstWindow:
    """What a new connection may send before an acknowledgement comes: 10 segments, by RFC 6928."""

    segments: int
    segment_bytes: int

    @property
    def size(self) -> int:
        return self.segments * self.segment_bytes

    def waits(self, flight_bytes: float) -> int:
        """The round trips that a flight waits for acknowledgements. Each one doubles the window."""
        unsent, window, waits = math.ceil(flight_bytes / self.segment_bytes), self.segments, 0
        while unsent > window:
            unsent, window, waits = unsent - window, 2 * window, waits + 1
        return waits


def round_trips(flights: Sequence[float], client: FirstWindow, server: FirstWindow) -> int:
    """One for TCP, one for each of the client's flights, and those of a flight that overflows its window."""
    of_client, of_server = [*flights[:-1:2], flights[-1] + _REQUEST_BYTES], flights[1::2]
    return 1 + len(of_client) + sum(map(client.waits, of_client)) + sum(map(server.waits, of_server))
