"""Plotly figures of frame sweeps, as plain data."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.traffic import frames
from pqlab.views import rows
from pqlab.views.figures import INK, Figure, Json, Key, Style, keys, xy_layout
from pqlab.views.frame_rows import frame_name
from pqlab.views.page import Entry, caveat

_NO_LOSS = 1e-5  # where a logarithmic axis shows none
_PDR_LOSS = 0.005
_CURVE_POINTS = 40


def throughput(title: str, series: Mapping[str, Sequence[Entry]], looks: Mapping[str, Style]) -> Figure:
    """Bits at layer 2 against the frame's size, under what the link could carry with and without a tunnel."""
    entries = [entry for some in series.values() for entry in some]
    ticks = dict(sorted((_size(entry), frame_name(entry.result).removesuffix(" B")) for entry in entries))
    low, high = min(ticks) / 1.15, max(ticks) * 1.15
    traces = []
    for rate in {entry.result.details.get("link_rate") for entry in entries} - {None}:
        sizes = [low * (high / low) ** (step / _CURVE_POINTS) for step in range(_CURVE_POINTS + 1)]
        curve = [rate * size / (size + frames.GAP) for size in sizes]
        traces.append(_line("line rate", sizes, curve, {"color": INK, "width": 1.2}))
    for name, some in series.items():
        ordered = sorted(some, key=_size)
        modelled = [e for e in ordered if e.result.expected and e.result.params["frame"] != "imix"]
        dotted = {"color": looks[name].colour, "width": 1.5, "dash": "dot"}
        expected = [entry.result.expected or 0 for entry in modelled]
        traces += [_line(f"{name}: model", list(map(_size, modelled)), expected, dotted)]
        traces += [_points(name, ordered, looks[name])]
    x = {"type": "log", "tickvals": list(ticks), "ticktext": list(ticks.values())}
    origin = entries[0].result.origin
    y_title = joined("bit/s at layer 2", "" if origin == "measured" else origin)
    y = {"rangemode": "tozero", "tickformat": "~s"}
    named = [replace(entry, series=name) for name, some in series.items() for entry in some]
    legend = [*keys(named, looks), Key("—", "line rate"), Key("┈", "model")]
    spec = {"data": traces, "layout": xy_layout("frame, in bytes", x, y_title, y)}
    return Figure(title, spec, list(map(rows.plotted, entries)), legend, entries)


def loss(title: str, entries: Sequence[Entry], link_rate: float | None, looks: Mapping[str, Style]) -> Figure:
    """Each trial's loss against its load, with a line for each frame. `entries` are results for loss."""
    traces = []
    for name, some in grouped(entries, lambda entry: frame_name(entry.result)).items():
        scale = (_size(some[0]) + frames.GAP) * 8 / link_rate if link_rate else 1
        points = sorted((point.x, point.value) for entry in some for point in entry.result.series)
        said = [
            f"{name}: {units.format_value(lost, 'ratio')} lost at {units.format_value(load, 'packet/s')}"
            for load, lost in points
        ]
        traces.append(
            {
                **{"type": "scatter", "mode": "lines+markers", "name": name},
                "x": [load * scale for load, _ in points],
                "y": [max(lost, _NO_LOSS) for _, lost in points],
                "line": {"color": looks[name].colour, "width": 1},
                "marker": {"color": looks[name].colour, "symbol": looks[name].symbol, "size": 6},
                **{"hoverinfo": "text", "hovertext": [html.escape(text + caveat(some)) for text in said]},
            }
        )
    x_title = "offered load, as a share of the line rate" if link_rate else "offered packet/s"
    x = {"tickformat": ".1~%"} if link_rate else {"type": "log", "tickformat": "~s"}
    y = {"type": "log", "range": [math.log10(_NO_LOSS) - 0.2, 0.1]}
    y |= {
        "tickvals": [_NO_LOSS, 1e-4, 1e-3, 1e-2, 0.1, 1],
        "ticktext": ["0", "0.01%", "0.1%", "1%", "10%", "100%"],
    }
    origin = entries[0].result.origin
    layout = xy_layout(x_title, x, joined("loss", "" if origin == "measured" else origin), y)
    allowed = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": _PDR_LOSS, "y1": _PDR_LOSS}
    layout["shapes"] = [allowed | {"line": {"color": INK, "width": 1, "dash": "dash"}}]
    named = [replace(entry, series=frame_name(entry.result)) for entry in entries]
    data = [
        {"frame": e.series, **row}
        for e in named
        for row in rows.plotted_series(e, e.result.series, "offered_packet_rate")
    ]
    legend = [*keys(named, looks), Key("╌", "the PDR's 0.5%")]
    return Figure(title, {"data": traces, "layout": layout}, data, legend, entries)


def _size(entry: Entry) -> float:
    return frames.mean_size(entry.result.params["frame"])


def _line(name: str, x: Sequence[float], y: Sequence[float], look: Json) -> Json:
    line = {"type": "scatter", "mode": "lines", "line": look, "hoverinfo": "skip"}
    return line | {"name": html.escape(name), "x": x, "y": y}


def _points(name: str, entries: Sequence[Entry], style: Style) -> Json:
    said = [f"{name}, {frame_name(e.result)}: {e.estimate}{caveat([e])}" for e in entries]
    return {
        **{"type": "scatter", "mode": "markers", "name": html.escape(name)},
        "x": list(map(_size, entries)),
        "y": [entry.value for entry in entries],
        "error_y": {
            "array": [(entry.result.ci_high or entry.value) - entry.value for entry in entries],
            **{"color": style.colour, "thickness": 1.5, "width": 3},
        },
        "marker": {
            **{"color": style.colour, "size": 9},
            "symbol": [style.symbol + ("-open" if entry.marks else "") for entry in entries],
        },
        **{"hoverinfo": "text", "hovertext": list(map(html.escape, said))},
        "customdata": [[entry.result.result_id] for entry in entries],
    }
