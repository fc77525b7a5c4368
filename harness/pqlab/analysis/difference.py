"""Two stored runs side by side. It measures nothing, and gives no verdict on a claim."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.analysis import baselines, change, drift, regression, verdicts
from pqlab.analysis.change import Change
from pqlab.analysis.history import History, is_of_two_builds
from pqlab.model import metrics
from pqlab.model.key import ResultKey
from pqlab.model.records import Result, RunRecords
from pqlab.stats.intervals import Interval


@dataclass(frozen=True)
class Pair:
    """One result in both runs, or in only one."""

    before: Result | None
    now: Result | None
    moved: Change | None = None  # between the two stored figures
    why_no_ratio: str | None = None
    changed: Sequence[str] = ()  # in the build and the machine
    again: Change | None = None  # where a gate has timed both builds in alternation

    @property
    def result(self) -> Result:
        either = self.now or self.before
        assert either
        return either

    @property
    def ratio(self) -> Interval | None:
        """Now ÷ before, at 95%."""
        if not (self.moved and self.before and self.now):
            return None
        return verdicts.opened(self.moved.interval, self.now, self.before)

    @property
    def surest(self) -> Change:
        assert self.moved
        return self.again if self.again and self.again.agrees_with(self.moved) else self.moved

    @property
    def finding(self) -> str:
        """In a word or two. A change is sure only if it stands out, allowing for the number of results."""
        if self.now is None or self.before is None:
            return "missing" if self.now is None else "new"
        if self.moved is None:
            return "no ratio"
        strict = verdicts.opened(self.surest.strict, self.now, self.before)
        if strict.low == strict.high == 1:
            return "same"
        if strict.may_be(1):
            return "could not tell"
        return metrics.change_word(self.now, strict.value)


def pairs(before: RunRecords, now: RunRecords, history: History, *, everything: bool) -> list[Pair]:
    """Each operation's main result, or with `everything` all of them, in the order of `now`."""

    def chosen(records: RunRecords) -> list[Result]:
        own = [r for r in records.results if not is_of_two_builds(r) and r.origin != "published"]
        return own if everything else drift.headlines(own)

    matched = list(_matched(chosen(before), chosen(now)))
    confidence = 1 - regression.FALSE_ALARM_RATE / max(len(matched), 1)
    lineage = baselines.lineage(history, max(before.run, now.run, key=lambda run: run.run_id))
    rows = [result for result in now.results if is_of_two_builds(result)]

    def pair(old: Result | None, new: Result | None) -> Pair:
        if old is None or new is None:
            return Pair(old, new)
        if bad := next((side for side in (new, old) if side.status != "ok"), None):
            return Pair(old, new, why_no_ratio=f"In run {bad.run_id} it is {bad.status}: {bad.reason}")
        past = lineage.past(new)
        changed = history.what_changed(old, new, past.recent)
        if obstacle := history.unlike(old, new) or verdicts.disturbance(old, new):
            return Pair(old, new, why_no_ratio=obstacle, changed=changed)
        stored = change.from_figures(old, new, past.spread, confidence)
        if stored is None:
            return Pair(old, new, why_no_ratio="One of the two is zero.", changed=changed)
        return Pair(old, new, stored, changed=changed, again=change.measured_earlier(old, new, rows))

    return [pair(old, new) for old, new in matched]


def _matched(
    before: Sequence[Result], now: Sequence[Result]
) -> Iterator[tuple[Result | None, Result | None]]:
    """A result meets that of its own source if there is one, and else that of a source which has gone."""
    waiting: dict[ResultKey, list[Result]] = defaultdict(list)
    for result in before:
        waiting[result.key.series].append(result)
    kept = {(result.key.series, result.build) for result in now}
    for new in now:
        key = new.key.series
        own = [old for old in waiting[key] if old.build == new.build]
        old = next(iter(own or [old for old in waiting[key] if (key, old.build) not in kept]), None)
        if old:
            waiting[key].remove(old)
        yield old, new
    yield from ((old, None) for some in waiting.values() for old in some)
