"""Results with their intervals. Rows run down the page under their names, so that a phone can show them."""

import math
from collections.abc import Mapping, Sequence

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import unit_shown
from pqlab.model.words import counted, joined
from pqlab.views import rows
from pqlab.views.figures import (
    AXIS,
    FONT,
    INK,
    LETTER_PIXELS,
    Figure,
    Json,
    Key,
    Style,
    keys,
    result_ids,
    text,
)
from pqlab.views.page import Entry, caveat

_NAME_PIXELS, _POINT_PIXELS, _GAP_PIXELS, _AXIS_PIXELS = 21, 15, 7, 40
_WIDEST_LINEAR_RANGE = 30  # past this ratio, the smallest bar would be a few pixels long
_FAR_FROM_MODEL = 0.8
_DAGGERS = {"partial": ("†", "partial evidence"), "none": ("‡", "no evidence")}


def interval_plot(
    title: str,
    axis: str,
    entries: Sequence[Entry],
    looks: Mapping[str, Style],
    beside: Sequence[Entry] = (),
    about: str = "",
) -> Figure:
    """Each result as a point with its interval, and a tick at what the model expects.

    The axis also spans the results `beside`, so that neighbouring figures can be compared by eye.
    """
    spanned = [*entries, *beside]
    if len({(entry.result.unit, entry.result.counter) for entry in spanned}) != 1:
        raise ValueError(f"{title}: different units or counters never share an axis")
    placed, names, depth = _place(entries, list(looks))
    smallest = min(entry.value for entry in spanned)
    largest = max(map(_right_edge, spanned))
    logarithmic = smallest > 0 and max(entry.value for entry in spanned) / smallest > _WIDEST_LINEAR_RANGE
    traces = []
    for series, points in grouped(placed, lambda point: point[0].series).items():
        if not logarithmic:  # A bar's length means something only from zero.
            traces.append(_bars(points, looks[series]))
        traces.append(_points(points, looks[series]))
    if modelled := [point for point in placed if point[0].result.expected is not None]:
        traces.append(_model(modelled))
    x_axis = _axis(axis, smallest, largest, logarithmic)
    x_axis |= {"tickformat": ".2~%"} if unit_shown(entries[0].result) == "ratio" else {}
    x_axis |= {"tickformat": "~g"} if unit_shown(entries[0].result) in ("×", "cores") else {}
    labels = [_label(entry) for entry in spanned]
    layout = {
        "height": depth + _AXIS_PIXELS,
        "margin": {"l": 16, "r": 12 + LETTER_PIXELS * max(map(len, labels)), "t": _AXIS_PIXELS, "b": 0},
        "font": FONT,
        "xaxis": x_axis,
        "yaxis": {"range": [depth, 0], "visible": False, "fixedrange": True},
        "annotations": names,
        "barmode": "overlay",
        "hovermode": "closest",
        "dragmode": False,
        "showlegend": False,
    }
    legend = keys(entries, looks) + [Key("|", "wire model")] * bool(modelled)
    legend += [
        Key(*_DAGGERS[each]) for each in distinct(e.result.evidence for e in entries) if each != "full"
    ]
    spec = {"data": [*traces, _labels(placed)], "layout": layout}
    return Figure(title, spec, list(map(rows.plotted, entries)), legend, entries, about)


Placed = Sequence[tuple[Entry, float]]  # each with its depth from the top, in pixels


def _place(entries: Sequence[Entry], order: Sequence[str]) -> tuple[Placed, list[Json], int]:
    placed, names, depth = [], [], 0
    for name, members in grouped(entries, lambda entry: entry.name).items():
        at = {"xref": "paper", "x": 0, "xanchor": "left", "xshift": -3, "y": depth + _NAME_PIXELS / 2}
        look = {"showarrow": False, "bgcolor": "white", "font": {"size": 12, "weight": 600}}
        names.append({"text": text(name), **at, **look})
        depth += _NAME_PIXELS
        for entry in sorted(members, key=lambda entry: order.index(entry.series)):
            placed.append((entry, depth + _POINT_PIXELS / 2))
            depth += _POINT_PIXELS
        depth += _GAP_PIXELS
    return placed, names, depth


def _axis(title: str, smallest: float, largest: float, logarithmic: bool) -> Json:
    axis = AXIS | {"tickformat": "~s", "side": "top", "tickangle": 0}
    title += ", log scale" if logarithmic else ""
    axis |= {"title": {"text": text(title), "standoff": 4, "font": {"size": 11}}}
    if not logarithmic:
        return axis | {"range": [min(smallest * 1.1, 0), largest * 1.01 or 1], "nticks": 6}
    low, high = math.floor(math.log10(smallest) - 0.05), math.log10(largest) + 0.02
    return axis | {"type": "log", "range": [low, high], "dtick": math.ceil((high - low) / 5)}


def _bars(points: Placed, style: Style) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "x": [entry.value for entry, _ in points],
        "y": [depth for _, depth in points],
        "width": _POINT_PIXELS - 5,
        "marker": {"color": style.colour, "opacity": 0.3},
        "hoverinfo": "skip",
    }


def _points(points: Placed, style: Style) -> Json:
    entries = [entry for entry, _ in points]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": text(entries[0].series),
        "x": [entry.value for entry in entries],
        "y": [depth for _, depth in points],
        "error_x": {
            "array": [_distance(entry.value, entry.result.ci_high) for entry in entries],
            "arrayminus": [_distance(entry.value, entry.result.ci_low) for entry in entries],
            "color": style.colour,
            "thickness": 1.5,
            "width": 0,
        },
        "marker": {
            "color": style.colour,
            "size": 8,
            "symbol": [style.symbol + ("-open" if entry.marks else "") for entry in entries],
        },
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [_hover(entry) for entry in entries],
        "customdata": list(map(result_ids, entries)),
    }


def _model(points: Placed) -> Json:
    expected = [(entry.result.expected or 0, entry.result.unit) for entry, _ in points]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "model",
        "x": [value for value, _ in expected],
        "y": [depth for _, depth in points],
        "marker": {"symbol": "line-ns-open", "size": 15, "color": INK, "line": {"width": 2}},
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [f"model: {units.format_value(value, unit)}" for value, unit in expected],
    }


def _labels(points: Placed) -> Json:
    return {
        "type": "scatter",
        "mode": "text",
        "x": [_label_place(entry) for entry, _ in points],
        "y": [depth for _, depth in points],
        "text": ["\N{NO-BREAK SPACE}" * 2 + text(_label(entry)) for entry, _ in points],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def _label(entry: Entry) -> str:
    """`24.4 k ±0.3%`: the axis has the unit, and the legend spells out a lack of evidence."""
    short = entry.estimate.replace(entry.result.unit, "").replace("  ", " ").strip()
    dagger = "" if entry.result.evidence == "full" else f" {_DAGGERS[entry.result.evidence][0]}"
    return (entry.estimate if entry.result.unit == "s" else short) + dagger


def _hover(entry: Entry) -> str:
    samples = counted(min(each.result.n for each in entry.sources), "sample") + caveat(
        [entry], entry.result.counter
    )
    return "<br>".join(map(text, (joined(entry.name, entry.series), entry.estimate, samples)))


def _right_edge(entry: Entry) -> float:
    return max(entry.value, entry.result.ci_high or 0, entry.result.expected or 0)


def _label_place(entry: Entry) -> float:
    """Past the model's tick, unless that is so far off that the label would be read as the tick's."""
    own = max(entry.value, entry.result.ci_high or 0)
    return own if own < _FAR_FROM_MODEL * _right_edge(entry) else _right_edge(entry)


def _distance(value: float, bound: float | None) -> float | None:
    return None if bound is None else abs(bound - value)
