"""Reads iperf3's JSON, from either end and from any version. Goodput is what the receiver got."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from pqlab.config import reading
from pqlab.model.errors import InputError
from pqlab.traffic.base import Direction, Flow, LoadError

# A receiver stops reading when the sender says that it is done, and so may miss the last moments' datagrams.
_TAIL_SECONDS = 0.05
_SURE_IN_TEXT = 0.2  # a loss that shows well enough in bytes of three digits
BACK = "_bidir_reverse"  # ends the names of the sums from server to client, when both ends send


class MalformedError(LoadError):
    """It is not what iperf3 writes."""


class UntoldError(LoadError):
    """The trial may have gone well, but this report does not say what the receiver got."""


def read(text: str) -> list[list[Flow]]:
    """The flows of each run in the text: `--logfile` appends. iperf3 exits 0 after most failures."""
    try:
        documents = list(reading.json_documents("iperf3's output", text, keep_both_ways))
    except InputError as error:
        raise MalformedError(str(error)) from None
    if not documents:
        raise LoadError("iperf3 printed no report.")
    return [[flow(run, direction) for direction in directions(run)] for run in runs(documents)]


def keep_both_ways(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For JSON's decoder. With `--bidir`, 3.7 to 3.10 give the two directions' sums one name."""
    members = dict(pairs)
    if len(members) < len(pairs):
        members = {}
        for name, value in pairs:
            members[name + BACK if name in members and name.startswith("sum") else name] = value
    return members


def runs(documents: Iterable[Any]) -> list[Any]:
    """Each run as `--json` gives it, also if `--json-stream` gave it as events."""
    found: list[Any] = []
    streamed: dict[str, Any] | None = None
    with well_formed():
        for document in documents:
            if "event" not in document:
                found.append(document)
                continue
            event, data = document["event"], document["data"]
            if streamed is None or event == "start":
                found.append(streamed := {"start": {}, "intervals": []})
            if event == "interval":
                streamed["intervals"].append(data)
            else:
                streamed[event] = data
            if event == "end":
                streamed = None
    return found


def directions(run: Any) -> list[Direction]:
    with well_formed():
        asked, end = run["start"].get("test_start", {}), run.get("end", {})
        if asked.get("bidir") or len(end.get("streams", [])) == 2 * asked.get("num_streams", -1):
            return ["forward", "reverse"]
        return ["reverse" if asked.get("reverse") else "forward"]


def flow(run: Any, direction: Direction) -> Flow:
    with well_formed():
        if "error" in run:
            raise LoadError(f"iperf3 failed: {run['error']}.")
        if "end" not in run:
            raise LoadError("iperf3 did not finish: its output breaks off before the sums.")
        both_ways = len(directions(run)) > 1
        if both_ways and not any(name.endswith(BACK) for name in run["end"]):
            raise UntoldError("one direction's sums were lost when the file was saved again.")
        if direction == "reverse" and "accepted_connection" in run["start"]:
            raise UntoldError(
                "the server was the sender, and is not told how much arrived.", "The client's file says."
            )
        return _flow(run, direction, suffix(run, direction))


def suffix(run: Any, direction: Direction) -> str:
    """What ends the names of that direction's sums."""
    return BACK if direction == "reverse" and len(directions(run)) > 1 else ""


def intervals(run: Any, suffix: str) -> list[Any]:
    """That end's own, less those that --omit leaves out."""
    sums = [interval[f"sum{suffix}"] for interval in run.get("intervals", [])]
    return [each for each in sums if not each["omitted"]]


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise MalformedError(f"this is not the whole of iperf3's JSON: {error} is missing.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise MalformedError(f"this is not iperf3's JSON ({error}).") from None


def _flow(run: Any, direction: Direction, suffix: str) -> Flow:
    asked, end = run["start"]["test_start"], run["end"]
    if asked["protocol"] not in ("TCP", "UDP", "SCTP"):
        raise ValueError(f"its protocol is {asked['protocol']!r:.20}")
    udp = asked["protocol"] == "UDP"
    intervals = _received_intervals(run, direction, suffix)
    if udp and f"sum_received{suffix}" not in end:
        sent = end[f"sum{suffix}"]
        received = _received_before_3_11(sent, intervals, asked)
    else:
        sent, received = end[f"sum_sent{suffix}"], end[f"sum_received{suffix}"]
    count, seconds = int(received["bytes"] + 0), float(received["seconds"] + 0)
    if not count > 0 or not seconds > 0:
        raise LoadError("iperf3's receiver got nothing.")
    details = {
        "iperf3": run["start"].get("version"),
        "congestion": end.get("sender_tcp_congestion"),
        "retransmits": sent.get("retransmits"),
        "datagrams": sent.get("packets"),
        "inferred": received.get("inferred"),
    }
    return Flow(
        direction=direction,
        received=count,
        seconds=seconds,
        series=_series(intervals, asked),
        arrivals=tuple((each["seconds"], each["bytes"]) for each in intervals),
        sent_rate=sent["bits_per_second"] or None,
        loss=_loss(sent, received, asked) if udp else None,
        jitter=received["jitter_ms"] / 1000 if udp else None,
        details={name: value for name, value in details.items() if value is not None},
    )


def _received_before_3_11(sent: Any, intervals: list[Any], asked: Any) -> Any:
    """UDP had one sum, with the sender's bytes and the receiver's gaps."""
    if intervals:
        return {**sent, "bytes": sum(interval["bytes"] for interval in intervals)}
    if asked["omit"]:
        problem = "with --omit, a UDP sender before 3.11 counts the loss wrongly."
        raise UntoldError(problem, "The receiver's file says.")
    arrived = sent["packets"] - sent["lost_packets"] if sent["jitter_ms"] else 0  # No jitter: none came.
    return {**sent, "bytes": arrived * asked["blksize"], "inferred": "from the gaps in the sequence"}


def _loss(sent: Any, received: Any, asked: Any) -> float | None:
    """iperf3 counts gaps in the sequence. That is blind to a path that died, and may be wrong after --omit.

    The bytes tell the rest, but the two ends do not begin and end their counts at the same moment.
    """
    lost, omits = received["lost_packets"], asked["omit"]
    if not sent["bytes"]:  # A server is not told what was sent.
        return None if omits else float(lost / received["packets"])
    by_bytes = max(1 - received["bytes"] / sent["bytes"], 0.0)
    if received.get("is_doubtful"):
        return float(by_bytes) if by_bytes >= _SURE_IN_TEXT else None
    is_rounded = sent.get("is_rounded") or received.get("is_rounded")
    if is_rounded:
        by_bytes = max(1 - (received["packets"] - lost) / sent["packets"], 0.0)
    by_gaps = lost / sent["packets"]
    apart = _TAIL_SECONDS + (abs(sent["seconds"] - received["seconds"]) if omits else 0)
    if abs(by_bytes - by_gaps) > apart / sent["seconds"]:
        return float(by_bytes)
    # Some versions count the gaps of the omitted seconds too. Then the datagrams do not fit the bytes.
    is_sound = not omits or is_rounded or (received["packets"] - lost) * asked["blksize"] == received["bytes"]
    if not is_sound:
        return float(min(by_gaps, by_bytes))
    return float(lost / received["packets"] if omits and lost else by_gaps)


def _received_intervals(run: Any, direction: Direction, suffix: str) -> list[Any]:
    """The receiver's own. A sender's show only what its socket took."""
    receives = ("accepted_connection" in run["start"]) == (direction == "forward")
    return intervals(run if receives else run.get("server_output_json") or {}, suffix)


def _series(intervals: list[Any], asked: Any) -> tuple[tuple[float, float], ...]:
    """The end of each whole interval, and its rate. Older versions do not say what `--interval` was."""
    if not intervals:
        return ()
    usual = sorted(each["seconds"] for each in intervals)[len(intervals) // 2]
    step = asked.get("interval") or round(usual, 0 if usual > 0.75 else 1) or usual
    whole = [each for each in intervals if each["seconds"] > step / 2]
    return tuple((float(n * step), float(each["bits_per_second"])) for n, each in enumerate(whole, start=1))
