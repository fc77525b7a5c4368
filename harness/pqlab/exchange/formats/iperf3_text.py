"""iperf3's plain text, from either end. Each trial becomes the report that `--json` would have given."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pqlab.exchange.formats import iperf3, iperf3_rows, logs
from pqlab.exchange.formats.base import ImportFile
from pqlab.exchange.formats.iperf3 import TrialEnd
from pqlab.exchange.formats.iperf3_reports import Report
from pqlab.exchange.formats.iperf3_rows import Rounded, TextRow
from pqlab.model import units
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Direction
from pqlab.traffic.iperf3_json import MalformedError

_SIGN = re.compile(
    r"\] local \S{1,100} port \d+ connected to |s/sec[^\n]{0,90} (?:sender|receiver)[ \t]*$", re.M
)
_FAILURE = re.compile(r"^iperf3: error - ", re.MULTILINE)
_LINE = re.compile(
    r"(?P<opening>Connecting to host|Accepted connection from) (?P<peer>\S+), port \d"
    r"|\[ *\d+\] local (?P<local_host>\S+) port (?P<local_port>\d{1,5}) connected to "
    r"(?P<remote_host>\S+) port (?P<remote_port>\d{1,5})"
    r"|\[ *ID\] ?(?P<roles>\[Role\])? +Interval +Transfer +(?:Bitrate|Bandwidth)(?P<columns>.*)"
    r"|Starting Test: protocol: (?P<protocol>TCP|UDP|SCTP), (?P<num_streams>\d{1,4}) streams, "
    r"(?P<blksize>\d{1,10}) byte blocks, omitting (?P<omit>\d{1,6}) seconds(?:.{0,50}, tos (?P<tos>\d{1,3}))?"
    r"|Cookie: (?P<cookie>[\w.-]{20,40})$|Target Bitrate: (?P<target_bitrate>\d{1,20})$"
    r"|TCP MSS: (?P<tcp_mss>\d{1,6})$"
    r"|snd_tcp_congestion (?P<congestion>\w+)$|\biperf3: (?P<error>.+)"
    r"|\b(?P<version>iperf 3\.\S+)(?: \(cJSON \S+\))?$|\bTime: (?P<time>\w{3}, \d\d \w{3} \d{4} \S+ \w+)$"
    r"|\b(?P<system_info>(?:Linux|Darwin|\w{3,7}BSD|CYGWIN\S{0,30}) \S+ \d+\.\d.*)"
    r"|(?P<mark>Reverse mode, remote host|(?:- ){10}|iperf Done\.|Server listening on|Server output:)"
)
_LONGEST_LINE = 1000
_TOLERANCE = 0.05
_UNSEEN = "its first lines are missing, so it is taken for a trial from the client to the server."


@dataclass
class _Trial:
    line: int
    title: str | None = None
    start: dict[str, Any] = field(default_factory=dict)
    asked: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # of each header
    intervals: list[TextRow] = field(default_factory=list)
    sums: dict[tuple[str, str | None, str | None], TextRow] = field(default_factory=dict)
    congestion: str | None = None
    error: str | None = None
    is_reverse: bool = False
    is_both_ways: bool = False
    is_after_a_rule: bool = False
    is_summing: bool = False
    is_done: bool = False
    is_in_a_client: bool = False  # a server's text that --get-server-output has put into the client's

    @property
    def is_opened(self) -> bool:
        return "connecting_to" in self.start or "accepted_connection" in self.start


class _Reader:
    """Clients that run side by side may share a file. Each then has its title before its lines."""

    def __init__(self) -> None:
        self.trials: list[_Trial] = []
        self._latest: dict[str, _Trial] = {}
        self._preamble: dict[str, Any] = {}  # --verbose prints these before a trial's first line
        self._early_error: str | None = None  # Standard error overtakes an output that is buffered.
        self._in_a_client = False

    def read(self, number: int, line: str) -> None:
        try:
            found = iperf3_rows.find(line)
        except ValueError:
            if self.trials and self.trials[-1].is_opened and not self.trials[-1].is_done:
                raise
            return
        if found:
            self._row(number, *found)
        elif match := _LINE.search(line):
            parts = {name: text for name, text in match.groupdict().items() if text is not None}
            self._other(number, line[: match.start()], parts)

    def _current(self, prefix: str) -> _Trial | None:
        trial = self._latest.get(prefix.strip()) or (self.trials[-1] if self.trials else None)
        return None if trial is None or trial.is_done else trial

    def _begin(self, number: int, prefix: str) -> _Trial:
        title = prefix.strip().removesuffix(":") if prefix.endswith(":  ") else None
        trial = self._latest[prefix.strip()] = _Trial(number, title)
        self.trials.append(trial)
        return trial

    def _row(self, number: int, prefix: str, row: TextRow) -> None:
        trial, key = self._current(prefix), (row.stream, row.lane, row.role)
        has_role = row.role in ("sender", "receiver")
        is_sum = has_role or bool(trial and trial.is_summing and row.jitter_ms is not None)
        if not trial or (key in trial.sums if is_sum else trial.sums):
            trial, is_sum = self._begin(number, prefix), has_role
        trial.is_both_ways |= row.lane is not None
        trial.is_after_a_rule = False
        if is_sum:
            trial.sums[key] = row
        else:
            trial.intervals.append(row)

    def _other(self, number: int, prefix: str, parts: dict[str, str]) -> None:
        trial, mark = self._current(prefix), parts.get("mark", "")
        if "opening" in parts:
            trial = self._begin(number, prefix)
            side = "connecting_to" if parts["opening"].startswith("Connecting") else "accepted_connection"
            trial.start = {**self._preamble, side: {"host": parts["peer"]}}
            trial.is_in_a_client, trial.error = self._in_a_client, self._early_error
            self._in_a_client, self._early_error = False, None
            if side == "connecting_to":  # A server prints it once for all of its trials.
                self._preamble = {}
        elif "version" in parts or ("system_info" in parts and "version" in self._preamble):
            self._preamble |= parts
        elif "time" in parts:
            self._preamble["timestamp"] = parts
        elif "error" in parts:
            self._error(number, trial, parts["error"])
        elif mark == "Server output:":
            self._in_a_client = True
        elif "columns" in parts or "local_host" in parts:
            _add_heading(trial if trial and not trial.sums else self._begin(number, prefix), parts)
        elif trial:
            _add_setting(trial, parts)

    def _error(self, number: int, trial: _Trial | None, error: str) -> None:
        is_server = trial and "accepted_connection" in trial.start
        if trial and is_server and trial.sums and "client has" not in error:
            trial = None  # It came after this trial's end.
        if trial and trial.is_opened and error.startswith(("error", "interrupt", "the ")):
            trial.error = trial.error or error
        elif error.startswith("interrupt - the client") or (
            not self.trials and error.startswith(("error - control socket", "error - the server has term"))
        ):
            self._early_error = error
        elif error.startswith("error"):
            self.trials.append(_Trial(number, error=error, is_done=True))


def _add_heading(trial: _Trial, parts: dict[str, str]) -> None:
    if "columns" in parts:
        trial.columns.append(parts["columns"])
        trial.is_both_ways |= "roles" in parts
        trial.is_summing = trial.is_after_a_rule
    else:
        trial.start.setdefault("connected", []).append(parts)


def _add_setting(trial: _Trial, parts: dict[str, str]) -> None:
    mark = parts.pop("mark", "")
    trial.is_reverse |= mark.startswith("Reverse")
    trial.is_after_a_rule |= mark.startswith("-")
    trial.is_done |= mark.startswith(("iperf Done", "Server listening"))
    trial.congestion = parts.pop("congestion", trial.congestion)
    for name, text in parts.items():
        where = trial.start if name in ("cookie", "tcp_mss") else trial.asked
        if name != "system_info":
            where[name] = text if name in ("cookie", "protocol") else int(text)


def recognises(text: str) -> bool:
    """An error beside JSON is told there as well."""
    return bool(_SIGN.search(text) or (_FAILURE.search(text) and logs.IN_PLACE_OF_JSON not in text))


def read(source: ImportFile) -> Iterator[TrialEnd]:
    reader, number = _Reader(), 0
    try:
        for number, line in enumerate(source.text.split("\n"), start=1):
            if len(line) < _LONGEST_LINE:
                reader.read(number, line.replace("\t", " ").rstrip())
        reports: list[tuple[_Trial, Report]] = []
        for trial in filter(_is_iperf3s, reader.trials):
            number, report = trial.line, _report(trial, iperf3.name_of(source))
            if trial.is_in_a_client and reports and reports[-1][1].ports == report.ports:
                reports[-1][1].run["server_output_json"] = report.run
            else:
                reports.append((trial, report))
        for trial, report in reports:
            number, end = trial.line, iperf3.checked(report)
            is_whole = trial.is_opened or not trial.sums
            yield end if is_whole else replace(end, warnings=[*end.warnings, _UNSEEN])
    except (ValueError, MalformedError) as error:
        raise source.error(f"line {number}", str(error)) from None


def _is_iperf3s(trial: _Trial) -> bool:
    """Other programs connect to hosts too, and iperf 2's rows name no sender or receiver."""
    has_roles = any(role for _, _, role in trial.sums)
    return bool(trial.error or has_roles or "connected" in trial.start or (trial.is_opened and trial.columns))


def _report(trial: _Trial, name: str) -> Report:
    start, sums = trial.start, list(trial.sums.values())
    if not trial.is_opened and sums and not all(_has_bytes(sums, role) for role in ("sender", "receiver")):
        start = {**start, "accepted_connection": {}}  # Only a client has both ends' sums.
    is_server = "accepted_connection" in start
    run: dict[str, Any] = {"start": start, "intervals": [], "title": trial.title}
    run = {key: value for key, value in run.items() if value is not None}
    if error := trial.error or _broken_off(trial):
        run["error"] = error
    if not (sums or trial.intervals or trial.columns):
        return Report(run=run, name=name, is_text=True)
    is_udp = any("Datagrams" in each for each in trial.columns) or any(r.jitter_ms is not None for r in sums)
    is_reverse = trial.is_reverse or (is_server and not trial.is_both_ways and _server_sends(trial))
    directions: list[Direction] = ["reverse" if is_reverse else "forward"]
    directions = ["forward", "reverse"] if trial.is_both_ways else directions
    streams = _streams(trial, len(directions))
    omitted = [row.end for row in trial.intervals if row.role == "(omitted)"]
    asked = {"protocol": "UDP" if is_udp else "TCP", "omit": round(max(omitted, default=0))}
    asked |= {"num_streams": streams or 1, "reverse": is_reverse, "bidir": trial.is_both_ways}
    start["test_start"] = asked | trial.asked
    inferred: dict[str, object] = {} if streams else {"streams": "several"}
    if is_udp:
        inferred |= _udp_settings(trial, start["test_start"], is_summed=streams != 1)
    return Report(run=run, name=name, is_text=True, inferred=inferred, faults=_fill(run, trial, streams != 1))


def _has_bytes(sums: list[TextRow], role: str) -> bool:
    return any(row.role == role and row.transfer.value for row in sums)


def _broken_off(trial: _Trial) -> str | None:
    """A server whose client is gone prints its last interval again, and sums that are wrong."""
    spans = [(row.stream, row.lane, row.role, row.start, row.end) for row in trial.intervals]
    is_repeated = len(spans) > 1 and spans[-1] in spans[:-1] and spans[-1][-1] > spans[-1][-2]
    return "the client has terminated" if is_repeated and "accepted_connection" in trial.start else None


def _server_sends(trial: _Trial) -> bool:
    """Its text does not say so, but only a sender has these columns."""
    first, sums = trial.columns[0] if trial.intervals and trial.columns else "", list(trial.sums.values())
    if "Datagrams" in first:
        return "Jitter" not in first
    return "Cwnd" in first or (_has_bytes(sums, "sender") and not _has_bytes(sums, "receiver"))


def _streams(trial: _Trial, ways: int) -> int | None:
    """In each direction. None if only the rows of sums were kept."""
    named = {row.stream for row in (*trial.sums.values(), *trial.intervals)}
    count = max(len(trial.start.get("connected", [])), len(named - {"SUM"})) // ways
    return None if "SUM" in named and count < 2 else max(count, 1)


def _udp_settings(trial: _Trial, asked: dict[str, Any], *, is_summed: bool) -> dict[str, object]:
    """Without --verbose, only the figures tell the datagrams' size and the load."""
    sums = [row for row in trial.sums.values() if (row.stream == "SUM") == is_summed]
    intervals = [row for row in trial.intervals if (row.stream == "SUM") == is_summed]
    counted: list[tuple[Rounded, int | None]] = [(r.transfer, r.packets) for r in sums if r.role == "sender"]
    if intervals and (asked["omit"] or not counted):  # After --omit, a sum's count may be of other seconds.
        counted = [(row.transfer, row.count or _arrived(row)) for row in intervals]
    counted = counted or [(r.transfer, _arrived(r) if r.role else r.packets) for r in sums]
    usable = [(transfer, count) for transfer, count in counted if transfer.value and count and count > 0]
    inferred: dict[str, object] = {}
    if "blksize" not in asked:
        asked["blksize"] = usable and iperf3_rows.datagram(*min(usable, key=lambda pair: pair[0].error))
        inferred["datagram"] = asked["blksize"] and f"about {asked['blksize']}"
    if "target_bitrate" not in asked and sums and sums[0].packets and sums[0].seconds and asked["blksize"]:
        offered = abs(sums[0].packets) * asked["blksize"] * 8 / sums[0].seconds
        inferred["offered"] = f"about {units.format_value(offered, 'bit/s', digits=2)}"
    return inferred


def _arrived(row: TextRow) -> int | None:
    return None if row.packets is None or row.lost is None else row.packets - row.lost


def _fill(run: dict[str, Any], trial: _Trial, is_summed: bool) -> dict[Direction, str]:
    """Adds the intervals, and the sums if they are all there. Returns how the rows contradict each other."""
    directions, is_server = iperf3_json.directions(run), "accepted_connection" in run["start"]
    lanes: dict[Direction, list[dict[str, Any]]] = defaultdict(list)
    for row in trial.intervals:
        if (row.stream == "SUM") == is_summed:
            lanes[_direction(row, directions)].append(row.as_interval())
    names = [f"sum{iperf3_json.suffix(run, direction)}" for direction in directions]
    rows = zip(*(lanes[direction] for direction in directions), strict=False)
    run["intervals"] = [dict(zip(names, each, strict=True)) for each in rows]
    end: dict[str, Any] = {"sender_tcp_congestion": trial.congestion}
    faults: dict[Direction, str] = {}
    for direction in directions:
        own = [row for row in trial.sums.values() if _direction(row, directions) == direction]
        totals = {row.role: row for row in own if (row.stream == "SUM") == is_summed}
        needed = "sender" if is_server and direction == "reverse" else "receiver"
        suffix = iperf3_json.suffix(run, direction)
        if needed in totals:
            nothing = {"bytes": 0, "seconds": totals[needed].seconds, "bits_per_second": 0}
            for role, name in (("sender", "sum_sent"), ("receiver", "sum_received")):
                end[name + suffix] = totals[role].as_sum() if role in totals else nothing
        elif list(totals) == [None]:  # UDP, before 3.2
            end["sum"] = totals[None].as_sum()
        else:
            return {}
        received = end.get(f"sum_received{suffix}") or end["sum"]
        is_told = not is_server and direction == "forward" and run["start"]["test_start"]["omit"]
        if received.get("lost_packets", 0) is None or (is_told and received.get("lost_packets")):
            received |= {"is_doubtful": True, "lost_packets": 0}  # It may count the omitted seconds' too.
        if fault := _fault(totals, own):
            faults[direction] = fault
    run["end"] = end
    return faults


def _direction(row: TextRow, directions: list[Direction]) -> Direction:
    return directions[-1] if row.lane in ("RX-C", "TX-S") else directions[0]


def _fault(totals: dict[str | None, TextRow], every: list[TextRow]) -> str | None:
    for role, total in totals.items():
        if total.fault:
            return total.fault
        parts = [row.transfer.value for row in every if row.role == role and row is not total]
        if len(parts) > 1 and abs(sum(parts) - total.transfer.value) > _TOLERANCE * total.transfer.value:
            counts = (units.format_value(count, "B") for count in (sum(parts), total.transfer.value))
            return "its streams add up to {}, but their sum is {}".format(*counts)
    return None
