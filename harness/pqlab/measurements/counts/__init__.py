"""Instruction counts under QEMU, which take the place of timings on an emulator."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(__name__, place=20)
