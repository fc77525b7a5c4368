"""Two builds against each other, operation by operation."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(
    __name__,
    place=30,
    command="compare",
    help="Measure two builds in alternation. Exit 1 if the new one is slower at anything.",
)
