"""The simulated sweep as shaded grids: a row for each period and load, and a column for each window."""

from collections.abc import Callable, Collection, Iterator, Sequence

from pqlab.model import params, units
from pqlab.model.words import joined
from pqlab.views import figures
from pqlab.views.entries import Entry, caveat, having
from pqlab.views.figures import Figure, Json, LegendKey

_Setting = tuple[float, float, int]  # period, load, window

_ROW_PIXELS, _AXIS_PIXELS = 21, 42
_SHADES = [[0, "#f3f6f9"], [1, "#e8842c"]]  # of one hue, so that it prints in grey
_DARKEST = 0.25  # One fixed scale, lest small differences look large.
_FRAME = "#0072b2"


def _stretch(entry: Entry) -> float:
    return entry.value / float(entry.result.params["rotate"]) - 1


# By metric: the title, how far a result is from perfect, and its cell's text.
_GRIDS: dict[str, tuple[str, Callable[[Entry], float], Callable[[Entry], str]]] = {
    "deciphered": ("Packets deciphered", lambda e: 1 - e.value, lambda e: f"{e.value:.1%}"),
    "out_of_sync": ("Packets out of sync", lambda e: e.value, lambda e: f"{e.value * 100:.2g}%"),
    "key_period": ("Key period, beyond what was asked", _stretch, lambda e: f"{_stretch(e):+z.1%}"),
}


def swept(entry: Entry, name: str) -> str:
    value, unit = entry.result.params.get(name, ""), params.of(name).unit
    return units.format_value(value, unit) if unit else str(value)


def grids(entries: Sequence[Entry], about: str) -> Iterator[Figure]:
    """`entries` are of one link."""
    safe = {(*row_of(entry), round(entry.value)) for entry in having(entries, metric="safe_window")}
    for metric in _GRIDS:
        if some := having(entries, metric=metric):
            yield _grid(some, safe, about)


def _grid(entries: Sequence[Entry], safe: Collection[_Setting], about: str) -> Figure:
    """The settings in `safe` get a frame."""
    title, fault, text = _GRIDS[entries[0].result.metric]
    cells = {(*row_of(entry), entry.result.params["window"]): entry for entry in entries}
    windows = sorted({window for _, _, window in cells})
    names = dict(sorted((row_of(entry), _row_name(entry)) for entry in entries))
    rows = list(names)

    def each(show: Callable[[Entry], object]) -> list[list[object]]:
        return [[(entry := cells.get((*row, window))) and show(entry) for window in windows] for row in rows]

    look = {"colorscale": _SHADES, "zmin": 0, "zmax": 1, "showscale": False, "xgap": 2, "ygap": 2}
    trace = {
        "type": "heatmap",
        # The root spreads out the small faults, which most are.
        "z": each(lambda entry: min(max(fault(entry), 0) / _DARKEST, 1) ** 0.5),
        "text": each(text),
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hoverinfo": "text",
        "hovertext": each(_hover),
        "customdata": each(lambda entry: [entry.result.result_id]),
    }
    bare = {"showgrid": False, "zeroline": False, "ticks": ""}
    x = bare | {"side": "top", "tickvals": list(range(len(windows))), "ticktext": list(map(str, windows))}
    y = bare | {"autorange": "reversed", "automargin": True}
    y |= {"tickvals": list(range(len(rows))), "ticktext": list(names.values())}
    height, x_title = _AXIS_PIXELS + _ROW_PIXELS * len(rows) + 4, "window, in SAs (simulated)"
    layout = figures.xy_layout(x_title, x, "", y, height=height, l=120, r=4, t=_AXIS_PIXELS, b=4)
    between = [at - 0.5 for at in range(1, len(rows)) if rows[at][0] != rows[at - 1][0]]
    rules = [figures.rule(0, 1, at, at, color="#566170") | {"xref": "paper"} for at in between]
    frames = [_frame(windows.index(s[2]), rows.index(s[:2])) for s in cells if s in safe]
    keys = [LegendKey("▭", "the row's smallest safe window", _FRAME)] if frames else []
    return Figure(title, [trace | look], layout | {"shapes": rules + frames}, entries, keys, about=about)


def row_of(entry: Entry) -> tuple[float, float]:
    return entry.result.params["rotate"], entry.result.params["load"]


def _row_name(entry: Entry) -> str:
    return joined(swept(entry, "rotate"), swept(entry, "load"))


def _hover(entry: Entry) -> str:
    setting = f"{_row_name(entry)}, window {swept(entry, 'window')}"
    return figures.text(f"{setting}: {entry.estimate}{caveat([entry])}")


def _frame(column: int, row: int) -> Json:
    box = figures.rule(column - 0.46, column + 0.46, row - 0.4, row + 0.4, color=_FRAME, width=1.5)
    return box | {"type": "rect"}
