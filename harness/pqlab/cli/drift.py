"""pqlab drift."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options

if TYPE_CHECKING:
    from pqlab.analysis.drift import LevelShift


def drift(
    subjects: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUBJECT]...", help="The algorithms or scenarios to look at. [default: all]"),
    ] = None,
    platforms: Annotated[
        list[str] | None,
        typer.Option("--platform", metavar="P", help="Look only at this platform. [default: all]"),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric", metavar="M", help="Look only at this metric. [default: each operation's main metric]"
        ),
    ] = None,
    last: Annotated[
        int,
        typer.Option(
            metavar="N", min=4, max=1000, help="How many of each result's latest runs to look through."
        ),
    ] = 60,
    threshold: Annotated[str, typer.Option(metavar="1%", help="The smallest change to report.")] = "1%",
    db: options.Db = options.DEFAULT_DB,
    as_json: options.AsJson = False,
) -> None:
    """Find the runs at which a result moved to a new level, and say what changed at that time."""
    from pqlab.analysis.survey import survey
    from pqlab.model import units
    from pqlab.store.database import Database

    smallest = units.parse_quantity(threshold, "ratio")
    asked = {"subject": subjects, "platform": platforms, "metric": metrics}
    with Database(db) as database:
        found = survey(
            database, {key: [*names] for key, names in asked.items() if names}, last=last, smallest=smallest
        )
    if as_json:
        counts = {"series_examined": found.examined, "series_too_short": found.too_short}
        print(json.dumps({**counts, "steps": [_as_json(step) for step in found.steps]}, indent=2))
        return
    for step in found.steps:
        print(_in_words(step))
    short = f" {found.too_short} more have under 4 runs, which is too few." if found.too_short else ""
    print(f"Steps found: {len(found.steps)}, in {found.examined} series.{short}")


def _in_words(step: "LevelShift") -> str:
    from pqlab.analysis import wording
    from pqlab.model import metrics, units, words

    old, new = step.before[-1], step.after[0]
    was, now = (
        units.format_value(level, result.unit) + (f" ({result.counter})" if result.counter else "")
        for level, result in zip(step.levels, (old, new), strict=True)
    )
    lasted = "for one run" if len(step.after) == 1 else f"for {len(step.after)} runs"
    way = f": {metrics.change_word(new, step.ratio.value)}" if step.comparable else ""
    lines = [
        f"Run {new.run_id}: {words.result_name(new)} moved {wording.ratio_text(step.ratio)}{way}",
        " ".join([f"From {was} to {now}, {lasted}.", *wording.marks(old, new)]),
        f"Changed since run {old.run_id}: {'; '.join(step.changed) or 'nothing that was recorded'}.",
        *(
            []
            if step.comparable
            else ["The runs before and after were not measured alike, so this is no regression."]
        ),
    ]
    return "\n  ".join(lines) + "\n"


def _as_json(step: "LevelShift") -> dict[str, object]:
    from pqlab.model import metrics

    old, new = step.before[-1], step.after[0]
    columns = ("run_id", "result_id", "platform", "testbed", "origin", "subject", "operation", "library")
    columns_too = ("variant", "metric", "unit", "counter", "params", "evidence")
    return {
        **{column: getattr(new, column) for column in (*columns, *columns_too)},
        "previous_run_id": old.run_id,
        "before": step.levels[0],
        "after": step.levels[1],
        "runs_before": len(step.before),
        "runs_after": len(step.after),
        "ratio": step.ratio.value,
        "ci_low": step.ratio.low,
        "ci_high": step.ratio.high,
        "worse": metrics.is_worse(new, step.ratio.value),
        "comparable": step.comparable,
        "changed": step.changed,
    }
