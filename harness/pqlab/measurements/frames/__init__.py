"""Packet rates against frame size: the search for NDR and PDR."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(__name__, place=70)
