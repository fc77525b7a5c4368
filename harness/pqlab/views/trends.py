"""Series through the nights, as plain data for Plotly."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pqlab.analysis import wording
from pqlab.analysis.drift import LevelShift
from pqlab.model import units, words
from pqlab.model.groups import distinct
from pqlab.model.records import Result, Run
from pqlab.model.words import joined
from pqlab.views.figures import INK, Figure, Json, Key, text, xy_layout
from pqlab.views.page import Entry

_CALM, _STEPPED = "#9aa5b1", "#d55e00"
_COLUMNS = ("result_id", "run_id", "origin", "unit", "counter", "value", "ci_low", "ci_high")
Runs = Mapping[int, Run]


def overview(
    place: str, series: Sequence[tuple[Sequence[Result], bool]], last: Sequence[Entry], runs: Runs
) -> Figure:
    """Each series against its own median, as far as it was counted alike. Its flag says if it stepped."""
    traces: list[Json] = []
    rows: list[Mapping[str, object]] = []
    for results, has_step in sorted(series, key=lambda pair: pair[1]):
        alike = [r for r in results if (r.counter, r.origin) == (results[-1].counter, results[-1].origin)]
        usual = statistics.median(result.value or 0 for result in alike)
        name = _name(results[-1])
        rows += _rows(alike, runs)
        traces.append(
            {
                **{"type": "scatter", "mode": "lines", "x": _nights(alike, runs)},
                "y": [round((result.value or 0) / usual - 1, 5) for result in alike],
                "line": {"color": _STEPPED if has_step else _CALM, "width": 1.6 if has_step else 0.7},
                "hovertemplate": text(name).replace("%", "&#37;") + ": %{y}<extra></extra>",
                "customdata": [[results[-1].result_id]] * len(alike),
            }
        )
    marks = distinct(mark for entry in last for mark in entry.marks)
    layout = xy_layout("", {"type": "date"}, joined("against its median", *marks), {"tickformat": "+.1~%"})
    keys = [Key("━", "has a step", _STEPPED), Key("─", "has none", _CALM)]
    spec = {"data": traces, "layout": layout | {"height": 220, "margin": layout["margin"] | {"b": 35}}}
    return Figure(f"Every main result on {place}", spec, rows, keys, last)


def trend(results: Sequence[Result], steps: Sequence[LevelShift], of: Sequence[Entry], runs: Runs) -> Figure:
    """One series, with its levels and a line at each step."""
    first = results[0]
    said = [
        f"run {r.run_id}: {units.format_estimate(r.value or 0, r.ci_low, r.ci_high, r.unit)}"
        + f" ({r.counter})" * bool(r.counter)
        for r in results
    ]
    points = {
        **{"type": "scatter", "mode": "markers", "x": _nights(results, runs)},
        **{"y": [result.value for result in results], "marker": {"color": "#0072b2", "size": 5}},
        "error_y": {
            "array": [(r.ci_high or r.value or 0) - (r.value or 0) for r in results],
            **{"color": "#0072b2", "thickness": 0.7, "width": 0},
        },
        **{"hoverinfo": "text", "hovertext": list(map(text, said))},
        "customdata": [[result.result_id] for result in results],
    }
    stretches = [(steps[0].before, steps[0].levels[0]), *((step.after, step.levels[1]) for step in steps)]
    shapes = [
        {"type": "line", "x0": nights[0], "x1": nights[-1], "y0": level, "y1": level}
        | {"line": {"color": INK, "width": 1}}
        for stretch, level in stretches
        for nights in [_nights(stretch, runs)]
    ]
    notes = []
    for step in steps:
        at = {"yref": "paper", "x": (night := _nights(step.after, runs)[0]), "y": 1}
        dashed = {"color": _STEPPED, "width": 1.5, "dash": "dash"}
        shapes.append({"type": "line", "yref": "paper", "x0": night, "x1": night, "y0": 0, "y1": 1})
        shapes[-1]["line"] = dashed
        size = wording.ratio_text(replace(step.ratio, low=None)) if step.comparable else "not alike"
        notes.append(at | {"text": size, "showarrow": False, "xanchor": "right", "yanchor": "bottom"})
    ways = distinct(joined(r.counter, r.origin.removesuffix("measured")) for r in results)
    axis = first.unit + f" ({', then '.join(ways)})" * any(ways)
    layout = xy_layout("", {"type": "date", "nticks": 4}, text(axis), {"tickformat": ".4~s"})
    layout |= {"height": 190, "shapes": shapes, "annotations": notes}
    layout["margin"] |= {"t": 18, "b": 35}
    keys = [Key("╎", "a step", _STEPPED), Key("─", "the level between steps")]
    return Figure(_name(results[-1]), {"data": [points], "layout": layout}, _rows(results, runs), keys, of)


def _name(result: Result) -> str:
    return words.result_name(
        replace(result, params={k: v for k, v in result.params.items() if k != "hedged"})
    )


def _nights(results: Sequence[Result], runs: Runs) -> list[str]:
    return [runs[result.run].started_at.removesuffix("Z") for result in results]


def _rows(results: Sequence[Result], runs: Runs) -> list[Mapping[str, object]]:
    name = _name(results[-1])
    return [
        {"name": name, "started_at": runs[r.run].started_at, **{c: getattr(r, c) for c in _COLUMNS}}
        for r in results
    ]
