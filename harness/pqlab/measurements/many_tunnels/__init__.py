"""Thousands of tunnels at one gateway: the time to bring them up, what they carry, and rekeying them all."""

from pqlab.measurements.base import Measurement
from pqlab.model.checks import CheckType
from pqlab.model.metrics import Metric

MEASUREMENT = Measurement(
    __name__,
    place=62,
    rows=(
        Metric("memory_per_tunnel", "B", "Memory a tunnel", "lower", "resource"),
        CheckType("every-tunnel", "The SAs' counters show that each tunnel carried its share of the load."),
    ),
)
