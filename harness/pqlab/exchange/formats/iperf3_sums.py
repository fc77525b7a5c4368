"""Holds the fields of one end's iperf3 report against each other.

Each version has harmless quirks, mostly with --omit. What is allowed here is what 3.1 to 3.20 really print.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pqlab.model import units
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Direction

_TOLERANCE = 0.05
_OF_ONE_SUM = 0.3  # Before 3.11, UDP's one sum has the sender's rate with the receiver's seconds.
_SPARE_SECONDS = 0.1
_SPARE_DATAGRAMS = 2


def contradiction(run: Any, direction: Direction) -> str | None:
    """The first that is found. The run has not failed."""
    suffix, asked, end = iperf3_json.suffix(run, direction), run["start"]["test_start"], run["end"]
    sent, received, only = (end.get(name + suffix) for name in ("sum_sent", "sum_received", "sum"))
    is_server = "accepted_connection" in run["start"]
    receives, omits = is_server == (direction == "forward"), bool(asked.get("omit"))
    intervals = iperf3_json.intervals(run, suffix)
    datagram = asked.get("blksize") if asked["protocol"] == "UDP" and not omits else None
    found: list[str] = []
    if sent and received:
        found += [*_rate(sent, "sender", _TOLERANCE), *_rate(received, "receiver", _TOLERANCE)]
        found += _intervals(received if receives else sent, intervals, omits=omits, same_clock=True)
        if not receives:
            theirs = iperf3_json.intervals(run.get("server_output_json") or {}, suffix)
            found += _intervals(received, theirs, omits=omits, same_clock=False)
        if not omits and sent["bytes"] and received["bytes"] > sent["bytes"] * (1 + _TOLERANCE):
            found.append(f"{_bytes(received['bytes'])} arrived, but only {_bytes(sent['bytes'])} were sent")
        if datagram:
            found += [*_datagrams(sent, datagram, "sent"), *_datagrams(received, datagram, "received")]
            found += _percent(received, sent)
        if len(iperf3_json.directions(run)) == 1:
            found += _streams(received, end.get("streams", []), asked.get("num_streams"))
    elif only:
        found += _rate(only, "sender", _OF_ONE_SUM)
        if not receives:
            found += _intervals(only, intervals, omits=omits, same_clock=False)
        if datagram:
            found += _one_sum(only, intervals if receives else [], datagram)
    return next(iter(found), None)


def _differ(one: float, other: float, spare: float = 0, tolerance: float = _TOLERANCE) -> bool:
    return abs(one - other) > tolerance * max(one, other) + spare


def _bytes(count: float) -> str:
    return units.format_value(count, "B")


def _rate(total: Any, whose: str, tolerance: float) -> Iterator[str]:
    count, seconds, rate = total["bytes"], total["seconds"], total.get("bits_per_second")
    if rate is not None and seconds > 0 and _differ(count * 8 / seconds, rate, tolerance=tolerance):
        said = units.format_value(rate, "bit/s")
        yield f"the {whose}'s {_bytes(count)} in {seconds:.3g} s are not its {said}"
    span = total["end"] - total["start"] if "start" in total and "end" in total else seconds
    if _differ(span, seconds, _SPARE_SECONDS):
        yield f"the {whose}'s sum spans {span:.3g} s, but says {seconds:.3g} s"


def _intervals(total: Any, intervals: Sequence[Any], *, omits: bool, same_clock: bool) -> Iterator[str]:
    """Some may have been left out of a file, and the last omitted one may have missed its mark."""
    if not intervals:
        return
    count, seconds = sum(each["bytes"] for each in intervals), sum(each["seconds"] for each in intervals)
    spare = max(each["bytes"] for each in intervals) if omits else 0
    uncovered = max(1 - seconds / total["seconds"], 0) if total["seconds"] > 0 else 1
    if count < total["bytes"] and uncovered > _TOLERANCE:
        return
    if _differ(count, total["bytes"], spare, _TOLERANCE + uncovered * (count < total["bytes"])):
        yield f"its intervals add up to {_bytes(count)}, but its sum is {_bytes(total['bytes'])}"
    elif same_clock and not omits and not uncovered and _differ(seconds, total["seconds"], _SPARE_SECONDS):
        yield f"its intervals last {seconds:.3g} s, but its sum is of {total['seconds']:.3g} s"


def _datagrams(total: Any, size: float, verb: str) -> Iterator[str]:
    if total["bytes"] and total.get("packets") is not None:
        count = total["packets"] - (total.get("lost_packets", 0) if verb == "received" else 0)
        if _differ(count * size, total["bytes"], _SPARE_DATAGRAMS * size):
            yield f"{count:,} datagrams of {_bytes(size)} were {verb}, but {_bytes(total['bytes'])}"


def _percent(received: Any, sent: Any) -> Iterator[str]:
    """It is of the datagrams that were sent, or of those that the receiver knows of."""
    lost, percent = received.get("lost_packets"), received.get("lost_percent")
    totals = [total["packets"] for total in (received, sent) if total.get("packets")]
    if lost is None or percent is None or not totals:
        return
    if all(_differ(100 * lost / total, percent, spare=0.5) for total in totals):
        yield f"{lost:,} of {totals[0]:,} datagrams were lost, which is not its {percent:.3g}%"


def _one_sum(total: Any, received: Sequence[Any], size: float) -> Iterator[str]:
    """Its bytes are the sender's. Its datagrams may be only those that the receiver knows of."""
    packets, lost = total["packets"], total["lost_packets"]
    if lost > packets * (1 + _TOLERANCE):
        yield f"{lost:,} of {packets:,} datagrams were lost"
    if total["bytes"] and packets * size > total["bytes"] * (1 + _TOLERANCE) + _SPARE_DATAGRAMS * size:
        yield f"{packets:,} datagrams of {_bytes(size)} were sent, but {_bytes(total['bytes'])}"
    if received:
        count, seconds = (sum(each[name] for each in received) for name in ("bytes", "seconds"))
        if count > (packets - lost + _SPARE_DATAGRAMS) * size * (1 + _TOLERANCE) and not total.get(
            "is_rounded"
        ):
            yield f"{packets - lost:,} datagrams of {_bytes(size)} arrived, but {_bytes(count)}"
        if seconds < total["seconds"] * (1 - _OF_ONE_SUM) - _SPARE_SECONDS:  # They alone say what arrived.
            yield f"its intervals last {seconds:.3g} s, but its sum is of {total['seconds']:.3g} s"
    yield from _percent(total, total)


def _streams(received: Any, streams: Sequence[Any], wanted: object) -> Iterator[str]:
    counts = [stream["receiver"]["bytes"] for stream in streams if "bytes" in stream.get("receiver", {})]
    if counts and len(counts) == wanted and _differ(sum(counts), received["bytes"]):
        yield f"its streams received {_bytes(sum(counts))}, but their sum is {_bytes(received['bytes'])}"
