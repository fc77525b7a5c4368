"""What keeps a fast link's figures true: the replay window, and the packets that the kernel dropped."""

from pqlab.measurements.base import Measurement
from pqlab.model.checks import CheckType

MEASUREMENT = Measurement(
    __name__,
    place=64,
    rows=(CheckType("replay-window", "The kernel's inbound SAs have the replay window that was asked for."),),
)
