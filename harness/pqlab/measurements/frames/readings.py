"""Trials and searches as the results that are stored. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from pqlab.ipsec.outcome import Reading
from pqlab.measurements.frames.path import wire_bits
from pqlab.traffic import frames
from pqlab.traffic.frames import Count, Frame
from pqlab.traffic.trex import latency

_PERCENTILES = {"latency": 50, "latency_p90": 90, "latency_p99": 99}


def with_bit_rates(packets: Reading, frame: Frame) -> list[Reading]:
    found = [packets]
    for metric, bits in (("l1_rate", wire_bits(frame)), ("l2_rate", frames.mean_size(frame) * 8)):
        expected = packets.expected and packets.expected * bits
        found.append(replace(packets, metric=metric, value=packets.value * bits, expected=expected))
    return found


def loss_curve(operation: str, loss: float, counts: Sequence[Count]) -> Reading:
    """Its series has each trial's loss, at the packet/s that were sent."""
    return Reading(operation, "loss", loss, series=sorted((c.sent_rate, c.loss) for c in counts))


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
        found.append(Reading(operation, metric, (bucket.low + bucket.high) / 2, details=details))
    return found
