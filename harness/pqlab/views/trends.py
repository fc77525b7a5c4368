"""Series through the nights, as plain data for Plotly."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pqlab.analysis.drift import LevelShift
from pqlab.model import units, words
from pqlab.model.groups import distinct
from pqlab.model.records import Result, Run
from pqlab.model.words import joined
from pqlab.views import figures
from pqlab.views.entries import Entry, caveat, in_brackets
from pqlab.views.figures import Figure, Json, LegendKey, Style, text
from pqlab.views.multiples import as_change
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
        traces.append(curve | figures.hovering(name(last.result), "%{y}", last, len(alike)))
        rows += _rows(alike, runs)
    latest = [last for _, _, last in series]
    x_axis = _dates([result for results, _, _ in series for result in results], runs)
    y_axis = {"tickformat": "+.3~%", "automargin": True}
    layout = figures.xy_layout("", x_axis, "against its median", y_axis, height=220, b=35, r=36)
    keys = [LegendKey("━", "has a step", _STEPPED), LegendKey("─", "has none", _CALM)]
    return Figure(f"Every main result on {place}{caveat(latest)}", traces, layout, latest, keys, rows)


def trend(entries: Sequence[Entry], steps: Sequence[LevelShift], runs: _Runs) -> Figure:
    """One series, with its levels and a line at each step."""

    def hover(entry: Entry) -> str:
        return f"run {entry.run.run_id}: {entry.estimate}{in_brackets(entry.result.counter)}"

    results = [entry.result for entry in entries]
    points = figures.points(entries, _nights(results, runs), _LOOK, hover)
    points["marker"]["size"], points["error_y"]["thickness"] = 5, 0.7
    shapes, notes = [], []
    levels = [(step.before, step.levels[0]) for step in steps[:1]]
    for stretch, level in levels + [(step.after, step.levels[1]) for step in steps]:
        nights = _nights(stretch, runs)
        shapes.append(figures.rule(nights[0], nights[-1], level, level))
    for step in steps:
        night = _nights(step.after, runs)[0]
        line = figures.rule(night, night, 0, 1, color=_STEPPED, width=1.5, dash="dash")
        shapes.append(line | {"yref": "paper"})
    for step in steps[-1:]:  # The labels of several would cover each other, and a table has them all.
        size = as_change(replace(step.ratio, low=None)) if step.comparable else "not alike"
        at = {"xref": "paper", "yref": "paper", "x": 1, "y": 1, "xanchor": "right", "yanchor": "bottom"}
        notes.append(at | {"text": f"{size} in run {step.after[0].run}", "showarrow": False})
    ways = distinct(joined(result.counter, origin(result)) for result in results)
    y_title = text(units.written(results[0].unit) + in_brackets(", then ".join(ways)))
    y_axis = {"tickformat": ".5~s", "automargin": True, "nticks": 6}
    layout = figures.xy_layout("", _dates(results, runs), y_title, y_axis, height=190, t=18, b=35, r=36)
    layout |= {"shapes": shapes, "annotations": notes}
    keys = [LegendKey("╎", "a step", _STEPPED), LegendKey("─", "the level between steps")]
    keys = [*(keys if steps else ()), *figures.keys(entries, {})]
    return Figure(name(results[-1]), [points], layout, entries, keys, _rows(results, runs))


def _dates(results: Sequence[Result], runs: _Runs) -> Json:
    """An axis with a tick at each end and one between, which fit any screen."""
    moments = [datetime.fromisoformat(night) for night in _nights(results, runs)]
    first = min(moments)
    span = max(max(moments) - first, timedelta(seconds=2))
    ticks = [first + span * share for share in (0, 0.5, 1)]
    ends = [first - span / 25, first + span * 1.04]
    return {
        "type": "date",
        "range": [end.isoformat() for end in ends],
        "tickvals": [tick.isoformat() for tick in ticks],
        "ticktext": [f"{t:%d %b<br>%Y}" if span.days > 1 else f"{t:%H:%M:%S<br>%d %b}" for t in ticks],
        "tickangle": 0,
    }


def name(result: Result) -> str:
    params = {key: value for key, value in result.params.items() if key != "hedged"}
    return words.result_name(replace(result, params=params))


def _nights(results: Sequence[Result], runs: _Runs) -> list[str]:
    return [runs[result.run].started_at.removesuffix("Z") for result in results]


def _rows(results: Sequence[Result], runs: _Runs) -> list[Mapping[str, object]]:
    said = name(results[-1])
    return [
        {"name": said, "started_at": runs[r.run].started_at, **{c: getattr(r, c) for c in _COLUMNS}}
        for r in results
    ]
