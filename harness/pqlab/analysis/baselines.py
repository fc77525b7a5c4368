"""What a result is set against: that of the last run that was accepted for its label.

A baseline stays put, so a regression fails every night until it is mended or accepted, and small ones add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.analysis import change, drift
from pqlab.analysis.history import History
from pqlab.model import metrics
from pqlab.model.errors import InputError
from pqlab.model.records import Result, Run
from pqlab.stats.steps import Spread
from pqlab.store import queries
from pqlab.store.series import SeriesPoint

_MOST_RUNS = 20  # that the spread between runs is taken from
_LEAST_GAIN = 0.01
_SURE_GAIN = 0.999
_RUNS_TO_KEEP_A_GAIN = 3  # with no change of build to account for it


@dataclass(frozen=True)
class Past:
    baseline: Result | None  # whole
    recent: Sequence[Result]  # the latest that were measured alike
    spread: Spread | None  # between those


@dataclass(frozen=True)
class Lineage:
    """The runs that one run may be set against."""

    history: History
    judged: Run
    label: str | None
    runs: dict[int, Run]  # oldest first
    named: Run | None = None  # the one run that the user asked for

    @property
    def is_own(self) -> bool:
        """Whether accepting the judged run would make it the baseline."""
        return self.named is None and self.label == self.judged.label

    @property
    def accepted(self) -> Run | None:
        """The run that was accepted last."""
        return max((run for run in self.runs.values() if run.accepted_at), key=_acceptance, default=None)

    def past(self, result: Result) -> Past:
        every = self.history.points(result)
        points = [point for run_id, point in every.items() if run_id in self.runs]
        if self.is_own:  # What was imported is no past of what was measured here.
            points = [p for p in points if (p.origin == "imported") == (result.origin == "imported")]
        latest = (point.like(result) for point in points[-_MOST_RUNS:] if not point.disturbed)
        sound = [each for each in latest if not self.history.unlike(each, result)]
        by_verdict = [[r for r in sound if self._has_failed(r.run) == bad] for bad in (False, True)]
        spread = change.spread_of(by_verdict, result)
        if self.named:
            found = every.get(self.named.run_id)
        else:
            found = self._baseline(result, points, spread) if points else None
        return Past(found and self.history.whole(found.like(result)), sound, spread)

    def _baseline(self, result: Result, points: Sequence[SeriesPoint], spread: Spread | None) -> SeriesPoint:
        """The accepted one, or else the first. Only a run that did not fail can take its place."""
        accepted = [point for point in points if self.runs[point.run_id].accepted_at]
        base = max(accepted, key=lambda point: _acceptance(self.runs[point.run_id]), default=points[0])
        later = [p for p in points if p.run_id > base.run_id and not p.disturbed]
        later = [point for point in later if not self._has_failed(point.run_id)]
        is_unlike = self._is_unlike(base, result)
        gains = 0  # in a row
        for point in later:
            if (point.counter, point.data_plane) != (result.counter, result.data_plane):
                continue
            if is_unlike:  # After a change of machine or counter, the history begins again.
                takes_over = True
            elif base.disturbed:
                takes_over = point.build_id == base.build_id or self.runs[point.run_id].verdict == "holds"
            else:
                gains = gains + 1 if _is_a_gain(base, point, result, spread) else 0
                takes_over = gains >= (_RUNS_TO_KEEP_A_GAIN if point.build_id == base.build_id else 1)
            if takes_over and not self._is_unlike(point, result):
                base, is_unlike, gains = point, False, 0
        return base

    def _is_unlike(self, point: SeriesPoint, result: Result) -> bool:
        bare = point.like(result)  # Only the whole result of format 1 tells its version.
        return bool(
            self.history.unlike(bare, result) or self.history.unlike(self.history.whole(bare), result)
        )

    def _has_failed(self, run_id: int) -> bool:
        run = self.runs[run_id]
        return run.verdict == "fails" and not run.accepted_at


def lineage(history: History, judged: Run, name: str | None = None) -> Lineage:
    """`name` is a run's id, or a label to use in place of the judged run's own."""
    named, label = None, judged.label
    if name is not None:
        found = queries.find_run(history.db, name)
        named, label = found if name.isdigit() else None, found.label
    runs = {
        run.run_id: run
        for run in history.runs.values()
        if run.label == label
        and (run.run_id < judged.run_id or label != judged.label)
        and (run.accepted_at or (run.state == "complete" and run.run_id not in history.comparisons))
    }
    if name is not None and found.run_id == judged.run_id and (named or not runs):
        raise InputError(f'the baseline "{name}" is run {judged.run_id}, which is the run being judged.')
    return Lineage(history, judged, label, runs, named)


def builds(history: History) -> set[str]:
    """Those that the next run of each label would be timed against."""
    found = set()
    for last in {run.label: run for run in history.runs.values()}.values():
        own = lineage(history, last)
        runs = own.runs | ({last.run_id: last} if last.state == "complete" else {})
        coming = Lineage(history, last, last.label, runs)
        looked_at = {*list(runs)[-1:], *list(runs)[:1], *(r.run_id for r in [coming.accepted] if r)}
        every = [result for run_id in sorted(looked_at) for result in history.figures(run_id)]
        for result in {result.key.series: result for result in drift.headlines(every)}.values():
            if result.build_id and (base := coming.past(history.whole(result)).baseline) and base.build_id:
                found.add(base.build_id)
    return found


def _acceptance(run: Run) -> tuple[str, int]:
    return run.accepted_at or "", run.run_id


def _is_a_gain(base: SeriesPoint, point: SeriesPoint, result: Result, spread: Spread | None) -> bool:
    """Whether it is surely better. To lose that again is a regression, too."""
    if min(base.value, point.value) <= 0 or abs(point.value / base.value - 1) < _LEAST_GAIN:
        return False
    if metrics.is_worse(result, point.value / base.value) is not False:
        return False
    if spread and abs(math.log(point.value / base.value)) < 4 * min(spread.deviation, _LEAST_GAIN):
        return False  # It cannot be sure, and most points of a long history end here.
    moved = change.from_figures(base.like(result), point.like(result), spread, _SURE_GAIN)
    return moved is not None and not moved.strict.may_be(1)
