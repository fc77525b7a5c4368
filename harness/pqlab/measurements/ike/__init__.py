"""What it takes to bring a tunnel up and to rekey it, and how many set-ups a responder can take."""

from pqlab.measurements.base import Measurement
from pqlab.model.checks import CheckType
from pqlab.model.metrics import Metric

MEASUREMENT = Measurement(
    __name__,
    place=60,
    rows=(
        Metric("capacity", "tunnel/s", "Capacity", "higher", is_headline=True),
        Metric("responder_time", "s", "Responder's CPU", "lower", is_headline=True),
        # Each of these is counted for each set-up or rekey that was asked for.
        Metric("cookies", "ratio", "Cookies", "lower"),
        Metric("retransmissions", "ratio", "Retransmissions", "lower"),
        Metric("failures", "ratio", "Failures", "lower"),
        CheckType("responder-time", "The kernel counted the responder's CPU time finely enough."),
    ),
)
