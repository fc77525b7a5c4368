"""What a tunnel carries under TCP or UDP, and what that costs its hosts."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(__name__, place=50)
