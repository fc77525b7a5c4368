"""The command that alternates scenarios through the trials that other measurements declare."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(
    __name__,
    place=40,
    command="tunnel",
    help="Measure IPsec tunnels in alternating trials, with the evidence that they carried the load.",
)
