"""Looks for steps in the stored history."""

from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.analysis import drift, selectors
from pqlab.analysis.history import History
from pqlab.config.claims import Selector
from pqlab.model.errors import InputError
from pqlab.store import queries
from pqlab.store.database import Database


@dataclass(frozen=True)
class Drift:
    steps: Sequence[drift.LevelShift]  # the latest first
    examined: int
    too_short: int


def survey(db: Database, selector: Selector, *, last: int, smallest: float) -> Drift:
    """Unless a metric is selected, each operation's main one."""
    history = History(db)
    results = queries.bare_results(
        db, "status = 'ok' AND run_id IN (SELECT run_id FROM run WHERE state = 'complete')"
    )
    results = [result for result in results if result.run_id not in history.comparisons]
    if not results:
        raise InputError(f"{db.path}: no complete run has an ok result yet.")
    chosen = selectors.select(selector, results)
    if not chosen:
        raise InputError(selectors.why_none(selector, results))
    every = drift.series(chosen if "metric" in selector else drift.headlines(chosen), last)
    long_enough = [each for each in every if len(each) >= drift.FEWEST_RUNS]
    found = [step for each in long_enough for step in drift.steps_in(each, history, smallest)]
    found.sort(key=lambda step: -step.after[0].run)
    return Drift(found, len(long_enough), len(every) - len(long_enough))
