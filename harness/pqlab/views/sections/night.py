"""Last night: the verdicts of the gates, what broke or went missing, and what changed there."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.analysis import overnight, wording
from pqlab.analysis.history import History
from pqlab.analysis.overnight import Event, Night
from pqlab.analysis.verdicts import Finding
from pqlab.model import comparable, metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result, Run
from pqlab.model.words import counted, joined, listed
from pqlab.stats.intervals import Interval
from pqlab.views import trends
from pqlab.views.figures import Figure
from pqlab.views.page import Entry, Page, Quote, Section, caveat
from pqlab.views.tables import Row, Table, Text

_MOST_TRENDS, _MOST_NAMED = 6, 3
_NOTHING = "nothing that was recorded"


@dataclass(frozen=True)
class _Move:
    """A finding that has a ratio."""

    finding: Finding
    old: Result
    new: Result
    ratio: Interval

    @property
    def size(self) -> float:
        return abs(math.log(self.ratio.value))

    @property
    def way(self) -> str:
        return metrics.change_word(self.new, self.ratio.value)

    @property
    def is_a_gain(self) -> bool:
        is_sure = self.size > math.log1p(max(self.finding.resolution or 0, overnight.SMALLEST))
        is_better = metrics.is_worse(self.new, self.ratio.value) is False
        return self.finding.verdict == "holds" and is_sure and is_better


def build(page: Page) -> Section | None:
    history = page.history
    night = overnight.review(page.runs[0], history) if history and len(page.runs) == 1 else None
    if not history or not night or not (night.findings or night.events):
        return None
    moves = [
        _Move(f, f.against, f.result, f.interval)
        for f in night.findings
        if f.against and f.result and f.interval
    ]
    failed = [move for move in moves if move.finding.verdict == "fails"]
    unsure = [move for move in moves if move.finding.verdict == "inconclusive"]
    gains = [move for move in moves if move.is_a_gain]
    turns = grouped(night.events, lambda event: event.turn)
    alarms: list[str | Quote] = [*_turned("broke", turns.get("broke", ())), *_moved(failed, page)]
    alarms += _turned("went missing", turns.get("missing", ()))
    answers: list[str | Quote] = [_summary(night, unsure, page.runs[0].run), *_moved(gains, page)]
    answers += _turned("mended", turns.get("mended", ()))
    context = {
        "nights": max(map(len, night.series), default=0),
        "moves": _moves("What moved", [*failed, *gains], page),
        "unsure": _moves(f"What could not be told ({len(unsure)})", unsure, page),
        "events": _events(night.events),
        "steps": _steps(night, page),
        "trends": list(itertools.islice(_trends(night, page, history), _MOST_TRENDS)),
        "overviews": list(_overviews(night, page, history)),
    }
    unlike = grouped(
        (f for f in night.findings if f.against and not f.interval),
        lambda f: (f.against and f.against.place, f.basis),
    )
    cautions = [
        f"On {where}, {counted(len(some), 'result')} cannot be set against the baseline. {why}"
        for (where, why), some in unlike.items()
    ]
    return Section("night", "Last night", context, answers, alarms, cautions)


def _summary(night: Night, unsure: Sequence[_Move], run: Run) -> str:
    judged = [finding for finding in night.findings if finding.against]
    runs = sorted({finding.against.run for finding in judged if finding.against})
    counts = grouped(judged, lambda finding: finding.verdict)
    parts = {"fails": "failed", "holds": "held", "inconclusive": "could not be told"}
    tally = listed(
        [f"{len(counts[verdict])} {words}" for verdict, words in parts.items() if verdict in counts]
    )
    said = []
    if judged:
        which = f"run{'s' * (len(runs) > 1)} {_few([str(run_id) for run_id in runs])}"
        said.append(f"Of {counted(len(judged), 'result')} set against the baseline ({which}), {tally}.")
    if reach := sorted(move.finding.resolution for move in unsure if move.finding.resolution):
        least = " to ".join(distinct(map(wording.share_text, (reach[0], reach[-1]))))
        said.append(f"Where the gate could not tell, the smallest change that it could have seen is {least}.")
    if young := len(night.findings) - len(judged):
        said.append(f"{counted(young, 'result')} had no baseline yet.")
    if run.accepted_at:
        said.append(f"Run {run.run_id} has since been accepted as the baseline.")
    elif "fails" in counts or any(event.turn == "missing" for event in night.events):
        said += [f"If that is intended: pqlab runs accept {run.run_id}."] * (run.state != "interrupted")
    if earlier := [step.after[0] for own in night.steps for step in own if len(step.after) > 1]:
        last = max(result.run for result in earlier)
        latest = _where([result for result in earlier if result.run_id == last])
        said.append(f"The last lasting step was in run {last}: {latest}.")
    return " ".join(said) or "No result could be set against the baseline."


def _few(names: Sequence[str]) -> str:
    rest = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED + 1)
    return listed([*names[:_MOST_NAMED], *rest] if rest else names)


def _what(result: Result) -> str:
    return comparable.title(result) + (f" in {result.build}" if result.build else "")


def _where(results: Sequence[Result]) -> str:
    return f"{_few(distinct(map(_what, results)))} on {_few(distinct(r.place for r in results))}"


def _turned(verb: str, events: Sequence[Event]) -> list[str]:
    return [f"{_where([event.result for event in events])} {verb}."] if events else []


def _moved(moves: Sequence[_Move], page: Page) -> Iterator[Quote]:
    for way, some in grouped(moves, lambda move: move.way).items():
        most = max(some, key=lambda move: move.size)
        both, changed = [page.entry(most.new), page.entry(most.old)], most.finding.changed
        said = f"{counted(len(some), 'result')} got {way}: {_where([move.new for move in some])}."
        said += f" The most is {most.new.operation} of {_what(most.new)}, {wording.ratio_text(most.ratio)}"
        why = "; ".join(changed[:_MOST_NAMED]) + "; and more" * (len(changed) > _MOST_NAMED)
        yield Quote(
            f"{said}{caveat(both)}. What changed since run {most.old.run_id}: {why or _NOTHING}.", both
        )


def _labels(entry: Entry) -> list[str]:
    result = entry.result
    metric = "" if metrics.of(result).is_headline else result.metric
    return [joined(f"{entry.name} {result.operation}", metric, result.build), result.place]


def _moves(title: str, moves: Sequence[_Move], page: Page) -> Table:
    rows = []
    for move in sorted(moves, key=lambda move: (move.finding.verdict == "holds", -move.size)):
        finding, old, new = move.finding, page.entry(move.old), page.entry(move.new)
        if finding.verdict == "inconclusive":
            note = f"could have seen {wording.share_text(finding.resolution)}"
            change = Text(wording.ratio_text(move.ratio), [new, old], note=note)
        else:
            note = "timed again" * (finding.method == "remeasured")
            change = Text(wording.ratio_text(move.ratio), [new, old], move.way, note)
        changed = Text("\n".join(finding.changed) or _NOTHING, note=finding.basis, prose=True)
        verdict = Text(badge=finding.verdict, prose=True)
        rows.append(Row(_labels(new), [verdict, change, [old], [new], changed]))
    return Table(title, ["Result", "On", "Gate", "Change", "Before", "Now", "What changed"], rows)


def _events(events: Sequence[Event]) -> Table:
    """One cause is one row, however many algorithms it took down."""
    alike = grouped(events, lambda event: (event.turn, event.result.place, event.why))
    rows = [
        Row([where], [Text(badge=turn, prose=True), Text(names, prose=True), Text(why, prose=True)])
        for (turn, where, why), some in sorted(alike.items())
        for names in [", ".join(distinct(_what(event.result) for event in some))]
    ]
    return Table("What broke, went missing or mended", ["On", "Event", "What", "Why"], rows)


def _steps(night: Night, page: Page) -> Table:
    rows = []
    for step in sorted((s for own in night.steps for s in own), key=lambda s: -(s.after[0].run)):
        old, new = page.entry(step.before[-1]), page.entry(step.after[0])
        way = metrics.change_word(new.result, step.ratio.value) if step.comparable else "unlike"
        when = Text(new.run.started_at[:10], note=f"run {new.run.run_id}")
        changed = Text("\n".join(step.changed) or _NOTHING, prose=True)
        rows.append(Row(_labels(new), [when, Text(wording.ratio_text(step.ratio), [new, old], way), changed]))
    return Table(f"Every step ({len(rows)})", ["Result", "On", "When", "Step", "What changed there"], rows)


def _trends(night: Night, page: Page, history: History) -> Iterator[Figure]:
    """The latest steps first, and of those the largest."""
    stepped = [(series, own) for series, own in zip(night.series, night.steps, strict=True) if own]
    stepped.sort(key=lambda p: (-(p[1][-1].after[0].run), -abs(math.log(p[1][-1].ratio.value))))
    for series, own in stepped:
        yield trends.trend(series, own, list(map(page.entry, series)), history.runs)


def _overviews(night: Night, page: Page, history: History) -> Iterator[Figure]:
    pairs = [(series, bool(own)) for series, own in zip(night.series, night.steps, strict=True)]
    for where, some in grouped(pairs, lambda pair: pair[0][-1].place).items():
        if some := [pair for pair in some if len(pair[0]) > 1]:
            yield trends.overview(where, some, [page.entry(series[-1]) for series, _ in some], history.runs)
