"""Plotly figures of frame sweeps, as plain data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined
from pqlab.traffic import frames
from pqlab.views import figures
from pqlab.views.entries import Entry, caveat, having
from pqlab.views.figures import INK, Figure, LegendKey, Looks, text
from pqlab.views.names import origin

_NO_LOSS = 1e-5  # where a logarithmic axis shows none
_LOSS_TICKS = {_NO_LOSS: "0", 1e-4: "0.01%", 1e-3: "0.1%", 1e-2: "1%", 0.1: "10%", 1: "100%"}
_PDR_LOSS = 0.005
_CURVE_POINTS = 40


def frame_name(entry: Entry) -> str:
    frame = entry.result.params["frame"]
    return "IMIX" if frame == "imix" else f"{frame} B"


def frame_size(entry: Entry) -> float:
    return frames.mean_size(entry.result.params["frame"])


def plots(rate: str, entries: Sequence[Entry], about: str) -> Iterator[Figure]:
    """`entries` are of the kind of rate named, and in order of size within each series."""
    if rates := having(entries, metric="l2_rate"):
        yield replace(_throughput(f"{rate} against frame size", rates), about=about)
    looks = figures.styles(replace(entry, series=frame_name(entry)) for entry in entries)
    for series, some in grouped(entries, lambda entry: entry.series).items():
        link_rate = next(iter(_link_rates(some)), None)
        if losses := [replace(entry, series=frame_name(entry)) for entry in having(some, metric="loss")]:
            yield replace(_loss(f"Loss against load: {series}", losses, link_rate, looks), about=about)


def _link_rates(entries: Sequence[Entry]) -> list[float]:
    return distinct(filter(None, (entry.result.details.get("link_rate") for entry in entries)))


def _throughput(title: str, entries: Sequence[Entry]) -> Figure:
    """Bits at layer 2 against the frame's size, under what the link could carry with and without a tunnel."""

    def hover(entry: Entry) -> str:
        return f"{entry.series}, {frame_name(entry)}: {entry.estimate}{caveat([entry])}"

    ticks = dict(sorted((frame_size(entry), frame_name(entry).removesuffix(" B")) for entry in entries))
    low, high = min(ticks) / 1.15, max(ticks) * 1.15
    looks, traces = figures.styles(entries), []
    for rate in _link_rates(entries):
        sizes = [low * (high / low) ** (step / _CURVE_POINTS) for step in range(_CURVE_POINTS + 1)]
        carried = [rate * size / (size + frames.GAP) for size in sizes]
        traces.append(figures.curve(sizes, carried, color=INK, width=1.2) | {"name": "line rate"})
    for name, some in grouped(entries, lambda entry: entry.series).items():
        modelled = [e for e in some if e.result.expected and e.result.params["frame"] != "imix"]
        sizes, expected = list(map(frame_size, modelled)), [entry.result.expected for entry in modelled]
        model = figures.curve(sizes, expected, color=looks[name].colour, width=1.5, dash="dot")
        traces.append(model | {"name": text(f"{name}: model")})
        traces.append(figures.points(some, list(map(frame_size, some)), looks[name], hover))
    x = {"type": "log", "tickvals": list(ticks), "ticktext": list(ticks.values())}
    y = {"rangemode": "tozero", "tickformat": "~s"}
    layout = figures.xy_layout("frame, in bytes", x, joined("bit/s at layer 2", origin(entries[0].result)), y)
    legend = [*figures.keys(entries, looks), LegendKey("—", "line rate"), LegendKey("┈", "model")]
    return Figure(title, traces, layout, entries, legend)


def _loss(title: str, entries: Sequence[Entry], link_rate: float | None, looks: Looks) -> Figure:
    """Each trial's loss against its load, with a line for each frame."""
    traces, data = [], []
    for entry in entries:
        name, style = entry.series, looks[entry.series]
        scale = (frame_size(entry) + frames.GAP) * 8 / link_rate if link_rate else 1
        points = sorted((point.x, point.value) for point in entry.result.series)
        said = [
            f"{name}: {units.format_value(lost, 'ratio')} lost at {units.format_value(load, 'packet/s')}"
            for load, lost in points
        ]
        loads, losses = [load * scale for load, _ in points], [max(lost, _NO_LOSS) for _, lost in points]
        trace = figures.curve(loads, losses, color=style.colour, width=1) | {"name": name}
        trace |= {
            "mode": "lines+markers",
            "marker": {"color": style.colour, "symbol": style.symbol, "size": 6},
        }
        traces.append(trace | {"hoverinfo": "text", "hovertext": [text(s + caveat([entry])) for s in said]})
        rows = figures.plotted_series(entry, entry.result.series, "offered_packet_rate")
        data += [{"frame": name, **row} for row in rows]
    x_title = "offered load, as a share of the line rate" if link_rate else "offered packet/s"
    x = {"tickformat": ".1~%"} if link_rate else {"type": "log", "tickformat": "~s"}
    y = {"type": "log", "range": [math.log10(_NO_LOSS) - 0.2, 0.1]}
    y |= {"tickvals": list(_LOSS_TICKS), "ticktext": list(_LOSS_TICKS.values())}
    layout = figures.xy_layout(x_title, x, joined("loss", origin(entries[0].result)), y)
    layout["shapes"] = [figures.rule(0, 1, _PDR_LOSS, _PDR_LOSS, dash="dash") | {"xref": "paper"}]
    legend = [*figures.keys(entries, looks), LegendKey("╌", "the PDR's 0.5%")]
    return Figure(title, traces, layout, entries, legend, data)
