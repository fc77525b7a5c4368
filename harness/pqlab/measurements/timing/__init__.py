"""What each operation of an algorithm costs, in cycles, time, memory and energy."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(
    __name__, place=10, command="bench", help="Measure what each operation of an algorithm costs."
)
