"""A trial's finer detail against its time, as plain data for Plotly."""

import html
import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from pqlab.model.groups import grouped
from pqlab.model.records import Point
from pqlab.model.words import joined
from pqlab.views import rows
from pqlab.views.figures import Figure, Json, Key, Style, keys, xy_layout
from pqlab.views.page import Entry, caveat

_LANE = 0.05  # of the height
_MOST_POINTS = 600  # of one trial; a soak of a day has far more seconds than a page has pixels


def timeline(
    title: str,
    entries: Sequence[Entry],
    looks: Mapping[str, Style],
    *,
    lines: bool,
    rotations: Sequence[Entry] = (),
) -> Figure:
    """A trace for each trial, and a tick at each point of `rotations`. `looks` are by the entries' series."""
    first = entries[0].result
    traces, data = [], []
    for entry in entries:
        style = looks[entry.series]
        for seq, every in grouped(entry.result.series, lambda point: point.seq).items():
            points = _thinned(every, statistics.fmean if lines else max)
            data += rows.plotted_series(entry, points, "second")
            traces.append(
                _trace(entry, points, f"trial {seq + 1}", "%{y}")
                | {"mode": "lines" if lines else "markers", "line": {"color": style.colour, "width": 1.2}}
                | {"marker": {"color": style.colour, "symbol": style.symbol, "size": 5}}
            )
    for place, entry in enumerate(rotations):
        points = _thinned(sorted(entry.result.series, key=lambda point: point.x), max)
        data += rows.plotted_series(entry, points, "second")
        tick = {"symbol": "line-ns-open", "size": 9, "color": looks[entry.series].colour}
        said = f"layer {entry.result.params.get('layer', 1)}"
        where = {"y": [place] * len(points), "yaxis": "y2"}
        traces.append(_trace(entry, points, said, "a rotation") | {"mode": "markers", "marker": tick} | where)
    is_share = first.unit == "ratio"
    y_title = joined("share of the pings" if is_share else first.unit, first.origin.removesuffix("measured"))
    y_axis = {"rangemode": "tozero", "tickformat": ".3~%" if is_share else ".3~s"}
    layout, legend = xy_layout("seconds into the trial", {}, y_title, y_axis), keys(entries, looks)
    if rotations:  # in lanes of their own, above the plot
        share = min(_LANE * len(rotations), 0.4)
        layout["yaxis"]["domain"] = [0, 1 - share]
        lanes = {"domain": [1 - share, 1], "range": [-0.6, len(rotations) - 0.4]}
        layout["yaxis2"] = lanes | {"visible": False, "fixedrange": True}
        legend.append(Key("|", "a rotation of the key, in any trial"))
    return Figure(title, {"data": traces, "layout": layout}, data, legend, [*entries, *rotations])


def _trace(entry: Entry, points: Sequence[Point], which: str, what: str) -> Json:
    name = html.escape(f"{entry.series}, {which}{caveat([entry])}").replace("%", "&#37;")
    return {
        **{"type": "scatter", "x": [point.x for point in points], "y": [point.value for point in points]},
        "hovertemplate": f"{name}: {what} at %{{x:.3~f}} s<extra></extra>",
        "customdata": [[entry.result.result_id]] * len(points),
    }


def _thinned(points: Sequence[Point], merge: Callable[[Iterable[float]], float]) -> list[Point]:
    step = math.ceil(len(points) / _MOST_POINTS)
    runs = [points[start : start + step] for start in range(0, len(points), step)]
    return [Point(run[-1].seq, run[-1].x, merge(point.value for point in run)) for run in runs]
