"""What one end says of an iperf3 trial, whether two ends tell of one trial, and what they say together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pqlab.model import units
from pqlab.model.records import Facts
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Direction

# The text has three digits, and the two ends' clocks do not stop at the same moment.
_TOLERANCE = 0.05
_OF_THE_CLIENT = ("connected", "connecting_to")


@dataclass(frozen=True, kw_only=True)
class Report:
    run: Any  # as `--json` has it, also if it was read from text
    name: str  # the subject, if the trial has no title
    is_text: bool = False
    inferred: Facts = field(default_factory=dict)  # params that the text only implies
    faults: Mapping[Direction, str] = field(default_factory=dict)  # how it contradicts itself

    @property
    def is_server(self) -> bool:
        return "accepted_connection" in self.run["start"]

    @property
    def cookie(self) -> str | None:
        """Both ends have the same. The text has it only with --verbose."""
        cookie = self.run["start"].get("cookie")
        return str(cookie) if cookie else None

    @property
    def ports(self) -> str | None:
        """The client's and the server's, of each stream. Unlike addresses, they mostly come through NAT."""
        pairs = sorted(f"{client}>{server}" for client, server in self._sockets("port"))
        return " ".join(pairs) or None

    @property
    def path(self) -> str | None:
        """From the client's address to the server's."""
        for client, server in self._sockets("host"):
            return f"{client} to {server}".replace("::ffff:", "")
        server = self.run["start"].get("connecting_to", {}).get("host")
        return server and f"to {server}"

    @property
    def has_sums(self) -> bool:
        return bool(self.run.get("end")) and "error" not in self.run

    def _sockets(self, part: str) -> Iterator[tuple[object, object]]:
        for stream in self.run["start"].get("connected", []):
            own, other = stream.get(f"local_{part}"), stream.get(f"remote_{part}")
            yield (other, own) if self.is_server else (own, other)


def are_of_one_trial(client: Report, server: Report) -> bool:
    """A port is used again by a later trial, so without cookies the figures must agree too."""
    if client.cookie and server.cookie:
        return client.cookie == server.cookie
    if not client.ports or client.ports != server.ports:
        return False
    if not (client.has_sums and server.has_sums):
        return True
    return _kind(client) == _kind(server) and not dict(_disagreements(client, server))


def together(client: Report, server: Report) -> Report:
    """The client has both ends' sums. The server adds what arrived when, and its own exact counts."""
    if not client.has_sums:
        is_cut = "error" not in client.run and server.has_sums
        return replace(server, name=client.name) if is_cut else client
    if not server.has_sums:
        return client
    if _kind(client) != _kind(server):
        fault = "the client and the server have the same cookie, but describe different tests"
        return replace(client, faults=dict.fromkeys(iperf3_json.directions(client.run), fault))
    start, end, inferred = client.run["start"], dict(client.run["end"]), client.inferred
    if client.is_text and (not server.is_text or (server.cookie and not client.cookie)):
        theirs = {k: v for k, v in server.run["start"].items() if k != "accepted_connection"}
        theirs["test_start"] = {**theirs["test_start"], "bidir": start["test_start"]["bidir"]}
        start, inferred = theirs | {k: start[k] for k in _OF_THE_CLIENT if k in start}, server.inferred
    is_better = (client.is_text, server.is_text) == (True, False) or (
        client.is_text == server.is_text and start["test_start"]["protocol"] == "UDP"
    )
    is_forward = "forward" in iperf3_json.directions(client.run)
    if is_better and is_forward and "sum_received" in end and "sum_received" in server.run["end"]:
        end["sum_received"] = server.run["end"]["sum_received"]
    run = {**server.run, **client.run, "start": start, "end": end, "server_output_json": server.run}
    faults = {**dict(_disagreements(client, server)), **server.faults, **client.faults}
    return replace(client, run=run, inferred=inferred, faults=faults)


def _kind(report: Report) -> object:
    """Without --verbose, the text does not tell SCTP from TCP."""
    is_udp = report.run["start"].get("test_start", {}).get("protocol") == "UDP"
    return is_udp, iperf3_json.directions(report.run)


def _disagreements(client: Report, server: Report) -> Iterator[tuple[Direction, str]]:
    """The server tells the client its own count, so both have that."""
    for direction in iperf3_json.directions(client.run):
        name, verb = ("sum_received", "received") if direction == "forward" else ("sum_sent", "sent")
        name += iperf3_json.suffix(client.run, direction)
        told, own = (end.run["end"].get(name, {}).get("bytes") for end in (client, server))
        if told is not None and own is not None and abs(told - own) > _TOLERANCE * max(told, own):
            counts = (units.format_value(count, "B") for count in (told, own))
            yield direction, "by the client the server {} {}, and by its own count {}".format(verb, *counts)
