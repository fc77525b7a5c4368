"""Results with their intervals. Rows run down the page under their names, so that a phone can show them."""

import math
import textwrap
from collections.abc import Sequence

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import unit_shown
from pqlab.model.words import counted, joined
from pqlab.views import figures
from pqlab.views.entries import Entry, caveat
from pqlab.views.figures import INK, Figure, Json, LegendKey, Looks, Style, text

_NAME_PIXELS, _POINT_PIXELS, _GAP_PIXELS, _AXIS_PIXELS = 21, 15, 7, 40
_WIDEST_NAME, _LINE_PIXELS = 40, 16  # A longer name would not fit a phone.
_DIGIT_PIXELS = 7  # in the widest of the usual fonts
_LONG_LABEL = 18  # letters, past which the narrowest figure has no room for five ticks
_WIDEST_LINEAR_RANGE = 30  # past this ratio, the smallest bar would be a few pixels long
_FAR_FROM_MODEL = 0.8
_TICKS = {"ratio": ".2~%", "×": "~g", "cores": "~g"}
_DAGGERS = {"partial": ("†", "partial evidence"), "none": ("‡", "no evidence")}


def interval_plot(
    title: str,
    axis: str,
    entries: Sequence[Entry],
    about: str = "",
    *,
    looks: Looks | None = None,
    beside: Sequence[Entry] = (),
) -> Figure:
    """Each result as a point with its interval, and a tick at what the model expects.

    The axis also spans the results `beside`, so that neighbouring figures can be compared by eye.
    """
    spanned, looks = [*entries, *beside], looks or figures.styles(entries)
    if len({(entry.result.unit, entry.result.counter) for entry in spanned}) != 1:
        raise ValueError(f"{title}: different units or counters never share an axis")
    placed, names, depth = _place(entries, list(looks))
    longest_label = max(len(_label(entry)) for entry in spanned)
    x_axis, traces = _axis(axis, spanned, most_ticks=3 if longest_label > _LONG_LABEL else 5), []
    is_log = x_axis.get("type") == "log"
    for series, own in grouped(placed, lambda point: point[0].series).items():
        some, depths = zip(*own, strict=True)
        if not is_log:  # A bar's length means something only from zero, or from 1 for a multiple.
            traces.append(_bars(some, depths, looks[series]))
        elif all(entry.result.expected == 1 for entry in some):
            traces.append(_bars(some, depths, looks[series], base=1))
        traces.append(figures.points(some, depths, looks[series], _hover, along="x"))
    legend = figures.keys(entries, looks)
    if modelled := [(e.result.expected, y) for e, y in placed if e.result.expected is not None]:
        traces.append(_model(modelled, entries[0].result.unit))
        legend.append(LegendKey("|", "wire model"))
    evidence = distinct(entry.result.evidence for entry in entries)
    legend += [LegendKey(*_DAGGERS[each]) for each in evidence if each != "full"]
    right = 14 + _DIGIT_PIXELS * longest_label
    y_axis, height = {"range": [depth, 0], "visible": False}, depth + _AXIS_PIXELS
    layout = figures.xy_layout("", x_axis, "", y_axis, height=height, l=16, r=right, t=_AXIS_PIXELS, b=0)
    layout |= {"annotations": names, "barmode": "overlay"}
    traces.append(_labels(placed, is_log=is_log))
    return Figure(title, traces, layout, entries, legend, about=about, rows=_rows(placed))


_Placed = Sequence[tuple[Entry, float]]  # each with its depth from the top, in pixels


def _place(entries: Sequence[Entry], order: Sequence[str]) -> tuple[_Placed, list[Json], int]:
    placed, names, depth = [], [], 0
    for name, members in grouped(entries, lambda entry: entry.name).items():
        lines, height = _wrapped(name), _name_pixels(name)
        at = {"xref": "paper", "x": 0, "xanchor": "left", "xshift": -3, "y": depth + height / 2}
        look = {"showarrow": False, "bgcolor": "white", "align": "left", "font": {"size": 12, "weight": 600}}
        names.append({"text": "<br>".join(map(text, lines)), **at, **look})
        depth += height
        for entry in sorted(members, key=lambda entry: order.index(entry.series)):
            placed.append((entry, depth + _POINT_PIXELS / 2))
            depth += _POINT_PIXELS
        depth += _GAP_PIXELS
    return placed, names, depth


def _wrapped(name: str) -> list[str]:
    return textwrap.wrap(name, _WIDEST_NAME, break_on_hyphens=False) or [""]


def _name_pixels(name: str) -> int:
    return _NAME_PIXELS + _LINE_PIXELS * (len(_wrapped(name)) - 1)


def _rows(placed: _Placed) -> Json:
    """For the page's filters, which close up the rows that they hide."""
    groups = [
        {"name": _name_pixels(name), "points": [(y, e.sources[0].result.result_id) for e, y in own]}
        for name, own in grouped(placed, lambda point: point[0].name).items()
    ]
    return {"groups": groups, "point": _POINT_PIXELS, "gap": _GAP_PIXELS}


def _axis(title: str, entries: Sequence[Entry], most_ticks: int) -> Json:
    smallest, largest = min(entry.value for entry in entries), max(map(_right_edge, entries))
    axis = {"tickformat": _TICKS.get(unit_shown(entries[0].result), "~s"), "side": "top", "tickangle": 0}
    if unit_shown(entries[0].result) == "×":
        axis["ticksuffix"] = "×"
    if smallest > 0 and max(entry.value for entry in entries) / smallest > _WIDEST_LINEAR_RANGE:
        title += ", log scale"
        low, high = math.floor(math.log10(smallest) - 0.05), math.log10(largest) + 0.02
        scale = {"type": "log", "range": [low, high], "dtick": math.ceil((high - low) / 4)}
    else:
        ticks = most_ticks if smallest >= 0 else 5  # With fewer, an axis across zero may show only the zero.
        scale = {"range": [min(smallest * 1.1, 0), largest * 1.01 or 1], "nticks": ticks}
    return {**axis, **scale, "title": {"text": text(title), "standoff": 4, "font": {"size": 11}}}


def _bars(entries: Sequence[Entry], depths: Sequence[float], style: Style, base: float = 0) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "base": base,
        "x": [entry.value - base for entry in entries],
        "y": depths,
        "width": _POINT_PIXELS - 5,
        "marker": {"color": style.colour, "opacity": 0.3},
        "hoverinfo": "skip",
    }


def _model(points: Sequence[tuple[float, float]], unit: str) -> Json:
    tick = {"symbol": "line-ns-open", "size": 15, "color": INK, "line": {"width": 2}}
    said = [f"model: {units.format_value(value, unit)}" for value, _ in points]
    return _scatter(points, mode="markers", name="model", marker=tick, hoverinfo="text", hovertext=said)


def _labels(placed: _Placed, *, is_log: bool) -> Json:
    points = [(_right_edge(entry) if is_log else _label_place(entry), depth) for entry, depth in placed]
    labels = ["\N{NO-BREAK SPACE}" * 2 + text(_label(entry)) for entry, _ in placed]
    return _scatter(points, mode="text", text=labels, textposition="middle right", hoverinfo="skip")


def _scatter(points: Sequence[tuple[float, float]], **look: object) -> Json:
    x, y = zip(*points, strict=True)
    return {"type": "scatter", "x": x, "y": y, "cliponaxis": False, **look}


def _label(entry: Entry) -> str:
    """`24.4 k ±0.3%`: the axis has the unit, and the legend spells out a lack of evidence."""
    unit = units.written(entry.result.unit)
    short = entry.estimate.replace(unit, "").replace("  ", " ").replace(" )", ")").strip()
    dagger = "" if entry.result.evidence == "full" else f" {_DAGGERS[entry.result.evidence][0]}"
    return (entry.estimate if entry.result.unit in ("s", "×") else short) + dagger


def _hover(entry: Entry) -> str:
    samples = counted(min(each.result.n for each in entry.sources), "sample")
    marks = caveat([entry], entry.result.counter)
    return f"{joined(entry.name, entry.series)}\n{entry.estimate}\n{samples}{marks}"


def _right_edge(entry: Entry) -> float:
    return max(end for end in (entry.value, entry.result.ci_high, entry.result.expected) if end is not None)


def _label_place(entry: Entry) -> float:
    """Past the model's tick, unless that is so far off that the label would be read as the tick's."""
    own = max(end for end in (entry.value, entry.result.ci_high) if end is not None)
    return own if own < _FAR_FROM_MODEL * _right_edge(entry) else _right_edge(entry)
