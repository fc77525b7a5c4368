"""Trials and searches as the results that are stored. Pure."""

from collections.abc import Sequence

from pqlab.ipsec.outcome import Reading
from pqlab.measurements.frames.path import wire_bits
from pqlab.model.records import Bound, Facts
from pqlab.traffic import frames
from pqlab.traffic.frames import Count, Frame
from pqlab.traffic.trex import latency

_PERCENTILES = {"latency": 50, "latency_p90": 90, "latency_p99": 99}


def rates(
    operation: str,
    frame: Frame,
    rate: float,
    *,
    expected: float | None,
    bound: Bound | None,
    details: Facts,
    lossy: bool = False,
) -> list[Reading]:
    """In packets, and in the bits of the frames that the generator sent.

    An overload drops more of a mix's large frames than of its small ones. Then the count gives no bits.
    """
    scales = {("packet_rate", "packet/s"): 1.0}
    if lossy and len(frames.sizes(frame)) > 1:
        expected = None
    else:
        scales |= {("l1_rate", "bit/s"): wire_bits(frame), ("l2_rate", "bit/s"): frames.mean_size(frame) * 8}
    return [
        Reading(
            operation,
            *metric,
            rate * scale,
            expected=expected and expected * scale,
            bound=bound,
            details=details,
        )
        for metric, scale in scales.items()
    ]


def loss_curve(operation: str, loss: float, counts: Sequence[Count]) -> Reading:
    """Its series has each trial's loss, at the packet/s that were sent."""
    return Reading(operation, "loss", "ratio", loss, series=sorted((c.sent_rate, c.loss) for c in counts))


def latencies(operation: str, count: Count) -> list[Reading]:
    """One way. Each is the middle of the histogram's bucket that holds it."""
    if not count.latencies:
        return []
    found = []
    for metric, rank in _PERCENTILES.items():
        bucket = latency.percentile(count.latencies, rank)
        details = {
            "offered": count.sent_rate,
            "timed": sum(bucket.count for bucket in count.latencies),
            "resolution": bucket.high - bucket.low,
        }
        found.append(Reading(operation, metric, "s", (bucket.low + bucket.high) / 2, details=details))
    return found
