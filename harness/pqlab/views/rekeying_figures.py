"""The simulated sweep as a shaded grid: a row for each period and load, and a column for each window."""

import html
from collections.abc import Callable, Collection, Sequence

from pqlab.model import units
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.views.figures import Figure, Json, Key, xy_layout
from pqlab.views.page import Entry, caveat
from pqlab.views.rekeying_rows import sweep_title, swept
from pqlab.views.rows import plotted

Setting = tuple[float, float, int]  # period, load, window

_ROW_PIXELS, _AXIS_PIXELS = 21, 42
_SHADES = [[0, "#f3f6f9"], [1, "#e8842c"]]  # of one hue, so that it prints in grey
_DARKEST = 0.25  # One fixed scale, lest small differences look large.


def _stretch(result: Result) -> float:
    return (result.value or 0) / float(result.params["rotate"]) - 1


# By metric: the title, how far a result is from perfect, and its cell's text.
GRIDS: dict[str, tuple[str, Callable[[Result], float], Callable[[Result], str]]] = {
    "deciphered": ("Packets deciphered", lambda r: 1 - (r.value or 0), lambda r: f"{r.value:.1%}"),
    "out_of_sync": (
        "Packets out of sync",
        lambda r: r.value or 0,
        lambda r: units.format_value(r.value or 0, "ratio", digits=2),
    ),
    "key_period": ("Key period, beyond what was asked", _stretch, lambda r: f"{_stretch(r):+z.1%}"),
}


def grid(entries: Sequence[Entry], safe: Collection[Setting]) -> Figure:
    """`entries` are of one metric and one link. The settings in `safe` get a frame."""
    title, fault, text = GRIDS[entries[0].result.metric]
    cells = {_setting(entry.result): entry for entry in entries}
    windows = sorted({window for _, _, window in cells})
    rows = sorted({(period, load) for period, load, _ in cells})
    names = {setting[:2]: _row_name(entry.result) for setting, entry in cells.items()}

    def each(show: Callable[[Entry], object]) -> list[list[object]]:
        return [[(entry := cells.get((*row, window))) and show(entry) for window in windows] for row in rows]

    trace = {
        **{"type": "heatmap", "colorscale": _SHADES, "showscale": False, "xgap": 2, "ygap": 2},
        **{"zmin": 0, "zmax": 1, "texttemplate": "%{text}", "textfont": {"size": 11}},
        # The root spreads out the small faults, which most are.
        "z": each(lambda entry: min(max(fault(entry.result), 0) / _DARKEST, 1) ** 0.5),
        "text": each(lambda entry: text(entry.result)),
        **{"hoverinfo": "text", "hovertext": each(_hover)},
        "customdata": each(lambda entry: [entry.result.result_id]),
    }
    bare = {"showgrid": False, "zeroline": False, "ticks": ""}
    x = bare | {"side": "top", "tickvals": list(range(len(windows))), "ticktext": list(map(str, windows))}
    y = bare | {"autorange": "reversed", "automargin": True, "tickvals": list(range(len(rows)))}
    layout = xy_layout("window, in SAs (simulated)", x, "", y | {"ticktext": [names[row] for row in rows]})
    layout |= {"height": _AXIS_PIXELS + _ROW_PIXELS * len(rows) + 4}
    layout |= {"margin": {"l": 120, "r": 4, "t": _AXIS_PIXELS, "b": 4}}
    rules = [_rule(at) for at in range(1, len(rows)) if rows[at][0] != rows[at - 1][0]]
    frames = [_frame(windows.index(s[2]), rows.index(s[:2])) for s in cells if s in safe]
    spec = {"data": [trace], "layout": layout | {"shapes": rules + frames}}
    keys = [Key("▭", "the row's smallest safe window", "#0072b2")] * bool(frames)
    about = joined("simulated", sweep_title(entries[0].result))
    return Figure(title, spec, list(map(plotted, entries)), keys, entries, about)


def _setting(result: Result) -> Setting:
    return result.params["rotate"], result.params["load"], result.params["window"]


def _row_name(result: Result) -> str:
    return joined(swept(result, "rotate"), swept(result, "load"))


def _hover(entry: Entry) -> str:
    setting = f"{_row_name(entry.result)}, window {swept(entry.result, 'window')}"
    return html.escape(f"{setting}: {entry.estimate}{caveat([entry])}")


def _rule(row: int) -> Json:
    place = {"xref": "paper", "x0": 0, "x1": 1, "y0": row - 0.5, "y1": row - 0.5}
    return {"type": "line", **place, "line": {"color": "#566170", "width": 1}}


def _frame(column: int, row: int) -> Json:
    place = {"x0": column - 0.46, "x1": column + 0.46, "y0": row - 0.4, "y1": row + 0.4}
    return {"type": "rect", **place, "line": {"color": "#0072b2", "width": 1.5}}
