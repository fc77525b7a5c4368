"""A trial's finer detail against its time, as plain data for Plotly."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence

from pqlab.model.groups import grouped
from pqlab.model.records import Point
from pqlab.model.words import joined
from pqlab.views import figures
from pqlab.views.entries import Entry, caveat
from pqlab.views.figures import Figure, Json, LegendKey, Style
from pqlab.views.names import origin

_LANE = 0.05  # of the height
_MOST_POINTS = 600  # of one trial; a soak of a day has far more seconds than a page has pixels


def timeline(title: str, entries: Sequence[Entry], about: str = "", ticks: Sequence[Entry] = ()) -> Figure:
    """A trace for each trial, and a tick at each rotation in the series of `ticks`."""
    first, looks = entries[0].result, figures.styles([*entries, *ticks])
    lines = first.operation != "rotation"  # Each rotation is an event, and the worst is what matters.
    traces, data = [], []
    for entry in entries:
        style = looks[entry.series]
        for seq, every in grouped(entry.result.series, lambda point: point.seq).items():
            points = _thinned(every, statistics.fmean if lines else max)
            data += figures.plotted_series(entry, points, "second")
            trace = _trace(entry, points, f"trial {seq + 1}", "%{y}", style)
            marker = {"color": style.colour, "symbol": style.symbol, "size": 5}
            traces.append(trace if lines else trace | {"mode": "markers", "marker": marker})
    for place, entry in enumerate(ticks):
        points = _thinned(sorted(entry.result.series, key=lambda point: point.x), max)
        data += figures.plotted_series(entry, points, "second")
        tick = {"symbol": "line-ns-open", "size": 9, "color": looks[entry.series].colour}
        said = f"layer {entry.result.params.get('layer', 1)}"
        trace = _trace(entry, points, said, "a rotation", looks[entry.series])
        traces.append(trace | {"mode": "markers", "marker": tick, "y": [place] * len(points), "yaxis": "y2"})
    is_share = first.unit == "ratio"
    y_title = joined("share of the pings" if is_share else first.unit, origin(first))
    y_axis = {"rangemode": "tozero", "tickformat": ".3~%" if is_share else ".3~s"}
    layout = figures.xy_layout("seconds into the trial", {}, y_title, y_axis)
    legend = figures.keys(entries, looks)
    if ticks:  # in lanes of their own, above the plot
        share = min(_LANE * len(ticks), 0.4)
        layout["yaxis"]["domain"] = [0, 1 - share]
        lanes = {"domain": [1 - share, 1], "range": [-0.6, len(ticks) - 0.4]}
        layout["yaxis2"] = lanes | {"visible": False, "fixedrange": True}
        legend.append(LegendKey("|", "a rotation of the key, in any trial"))
    return Figure(title, traces, layout, [*entries, *ticks], legend, data, about)


def _trace(entry: Entry, points: Sequence[Point], which: str, what: str, style: Style) -> Json:
    curve = figures.curve([p.x for p in points], [p.value for p in points], color=style.colour, width=1.2)
    name = f"{entry.series}, {which}{caveat([entry])}"
    return curve | figures.hovering(name, what + " at %{x:.3~f} s", entry, len(points))


def _thinned(points: Sequence[Point], merge: Callable[[Iterable[float]], float]) -> list[Point]:
    step = math.ceil(len(points) / _MOST_POINTS)
    runs = [points[start : start + step] for start in range(0, len(points), step)]
    return [Point(run[-1].seq, run[-1].x, merge(point.value for point in run)) for run in runs]
