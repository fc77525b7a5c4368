"""What a TLS 1.3 handshake costs: in cycles and bytes, in time over a link, and in a server's capacity."""

from pqlab.measurements.base import Measurement
from pqlab.model.checks import CheckType
from pqlab.model.kinds import Kind
from pqlab.model.metrics import Metric

KIND = "tls"

MEASUREMENT = Measurement(
    __name__,
    place=35,
    command="tls",
    help="Measure what a TLS 1.3 handshake costs a server, a client and a link.",
    rows=[
        Kind(KIND, is_of_operations=False),
        Metric("handshake_rate", "handshake/s", "Handshakes a second on a core", "higher"),
        Metric("handshake_capacity", "handshake/s", "Capacity", "higher", "rate", is_headline=True),
        Metric("cpu_time", "s", "CPU time", "lower"),
        Metric("round_trips", "round trips", "Round trips", "lower", interval="none"),
        CheckType(
            "tls-as-asked",
            "Each handshake had the group, signature, resumption and retry that were asked for, and "
            "carried data.",
        ),
        CheckType("tls-forgery", "A certificate with an altered signature is refused."),
        CheckType("tls-interop", "The library shakes hands with another, as the client and as the server."),
    ],
)
