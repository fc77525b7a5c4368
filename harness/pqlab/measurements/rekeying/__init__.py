"""Rapid rekeying: pings and recovery through a real tunnel, and the protocol in virtual time."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(
    __name__,
    place=80,
    command="simulate",
    help="Simulate rapid rekeying on a poor link, and find the smallest safe window.",
)
