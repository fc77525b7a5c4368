"""What it takes to bring a tunnel up, and to rekey it."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(__name__, place=60)
