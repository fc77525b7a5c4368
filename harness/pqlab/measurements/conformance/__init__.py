"""Every check of a build, on demand, with the user's own vectors."""

from pqlab.measurements.base import Measurement

MEASUREMENT = Measurement(
    __name__,
    place=90,
    command="conform",
    help="Check that builds give the right answers. This is not a FIPS validation.",
)
