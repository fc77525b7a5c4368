"""Where an operation's time goes on a real machine: the work of `pqlab bench --profile`."""

from pqlab.measurements.base import Measurement
from pqlab.model.metrics import Metric

MEASUREMENT = Measurement(
    __name__,
    place=15,
    rows=(
        Metric("share_keccak", "ratio", "Share in Keccak", None, "profile"),
        Metric("share_ntt", "ratio", "Share in the NTT", None, "profile"),
        Metric("share_sampling", "ratio", "Share in sampling", None, "profile"),
        Metric("share_other", "ratio", "Share in the rest", None, "profile"),
        Metric("share_named", "ratio", "Share in functions that have a symbol", None, "profile"),
    ),
)
