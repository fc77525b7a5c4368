"""Throughput against frame size, beside the line rate, and loss against load."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.views import figures, frame_figures, frame_rows
from pqlab.views.experiments import against_model
from pqlab.views.frame_rows import NAMES, frame_name
from pqlab.views.page import Entry, Page, Quote, Section, caveat
from pqlab.views.tables import Cell, Label, Row, Table, Text, pivot

_MOST_ANSWERS = 3
_COLUMNS = {"packet_rate": "Packets", "l1_rate": "Layer 1", "l2_rate": "Layer 2", "loss": "Loss"}


def build(page: Page) -> Section | None:
    is_of_frames = frame_rows.in_rows([entry.result for entry in page.ok("tunnel")])
    entries = [entry for entry in page.ok("tunnel") if is_of_frames(entry.result)]
    if not entries:
        return None
    sweeps = [_sweep(title, some) for title, some in grouped(entries, _title).items()]
    answers = [answer for sweep in sweeps for answer in sweep["answers"]]
    return Section("frames", "Packet rates", {"sweeps": sweeps}, answers[:_MOST_ANSWERS])


def _title(entry: Entry) -> str:
    result = entry.result
    origin = "" if result.origin == "measured" else result.origin
    return joined(f"On the testbed {result.place}", frame_rows.settings(result), origin)


def _sweep(title: str, entries: Sequence[Entry]) -> dict[str, Any]:
    name = _namer(entries)
    by_series = grouped(entries, name)
    operation = "pdr" if any(entry.result.operation == "pdr" for entry in entries) else "udp"

    def having(metric: str, some: Sequence[Entry]) -> list[Entry]:
        return [e for e in some if (e.result.operation, e.result.metric) == (operation, metric)]

    looks = figures.styles(replace(entry, series=name(entry)) for entry in entries)
    by_size = sorted(entries, key=lambda entry: f"{entry.result.params['frame']:>5}")
    frame_looks = figures.styles(replace(entry, series=frame_name(entry.result)) for entry in by_size)
    plotted = {series: found for series, some in by_series.items() if (found := having("l2_rate", some))}
    losses = []
    for series, some in by_series.items():
        rate = next((e.result.details.get("link_rate") for e in having("packet_rate", some)), None)
        if curves := having("loss", some):
            losses.append(frame_figures.loss(f"Loss against load: {series}", curves, rate, frame_looks))
    heading = f"{NAMES[operation]} against frame size"
    rates = [frame_figures.throughput(heading, plotted, looks)] if plotted else []
    timed = [entry for entry in by_size if entry.result.metric in frame_rows.LATENCIES]
    labels: dict[str, Label] = {"Scenario": name, "Frame": lambda entry: frame_name(entry.result)}
    when = "at 90% of the PDR" if operation == "pdr" else "at the given load"
    return {
        "title": title,
        "generators": distinct(entry.result.generator for entry in entries),
        "planes": distinct(entry.result.data_plane for entry in entries if entry.result.data_plane),
        "figures": [replace(figure, about=title) for figure in [*rates, *losses]],
        "table": _table(title, by_series),
        "latency": timed
        and pivot(
            f"Latency one way, {when}", timed, labels, lambda e: frame_rows.LATENCIES[e.result.metric], title
        ),
        "answers": [
            _answer(series, found)
            for series, some in grouped(by_size, name).items()
            if operation == "pdr" and (found := having("packet_rate", some))
        ],
    }


def _table(about: str, by_series: Mapping[str, Sequence[Entry]]) -> Table:
    rows = []
    for series, entries in by_series.items():
        entry_of = {id(entry.result): entry for entry in entries}
        for row in frame_rows.rows([entry.result for entry in entries]):
            main = row.main
            cells: list[Cell] = [[entry_of[id(row.metrics[m])]] if m in row.metrics else [] for m in _COLUMNS]
            cells += [*against_model(entry_of[id(main)]), Text(main.bound or "unknown", prose=True)]
            rows.append(Row([series, NAMES[main.operation], frame_name(main)], [*cells, Text(str(main.n))]))
    headings = ["Scenario", "Rate", "Frame", *_COLUMNS.values(), "Model", "Unexplained", "Limit", "Samples"]
    return Table("Rates", headings, rows, about)


def _namer(entries: Sequence[Entry]) -> Callable[[Entry], str]:
    """The scenario, and whatever else differs."""
    fields: list[Callable[[Result], str | None]] = [lambda r: r.generator, lambda r: r.data_plane]
    telling = [field for field in fields if len({field(entry.result) for entry in entries}) > 1]
    return lambda e: joined(e.result.subject, *(field(e.result) for field in telling), e.series)


def _answer(series: str, entries: Sequence[Entry]) -> Quote:
    """`entries` go from the smallest frame to the largest."""
    sized = [entry for entry in entries if entry.result.params["frame"] != "imix"] or entries
    ends = [sized[0], sized[-1]] if len(sized) > 1 else sized
    rates = " and ".join(f"{entry.estimate} at {frame_name(entry.result)}" for entry in ends)
    first = entries[0].result
    said = f"On the testbed {first.place}, the PDR of {series} is {rates}"
    said += f"{caveat(ends, '' if str(first.generator) in series else first.generator)}."
    if gaps := [entry.value / entry.result.expected - 1 for entry in entries if entry.result.expected]:
        largest = units.format_percent(max(gaps, key=abs), signed=True)
        said += f" The largest gap from the wire model is {largest}."
    return Quote(said, entries)
