"""The next run may find the core at another clock speed, and no sample of this run can show that."""

import math
from dataclasses import replace

from pqlab.model import metrics
from pqlab.model.records import Result
from pqlab.stats.intervals import Interval, around, unseen_margin, widened, with_interval, with_samples

# As shares of a figure. A virtual machine's clock follows the load of its host's other guests: within
# three hours, a Zen 5's went from 3.2 to 4.3 GHz.
VIRTUAL_MARGIN = 0.2
# Nothing probes a daemon's core, which those guests may also share. On that machine, a handshake's CPU time
# lay up to 40% from the median of its runs.
UNPROBED_VIRTUAL_MARGIN = 0.3
SCALING_MARGIN = 0.1  # for a governor or turbo boost on a machine of one's own


def with_margin(result: Result, margin: float) -> Result:
    """For a figure that follows the clock. The margin cancels in a ratio of two from the same rounds."""
    if not margin or result.ci_low is None:
        return result
    marked = replace(result, details={**result.details, "unseen_margin": margin, "paired_margin": 0.0})
    if metrics.of(result).interval == "bootstrap":
        return with_interval(marked, widened(Interval.of(result), margin))
    return with_samples(marked, result.samples)


def without_margin(result: Result) -> Result:
    """With the interval that its samples alone would give."""
    interval, margin = Interval.of(result), unseen_margin(result)
    if not margin or math.isinf(interval.log_margin):
        return result
    own = math.sqrt(max(interval.log_margin**2 - margin**2, 0))
    return with_interval(result, around(interval.value, own))
