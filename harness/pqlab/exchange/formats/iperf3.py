"""iperf3's `--json` and `--json-stream`. Each run is one trial."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pqlab.exchange.formats.base import UNKNOWN, Batch, ImportFile, blank, is_figure, sampled, without_figure
from pqlab.model.records import Point, Result
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Flow, LoadError
from pqlab.traffic.iperf3_json import MalformedError, UntoldError

TOOL = "iperf3"
_EVENTS = ("start", "interval", "end", "server_output_json")
_OF_A_START = {"connected", "test_start", "system_info", "cookie"}
_OF_AN_EVENT = {*_OF_A_START, "streams", "sum", "sum_sent", "sum_received", "intervals"}
_INFERRED = (
    "before 3.11, iperf3's UDP sender does not say what arrived. The goodput is inferred from the gaps that "
    "the receiver saw, and is too high if the path died before the end. The receiver's file says more."
)


def recognises(document: dict[str, Any]) -> bool:
    """Other programs' logs also have a start, an end and events."""
    event, data, start = document.get("event"), document.get("data"), document.get("start")
    if "event" not in document:
        return isinstance(start, dict) and ("intervals" in document or not _OF_A_START.isdisjoint(start))
    if event in ("error", "server_output_text"):
        return len(document) == 2 and isinstance(data, str)
    return event in _EVENTS and isinstance(data, dict) and not (data and _OF_AN_EVENT.isdisjoint(data))


def read(source: ImportFile, documents: Sequence[Any]) -> Iterator[Batch]:
    place = ""
    try:
        runs = iperf3_json.runs(documents)
        for number, run in enumerate(runs, start=1):
            place = f"run {number}" if len(runs) > 1 else ""
            iperf3_json.directions(run)
            # A server's log ends with its own ending, which is no trial.
            if len(runs) == 1 or "test_start" in run["start"] or "interrupt" not in str(run.get("error")):
                yield _batch(source, run)
    except MalformedError as error:
        raise source.error(place, str(error)) from None


def _batch(source: ImportFile, run: Any) -> Batch:
    start = run["start"]
    asked, directions = start.get("test_start", {}), iperf3_json.directions(run)
    params = {
        "direction": "both" if len(directions) > 1 else "reverse" if directions == ["reverse"] else None,
        "streams": streams if (streams := asked.get("num_streams", 1)) != 1 else None,
        "omit": asked.get("omit"),
        "tos": asked.get("tos"),
    }
    rate = asked.get("target_bitrate", start.get("target_bitrate", 0))
    if not all(is_figure(number) for number in (rate, streams, params["omit"] or 0, params["tos"] or 0)):
        raise MalformedError('the settings in "test_start" are not numbers as iperf3 writes them.')
    params["load"] = float(rate * streams)
    subject = str(
        run.get("title") or source.path.name.removesuffix(".gz").rpartition(".")[0] or source.path.name
    )
    results: list[Result] = []
    content: list[object] = []
    for direction in directions:
        own = params | {"flow": direction if len(directions) > 1 else None}
        goodput = blank(
            *("tunnel", subject, str(asked.get("protocol", UNKNOWN)).casefold(), "goodput", "bit/s"),
            generator=TOOL,
            params={name: value for name, value in own.items() if value},
        )
        try:
            flow = iperf3_json.flow(run, direction)
        except MalformedError:
            raise
        except LoadError as error:
            is_untold = isinstance(error, UntoldError)
            results.append(without_figure(goodput, "skipped" if is_untold else "failed", str(error)))
            content.append(str(error))
        else:
            results += _figures(goodput, flow, asked)
            content.append(flow.received)
    when = start.get("timestamp")
    return Batch(
        tool=TOOL,
        results=results,
        stamp=start.get("cookie", when),  # Both ends have the same.
        content=content,
        facts={"version": start.get("version"), "date": when.get("time") if isinstance(when, dict) else None},
        warnings=[_INFERRED] if any("inferred" in result.details for result in results) else [],
    )


def _figures(goodput: Result, flow: Flow, asked: Any) -> Iterator[Result]:
    if not all(
        map(is_figure, [flow.goodput, flow.jitter or 0, *(n for point in flow.series for n in point)])
    ):
        raise MalformedError("its bytes or seconds are out of range.")
    details = {**flow.details, "seconds": round(flow.seconds)}
    if flow.loss is not None:
        details["datagram"] = asked.get("blksize")
    series = tuple(Point(0, x, value) for x, value in flow.series)
    yield sampled(replace(goodput, series=series, details=details), [flow.goodput])
    if flow.loss is not None and flow.jitter is not None:
        loss = replace(goodput, metric="loss", unit="ratio")
        if not flow.sent_rate and asked.get("omit"):
            yield without_figure(loss, "skipped", "with --omit, only the client's file tells the loss.")
        elif is_figure(flow.loss) and flow.loss <= 1:
            yield sampled(loss, [flow.loss])
        else:
            yield without_figure(loss, "skipped", "iperf3's count of lost datagrams is out of range.")
        yield sampled(replace(goodput, metric="jitter", unit="s"), [flow.jitter])
