"""pqlab, taking every core to be alone.

Tests run beside each other, and perhaps on two threads of one core. Their planted slowdowns are far above
that noise, but a disturbed result would give no verdict. micro/test_sharing.py tests the real level.
"""

import statistics

from pqlab.cli import main
from pqlab.microbench import calibration

REAL_LEVEL = calibration._level


def lax_level(_, driver):
    latencies = driver.ask("survey", milliseconds=1)["latencies"]
    return calibration.ProbeLevel(no_op=1.0, latency=max(round(statistics.median(latencies)), 1))


if __name__ == "__main__":
    calibration._level = lax_level
    main()
