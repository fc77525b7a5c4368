"""iperf3's `--json` and `--json-stream`, and the results of a trial however it was written down."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pqlab.exchange.formats import iperf3_sums
from pqlab.exchange.formats.base import (
    SETTINGS,
    UNKNOWN,
    Batch,
    ImportFile,
    Machine,
    blank,
    contradicted,
    is_figure,
    sampled,
    without_figure,
)
from pqlab.exchange.formats.iperf3_reports import Report
from pqlab.model.records import Point, Result
from pqlab.model.words import printable
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Direction, Flow, LoadError
from pqlab.traffic.iperf3_json import MalformedError, UntoldError

TOOL = "iperf3"
_EVENTS = ("start", "interval", "end", "server_output_json")
_OF_A_START = {"connected", "test_start", "system_info", "cookie"}
_OF_AN_EVENT = {*_OF_A_START, "streams", "sum", "sum_sent", "sum_received", "intervals"}
_USUAL_BLOCKS = {"TCP": 128 << 10, "SCTP": 64 << 10}
_ARCHITECTURE = re.compile(r"x86_64|amd64|i\d86|aarch64|arm\w*|riscv\d+|ppc\w*|s390x|mips\w*")
_INFERRED = (
    "this old iperf3's UDP sender does not say what arrived. The goodput is inferred from the gaps that "
    "the receiver saw, and is too high if the path died before the end. The receiver's file says more."
)


@dataclass(frozen=True, kw_only=True)
class TrialEnd(Batch):
    """A trial as one end saw it. The other end may be in another file."""

    report: Report


def recognises(document: dict[str, Any]) -> bool:
    """Other programs' logs also have a start, an end and events."""
    event, data, start = document.get("event"), document.get("data"), document.get("start")
    if "event" not in document:
        return isinstance(start, dict) and ("intervals" in document or not _OF_A_START.isdisjoint(start))
    if event in ("error", "server_output_text"):
        return len(document) == 2 and isinstance(data, str)
    return event in _EVENTS and isinstance(data, dict) and not (data and _OF_AN_EVENT.isdisjoint(data))


def read(source: ImportFile, documents: Sequence[Any]) -> Iterator[TrialEnd]:
    place = ""
    try:
        runs = iperf3_json.runs(documents)
        for number, run in enumerate(runs, start=1):
            place = f"run {number}" if len(runs) > 1 else ""
            iperf3_json.directions(run)
            # A server's log ends with its own ending, which is no trial.
            if len(runs) == 1 or "test_start" in run["start"] or "interrupt" not in str(run.get("error")):
                yield checked(Report(run=run, name=name_of(source)))
    except MalformedError as error:
        raise source.error(place, str(error)) from None


def name_of(source: ImportFile) -> str:
    return source.path.name.removesuffix(".gz").rpartition(".")[0] or source.path.name


def checked(report: Report) -> TrialEnd:
    """One end's trial, with no figure of a direction in which the report contradicts itself."""
    faults = {}
    with iperf3_json.well_formed():
        for direction in iperf3_json.directions(report.run) if report.has_sums else ():
            if fault := iperf3_sums.contradiction(report.run, direction):
                faults[direction] = fault
        _ = report.ports  # What pairs the ends must be readable.
    return trial(replace(report, faults={**faults, **report.faults}))


def trial(report: Report) -> TrialEnd:
    """Of one end's report, or of both together."""
    with iperf3_json.well_formed():
        run, start = report.run, report.run["start"]
        results: list[Result] = []
        content: list[object] = []
        for direction in iperf3_json.directions(run):
            goodput = _blank(report, direction)
            try:
                flow = iperf3_json.flow(run, direction)
            except MalformedError:
                raise
            except LoadError as error:
                is_untold = isinstance(error, UntoldError)
                results.append(without_figure(goodput, "skipped" if is_untold else "failed", str(error)))
                content.append(str(error))
                continue
            figures = _figures(goodput, flow)
            if fault := report.faults.get(direction):
                figures = (contradicted(r, f"iperf3 contradicts itself: {fault}.") for r in figures)
            results += figures
            content.append(flow.received)
        when = start.get("timestamp")
        date = when.get("time") if isinstance(when, dict) else None
        return TrialEnd(
            tool=TOOL,
            report=report,
            results=results,
            stamp=start.get("cookie", when) or (report.is_text and _stamp_of_text(report)) or None,
            content=content,
            facts={"version": _text(start.get("version")), "date": _text(date)},
            machine=_machine(report),
            warnings=[_INFERRED] if any("inferred" in result.details for result in results) else [],
        )


def _text(value: object) -> str | None:
    return printable(value) if isinstance(value, str) and value else None


def _stamp_of_text(report: Report) -> object:
    """Two trials may well have the same three digits."""
    return report.ports, report.run.get("title"), [each["sum"]["bytes"] for each in report.run["intervals"]]


def _machine(report: Report) -> Machine:
    """From `uname -a`."""
    words = (_text(report.run["start"].get("system_info")) or "").split()
    cpu = next(filter(_ARCHITECTURE.fullmatch, reversed(words[2:])), None)
    return Machine(host=words[1] if len(words) > 2 else None, cpu=cpu, path=report.path)


def _blank(report: Report, direction: Direction) -> Result:
    run, start = report.run, report.run["start"]
    asked, directions = start.get("test_start", {}), iperf3_json.directions(run)
    protocol, streams = asked.get("protocol", UNKNOWN), asked.get("num_streams", 1)
    rate, size = asked.get("target_bitrate", start.get("target_bitrate", 0)), asked.get("blksize")
    numbers = {
        "streams": streams if streams != 1 else None,
        "omit": asked.get("omit"),
        "tos": asked.get("tos"),
        "datagram" if protocol == "UDP" else "block": size if size != _USUAL_BLOCKS.get(protocol) else None,
        "window": start.get("sock_bufsize"),
        "mss": start.get("tcp_mss"),
        "fq_rate": asked.get("fqrate"),
    }
    if not all(is_figure(number) for number in (rate, streams, *filter(None, numbers.values()))):
        raise MalformedError('the settings in "test_start" are not numbers as iperf3 writes them.')
    params = {
        "direction": "both" if len(directions) > 1 else "reverse" if directions == ["reverse"] else None,
        **numbers,
        "load": float(rate * streams),
        "flow": direction if len(directions) > 1 else None,
        **report.inferred,
    }
    settings = {
        "congestion": _text(run.get("end", {}).get("sender_tcp_congestion")),
        "extra_data": _text(run.get("extra_data")),
        "offered": _text(params.pop("offered", None)),
    }
    settings = {name: value for name, value in settings.items() if value}
    return blank(
        *("tunnel", str(run.get("title") or report.name), str(protocol).casefold(), "goodput", "bit/s"),
        generator=TOOL,
        params={name: value for name, value in params.items() if value},
        details={SETTINGS: settings} if settings else {},
    )


def _figures(goodput: Result, flow: Flow) -> Iterator[Result]:
    jitter = [] if flow.jitter is None else [flow.jitter]
    if not all(map(is_figure, [flow.goodput, *jitter, *(n for point in flow.series for n in point)])):
        raise MalformedError("its bytes or seconds are out of range.")
    details = {**goodput.details, **flow.details, "seconds": round(flow.seconds)}
    if isinstance(datagram := goodput.params.get("datagram"), int):
        details["datagram"] = datagram
    series = tuple(Point(0, x, value) for x, value in flow.series)
    yield sampled(replace(goodput, series=series, details=details), [flow.goodput])
    if jitter:
        loss = replace(goodput, metric="loss", unit="ratio")
        if flow.loss is None:
            reason = "with --omit, the loss needs the client's JSON, or the files of both ends."
            yield without_figure(loss, "skipped", reason)
        elif is_figure(flow.loss) and flow.loss <= 1:
            yield sampled(loss, [flow.loss])
        else:
            yield without_figure(loss, "skipped", "iperf3's count of lost datagrams is out of range.")
        yield sampled(replace(goodput, metric="jitter", unit="s"), jitter)
