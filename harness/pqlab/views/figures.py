"""What all figures share. They are Plotly's, as plain data."""

import html
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.files.spreadsheet import csv_text
from pqlab.model.groups import distinct
from pqlab.model.records import Point
from pqlab.model.words import joined
from pqlab.views.entries import Entry, Label, marks_of
from pqlab.views.names import origin

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white. Shapes repeat
# what colours say; there are 7 and 5 of them, so that 35 series differ.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_SHAPES = (("circle", "●"), ("square", "■"), ("diamond", "◆"), ("triangle-up", "▲"), ("triangle-down", "▼"))
INK, _GRID = "#1c2430", "#e3e7ec"
_FONT = {"family": "system-ui, sans-serif", "size": 11, "color": INK}
_AXIS = {"gridcolor": _GRID, "zerolinecolor": _GRID, "fixedrange": True}
_MOST_TICKS, _WIDEST_NAME, _NAME_PIXELS = 4, 14, 16
# Within a decade, the roundest first.
_ROUND_NUMBERS: Sequence[Sequence[float]] = (
    [1],
    [1, 2, 5],
    *([n / per for n in range(per, 10 * per)] for per in (1, 2, 10, 50)),
)
LETTER_PIXELS, _LINE_PIXELS = 6.3, 16
_OF_A_RESULT = (
    *("result_id", "run_id", "platform", "testbed", "origin", "subject", "operation", "build", "metric"),
    *("unit", "counter", "params", "n", "value", "ci_low", "ci_high", "expected", "evidence"),
)
_OF_A_POINT = ("result_id", "run_id", "origin", "subject", "operation", "metric", "unit")

Json = dict[str, Any]


@dataclass(frozen=True)
class Style:
    colour: str
    symbol: str
    glyph: str  # the symbol, for the page's legend


Looks = Mapping[str, Style]  # by series


@dataclass(frozen=True)
class LegendKey:
    """One item of a legend."""

    glyph: str
    text: str
    colour: str = INK


@dataclass(frozen=True)
class Figure:
    title: str
    traces: Sequence[Json]  # A point's `customdata` lists the ids of its results.
    layout: Json
    of: Sequence[Entry]  # the results that it shows
    keys: Sequence[LegendKey] = ()
    data: Sequence[Mapping[str, object]] | None = None  # for CSV, unless that is a row for each result
    about: str = ""  # what the headings around it say on the page, such as its platform
    rows: Json | None = None  # where each result is, if they run down the page

    @property
    def spec(self) -> Json:
        return {"data": self.traces, "layout": self.layout}

    @property
    def csv(self) -> str:
        return csv_text(map(plotted, self.of) if self.data is None else self.data)

    def alone(self, width: int = 720) -> Json:
        """The spec with its title and legend, which on the page are text beside it."""
        layout = self.layout
        title = textwrap.wrap(joined(self.title, self.about), int(width / LETTER_PIXELS / 1.3))
        lines, room = [f"<b>{text(line)}</b>" for line in title], 0.0
        for key in self.keys:
            if (needed := (len(key.text) + 6) * LETTER_PIXELS) > room:
                lines, room = [*lines, ""], width - 32
            lines[-1] += f'<span style="color:{key.colour}">{key.glyph}</span> {text(key.text)}    '
            room -= needed
        margin, head = layout["margin"], _LINE_PIXELS * len(lines) + 12
        at = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "xanchor": "left", "yanchor": "top"}
        at |= {"xshift": 12 - margin["l"], "yshift": margin["t"] + head - 4}
        heading = {"text": "<br>".join(lines), "align": "left", "showarrow": False, "font": {"size": 12}}
        changes = {
            "width": width,
            "height": layout["height"] + head,
            "margin": margin | {"t": margin["t"] + head},
            "annotations": [*layout.get("annotations", ()), heading | at],
        }
        return self.spec | {"layout": layout | changes}


def styles(entries: Iterable[Entry]) -> dict[str, Style]:
    """One look for each series, to keep through all of a section's figures."""
    return {
        series: Style(_COLOURS[index % len(_COLOURS)], *_SHAPES[index % len(_SHAPES)])
        for index, series in enumerate(distinct(entry.series for entry in entries))
    }


def keys(entries: Sequence[Entry], looks: Looks) -> list[LegendKey]:
    """The legend of these results."""
    present = {entry.series for entry in entries} - {""}
    found = [LegendKey(look.glyph, name, look.colour) for name, look in looks.items() if name in present]
    if marks := marks_of(entries):
        found.append(LegendKey("○", f"hollow: {joined(*marks)}"))
    return found


def points(
    entries: Sequence[Entry], places: Sequence[object], style: Style, hover: Label, *, along: str = "y"
) -> Json:
    """Each value `along` one axis, with its interval, at its place on the other. Marked ones are hollow."""
    whiskers = {
        "array": [_distance(entry.value, entry.result.ci_high) for entry in entries],
        "arrayminus": [_distance(entry.value, entry.result.ci_low) for entry in entries],
    }
    symbols = [style.symbol + ("-open" if entry.marks else "") for entry in entries]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": text(entries[0].series),
        along: [entry.value for entry in entries],
        "x" if along == "y" else "y": places,
        f"error_{along}": whiskers | {"color": style.colour, "thickness": 1.5, "width": 0},
        "marker": {"color": style.colour, "size": 8, "symbol": symbols},
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [text(hover(entry)).replace("\n", "<br>") for entry in entries],
        "customdata": [[source.result.result_id for source in entry.sources] for entry in entries],
    }


def curve(x: Sequence[object], y: Sequence[object], **line: object) -> Json:
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"}


def hovering(name: str, rest: str, entry: Entry, count: int) -> Json:
    """For a trace of `count` points that all lead to one result. Plotly fills in the template `rest`."""
    template = f"{text(name).replace('%', '&#37;')}: {rest}<extra></extra>"
    return {"hoverinfo": "all", "hovertemplate": template, "customdata": [[entry.result.result_id]] * count}


def rule(x0: object, x1: object, y0: float, y1: float, **line: object) -> Json:
    return {"type": "line", "x0": x0, "x1": x1, "y0": y0, "y1": y1, "line": {"color": INK, "width": 1} | line}


def axis_title(entry: Entry) -> str:
    """`cycles (tsc), imported`."""
    result = entry.result
    return joined(f"{result.unit} ({result.counter or 'counter unknown'})", origin(result))


def log_axis(values: Sequence[float]) -> Json:
    """With two to four round ticks, however close together the values lie."""
    low, high = math.log10(min(values)), math.log10(max(values))
    room = max(0.08 * (high - low), 0.02)
    low, high = low - room, high + room
    decades = range(math.floor(low), math.ceil(high) + 1)
    ticks: list[float] = []
    for digits in _ROUND_NUMBERS:
        ticks = [tick for d in decades for n in digits if low <= math.log10(tick := n * 10.0**d) <= high]
        if len(ticks) >= 2:
            break
    ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
    return {"type": "log", "range": [low, high], "tickvals": ticks, "tickformat": ".3~s", "tickangle": 0}


def named_in_margin(layout: Json, named: Sequence[tuple[float, float, str, str]]) -> Json:
    """The layout with a name for each (x, y, name, colour), on axes that `log_axis` made.

    The names stand in a column, each at the end of a line from its point, so that none covers another.
    """

    def share(value: float, axis: str) -> float:
        low, high = layout[axis]["range"]
        return float((math.log10(value) - low) / (high - low))

    wrapped = {name: textwrap.wrap(name, _WIDEST_NAME) or [""] for _, _, name, _ in named}
    margin, needed = layout["margin"], sum(_NAME_PIXELS * len(wrapped[name]) for _, _, name, _ in named)
    height = max(layout["height"] - margin["t"] - margin["b"], needed)
    below, above = 0.0, needed / height  # the shares that are taken, and that the other names need
    paper, notes, leaders = {"xref": "paper", "yref": "paper"}, [], []
    for x, y, name, colour in sorted(named, key=lambda point: point[1]):
        own = _NAME_PIXELS * len(wrapped[name]) / height
        at = min(max(share(y, "yaxis") - own / 2, below), 1 - above) + own / 2  # level with it, if it can be
        below, above = at + own / 2, above - own
        look = {"xanchor": "left", "yanchor": "middle", "align": "left", "font": {"size": 10}}
        words = "<br>".join(map(text, wrapped[name]))
        notes.append(paper | look | {"x": 1, "y": at, "text": words, "showarrow": False})
        leader = rule(share(x, "xaxis"), 1, share(y, "yaxis"), at, color=colour, width=0.6, dash="dot")
        leaders.append(leader | paper | {"layer": "below"})
    widest = max(len(line) for own in wrapped.values() for line in own)
    return layout | {
        "height": height + margin["t"] + margin["b"],
        "margin": margin | {"r": 12 + 1.1 * LETTER_PIXELS * widest},
        "annotations": notes,
        "shapes": leaders,
    }


def xy_layout(x_title: str, x: Json, y_title: str, y: Json, *, height: int = 300, **margin: float) -> Json:
    return {
        "height": height,
        "margin": {"l": 60, "r": 12, "t": 10, "b": 45} | margin,
        "font": _FONT,
        "xaxis": _AXIS | {"title": {"text": x_title}} | x,
        "yaxis": _AXIS | {"title": {"text": y_title}} | y,
        "hovermode": "closest",
        "dragmode": False,
        "showlegend": False,
    }


def text(words: str) -> str:
    """Plotly reads tags, links among them, in every label."""
    return html.escape(words, quote=False)


def plotted(entry: Entry) -> Json:
    """A result as a row of a figure's data."""
    row = {"name": entry.name, **{column: getattr(entry.result, column) for column in _OF_A_RESULT}}
    if entry.parts:
        row |= {"result_id": " ".join(str(part.result.result_id) for part in entry.parts), "n": None}
    return row | {"marks": joined(*entry.marks)}


def plotted_series(entry: Entry, points: Iterable[Point], x: str) -> list[Json]:
    """A row for each of these points of its series, whose place goes in the column `x`."""
    shared = {name: getattr(entry.result, name) for name in _OF_A_POINT} | {"marks": joined(*entry.marks)}
    return [shared | {"seq": point.seq, x: point.x, "value": point.value} for point in points]


def _distance(value: float, bound: float | None) -> float | None:
    return None if bound is None else abs(bound - value)
