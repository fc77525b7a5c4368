"""Series through the nights, as plain data for Plotly."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pqlab.analysis import wording
from pqlab.analysis.drift import LevelShift
from pqlab.model import words
from pqlab.model.groups import distinct
from pqlab.model.records import Result, Run
from pqlab.model.words import joined
from pqlab.views import figures
from pqlab.views.entries import Entry, in_brackets, marks_of
from pqlab.views.figures import Figure, Json, LegendKey, Style, text
from pqlab.views.names import origin

_CALM, _STEPPED = "#9aa5b1", "#d55e00"
_LOOK = Style("#0072b2", "circle", "●")
_COLUMNS = ("result_id", "run_id", "origin", "unit", "counter", "value", "ci_low", "ci_high")
_Runs = Mapping[int, Run]


def overview(place: str, series: Sequence[tuple[Sequence[Result], bool, Entry]], runs: _Runs) -> Figure:
    """Each series against its own median, as far as it was counted alike.

    It comes with whether it has a step, and with its latest result.
    """
    traces: list[Json] = []
    rows: list[Mapping[str, object]] = []
    for results, has_step, last in sorted(series, key=lambda one: one[1]):
        alike = [r for r in results if (r.counter, r.origin) == (last.result.counter, last.result.origin)]
        usual = statistics.median(result.number for result in alike)
        changes = [round(result.number / usual - 1, 5) for result in alike]
        colour, width = (_STEPPED, 1.6) if has_step else (_CALM, 0.7)
        curve = figures.curve(_nights(alike, runs), changes, color=colour, width=width)
        traces.append(curve | figures.hovering(_name(last.result), "%{y}", last, len(alike)))
        rows += _rows(alike, runs)
    latest = [last for _, _, last in series]
    y_title = joined("against its median", *marks_of(latest))
    layout = figures.xy_layout("", {"type": "date"}, y_title, {"tickformat": "+.1~%"}, height=220, b=35)
    keys = [LegendKey("━", "has a step", _STEPPED), LegendKey("─", "has none", _CALM)]
    return Figure(f"Every main result on {place}", traces, layout, latest, keys, rows)


def trend(entries: Sequence[Entry], steps: Sequence[LevelShift], runs: _Runs) -> Figure:
    """One series, with its levels and a line at each step."""

    def hover(entry: Entry) -> str:
        return f"run {entry.run.run_id}: {entry.estimate}{in_brackets(entry.result.counter)}"

    results = [entry.result for entry in entries]
    points = figures.points(entries, _nights(results, runs), _LOOK, hover)
    points["marker"]["size"], points["error_y"]["thickness"] = 5, 0.7
    shapes, notes = [], []
    for stretch, level in [(steps[0].before, steps[0].levels[0]), *((s.after, s.levels[1]) for s in steps)]:
        nights = _nights(stretch, runs)
        shapes.append(figures.rule(nights[0], nights[-1], level, level))
    for step in steps:
        night = _nights(step.after, runs)[0]
        line = figures.rule(night, night, 0, 1, color=_STEPPED, width=1.5, dash="dash")
        shapes.append(line | {"yref": "paper"})
        size = wording.ratio_text(replace(step.ratio, low=None)) if step.comparable else "not alike"
        at = {"yref": "paper", "x": night, "y": 1, "xanchor": "right", "yanchor": "bottom"}
        notes.append(at | {"text": size, "showarrow": False})
    ways = distinct(joined(result.counter, origin(result)) for result in results)
    y_title = text(results[0].unit + in_brackets(", then ".join(ways)))
    x_axis, y_axis = {"type": "date", "nticks": 4}, {"tickformat": ".4~s"}
    layout = figures.xy_layout("", x_axis, y_title, y_axis, height=190, t=18, b=35)
    layout |= {"shapes": shapes, "annotations": notes}
    keys = [LegendKey("╎", "a step", _STEPPED), LegendKey("─", "the level between steps")]
    return Figure(_name(results[-1]), [points], layout, entries, keys, _rows(results, runs))


def _name(result: Result) -> str:
    params = {name: value for name, value in result.params.items() if name != "hedged"}
    return words.result_name(replace(result, params=params))


def _nights(results: Sequence[Result], runs: _Runs) -> list[str]:
    return [runs[result.run].started_at.removesuffix("Z") for result in results]


def _rows(results: Sequence[Result], runs: _Runs) -> list[Mapping[str, object]]:
    name = _name(results[-1])
    return [
        {"name": name, "started_at": runs[r.run].started_at, **{c: getattr(r, c) for c in _COLUMNS}}
        for r in results
    ]
