"""Trials on two ports of a TRex server."""

import base64
import contextlib
import getpass
import logging
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pqlab.traffic import frames
from pqlab.traffic.base import LoadError
from pqlab.traffic.drain import drain
from pqlab.traffic.frames import Bucket, Count, FrameGenerator, Port, Trial
from pqlab.traffic.trex import latency
from pqlab.traffic.trex.rpc import Rpc, TrexError

log = logging.getLogger(__name__)

Stats = Mapping[str, int]

_OVERTIME = 0.5  # seconds, after which a trial is stopped
_NOTICE_SECONDS = 0.15  # The server may take this long to start, and to say that it has finished.
_TIMED_SHARE, _MOST_TIMED = 0.1, 1000  # of the rate, and in packet/s
_FIRST_GROUP = 7100  # A latency stream's number is the whole server's, so each port has its own.
_OWN_MACS = 3  # a stream's flags: both addresses are the packet's, and not the server's
_PIECE_HEADERS = frames.FRAMING + 20  # what each IPv4 fragment has of its own


@contextlib.contextmanager
def acquired(rpc: Rpc, ports: Sequence[int], *, force: bool) -> Iterator[dict[int, str]]:
    """Each port's handler. However the block ends, the ports are stopped, emptied and released."""
    user, session = f"pqlab ({getpass.getuser()})", secrets.randbits(31)
    if (count := rpc.call("get_system_info")["port_count"]) <= max(ports):
        raise TrexError(f"TRex at {rpc.server} has {count} ports, so none is numbered {max(ports)}.")
    handlers: dict[int, str] = {}
    try:
        for port in ports:
            try:
                handlers[port] = rpc.call("acquire", port_id=port, user=user, session_id=session, force=force)
            except TrexError as error:
                remedy = f"To take port {port} anyway, set force = true in the lab file."
                raise TrexError(str(error), remedy) from None
            _empty(rpc, port, handlers[port])
        yield handlers
    finally:
        for port, handler in handlers.items():
            try:
                try:
                    _empty(rpc, port, handler)
                finally:
                    rpc.call("release", port_id=port, handler=handler)
            except LoadError as error:
                log.warning("Port %d may still be held: %s", port, error)


def _empty(rpc: Rpc, port: int, handler: str) -> None:
    """Of every profile, since one that the last owner left running would be counted with ours."""
    for profile in rpc.call("get_profile_list", port_id=port):
        for method in ("stop_traffic", "remove_all_streams"):
            rpc.call(method, port_id=port, handler=handler, profile_id=profile)


class Trex(FrameGenerator):
    has_latency = True

    def __init__(
        self, rpc: Rpc, handlers: Mapping[int, str], addresses: Sequence[str], gateway_macs: Sequence[str]
    ) -> None:
        """Each of the three has end A's first."""
        self._rpc, self._handlers, self._ids = rpc, handlers, list(handlers)
        states = [rpc.call("get_port_status", port_id=port)["attr"] for port in handlers]
        self.ports = [
            Port(address=address, mac=state["layer_cfg"]["ether"]["src"], gateway_mac=mac)
            for address, state, mac in zip(addresses, states, gateway_macs, strict=True)
        ]
        self.port_rate = min(state["speed"] for state in states) * 1e9

    def run(self, trial: Trial) -> Count:
        ends = [frames.ends(direction) for direction in trial.directions]
        senders, receivers = ([self._ids[pair[role]] for pair in ends] for role in (0, 1))
        for port, (sender, receiver) in zip(senders, ends, strict=True):
            streams = _streams(trial, self.ports[sender], self.ports[receiver], _FIRST_GROUP + port)
            for number, stream in enumerate(streams, start=1):
                self._command("add_stream", port, stream_id=number, stream=stream)
        before = self._stats(self._ids)
        pace, took = self._send(trial, senders, sum(before[port]["opackets"] for port in senders))
        drained = drain(
            trial.delay, lambda: self._stats(self._ids), lambda s: sum(s[p]["ipackets"] for p in receivers)
        )
        after = drained.counters
        latencies = self._latencies(senders) if trial.latency else []
        for port in senders:
            _empty(self._rpc, port, self._handlers[port])
        moved = {port: {name: after[port][name] - n for name, n in before[port].items()} for port in before}
        sent = sum(moved[port]["opackets"] for port in senders)
        return Count(
            trial=trial,
            sent=sent,
            arrived={
                direction: arrivals(moved[sender], moved[receiver], fragmented=trial.fragmented)
                for direction, sender, receiver in zip(trial.directions, senders, receivers, strict=True)
            },
            seconds=max(sent / pace, took - _NOTICE_SECONDS),
            tail=drained.tail,
            late=drained.late,
            missed=sum(moved[port]["ierrors"] for port in receivers),
            latencies=latencies,
        )

    def _send(self, trial: Trial, senders: Sequence[int], sent_before: int) -> tuple[float, float]:
        """Returns the packet/s that were really sent, and the seconds until the ports were idle.

        TRex keeps its own time. When it falls behind, it sends every packet still, and reports nothing.
        """
        once = {"type": "raw", "value": 1.0, "op": "abs"}
        for port in senders:
            self._command("start_traffic", port, mul=once, duration=trial.seconds, force=False)
        started, marks = time.monotonic(), []
        for share in (0.1, 0.95):
            time.sleep(max(started + share * trial.seconds - time.monotonic(), 0))
            asked = time.monotonic()
            sent = sum(stats["opackets"] for stats in self._stats(senders).values()) - sent_before
            marks.append(((asked + time.monotonic()) / 2, sent))
        time.sleep(max(started + trial.seconds - time.monotonic(), 0))
        for port in senders:
            while self._rpc.call("get_port_status", port_id=port)["state"] == "TX":
                if time.monotonic() > started + trial.seconds + _OVERTIME:
                    self._command("stop_traffic", port)
                time.sleep(0.01)
        (early, few), (later, many) = marks
        on_their_way = len(senders) * (len(frames.shares(trial.frame)) + trial.latency)  # one of each stream
        return (many - few + on_their_way) / (later - early), time.monotonic() - started

    def _latencies(self, senders: Sequence[int]) -> list[Bucket]:
        groups = [_FIRST_GROUP + port for port in senders]
        found = self._rpc.call("get_pgid_stats", pgids=groups)["latency"]
        return [bucket for group in groups for bucket in latency.buckets(found[str(group)]["lat"])]

    def _stats(self, ports: Sequence[int]) -> dict[int, Stats]:
        return {port: self._rpc.call("get_port_stats", port_id=port) for port in ports}

    def _command(self, method: str, port: int, **params: object) -> None:
        self._rpc.call(method, port_id=port, handler=self._handlers[port], profile_id="_", **params)


def arrivals(sender: Stats, receiver: Stats, *, fragmented: bool) -> int:
    """From how far the ports' counters moved. TRex does not reassemble, but pieces keep their payload."""
    if not fragmented or not sender["opackets"]:
        return receiver["ipackets"]
    sent = sender["obytes"] - _PIECE_HEADERS * sender["opackets"]
    return round(sender["opackets"] * (receiver["ibytes"] - _PIECE_HEADERS * receiver["ipackets"]) / sent)


def _streams(trial: Trial, source: Port, destination: Port, group: int) -> list[dict[str, Any]]:
    """One for each size. The timed frames are taken from the share of the smallest."""
    rates = {size: trial.rate * share for size, share in frames.shares(trial.frame).items()}
    streams = []
    if trial.latency:
        size, timed = min(rates), min(trial.rate * _TIMED_SHARE, _MOST_TIMED)
        rates[size] -= timed
        watch = {"enabled": True, "stream_id": group, "rule_type": "latency"}
        streams.append(_stream(frames.build(size, source, destination), timed, 1) | {"flow_stats": watch})
    for size, rate in rates.items():
        streams.append(_stream(frames.build(size, source, destination), rate, trial.flows))
    return streams


def _stream(frame: bytes, rate: float, flows: int) -> dict[str, Any]:
    udp = 14 + (20 if frame[14] >> 4 == 4 else 40)
    frame = frame[: udp + 6] + bytes(2) + frame[udp + 8 :]  # No checksum, as TRex changes what it covers.
    first, last = frames.FIRST_PORT, frames.FIRST_PORT + flows - 1
    count = {"op": "inc", "size": 2, "step": 1, "init_value": first, "min_value": first, "max_value": last}
    write = {"pkt_offset": udp, "add_value": 0, "is_big_endian": True}
    varied = [
        {"type": "flow_var", "name": "port", **count},
        {"type": "write_flow_var", "name": "port", **write},
    ]
    return {
        "flags": _OWN_MACS,
        "action_count": 0,
        "enabled": True,
        "self_start": True,
        "isg": 0.0,
        "next_stream_id": -1,
        "mode": {"type": "continuous", "rate": {"type": "pps", "value": rate}},
        "packet": {"binary": base64.b64encode(frame).decode(), "meta": ""},
        "vm": {"instructions": varied if flows > 1 else []},
        "flow_stats": {"enabled": False},
    }
