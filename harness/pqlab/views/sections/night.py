"""Last night: the verdicts of the gates, what broke or went missing, and what changed there."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.analysis import overnight, wording
from pqlab.analysis.history import History
from pqlab.analysis.overnight import Event, Night
from pqlab.analysis.verdicts import Finding
from pqlab.model import comparable, metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result, Run
from pqlab.model.words import counted, few, joined
from pqlab.stats.intervals import Interval
from pqlab.views import trends
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Quote, Section, folded
from pqlab.views.entries import Entry, caveat
from pqlab.views.multiples import as_change
from pqlab.views.names import tally
from pqlab.views.page import Page
from pqlab.views.ratios import change_cell
from pqlab.views.tables import Table, TableRow, Text

_MOST_TRENDS, _MOST_NAMED = 6, 3
_NOTHING = "nothing that was recorded"
_INTRODUCTION = Paragraph(
    "Each main result is set against its baseline: the last run that was accepted for this label, or else the"
    " first. It holds if it is surely within the gate's threshold, and fails if it has surely got worse. A"
    " result that no gate has judged gets the usual threshold, which is 1% for an operation and 5% for a"
    " tunnel."
)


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
        is_sure = self.size > math.log1p(
            max(self.finding.resolution or overnight.SMALLEST, overnight.SMALLEST)
        )
        is_better = metrics.is_worse(self.new, self.ratio.value) is False
        return self.finding.verdict == "holds" and is_sure and is_better


def sections(page: Page) -> Iterator[Section]:
    history = page.history
    night = overnight.review(page.runs[0], history) if history and len(page.runs) == 1 else None
    if not history or not night or not (night.findings or night.events):
        return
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
    blocks: list[Block] = [
        _INTRODUCTION,
        folded(_events(night.events), is_open=True),
        folded(_moves("What moved", [*failed, *gains], page), is_open=True),
        folded(_moves(f"What could not be told ({len(unsure)})", unsure, page)),
        *_through_the_nights(night, page, history),
    ]
    unlike = Counter((f.against.place, f.basis) for f in night.findings if f.against and not f.interval)
    cautions = [
        f"On {where}, {counted(count, 'result')} cannot be set against the baseline. {why}"
        for (where, why), count in unlike.items()
    ]
    yield Section("night", "Last night", blocks, answers, alarms, cautions)


def _summary(night: Night, unsure: Sequence[_Move], run: Run) -> str:
    judged = [finding for finding in night.findings if finding.against]
    runs = sorted({finding.against.run for finding in judged if finding.against})
    verdicts = [finding.verdict for finding in judged]
    counts = tally(verdicts, {"fails": "failed", "holds": "held", "inconclusive": "could not be told"})
    said = []
    if judged:
        which = f"{'runs' if len(runs) > 1 else 'run'} {few(list(map(str, runs)))}"
        said.append(f"Of {counted(len(judged), 'result')} set against the baseline ({which}), {counts}.")
    if reach := sorted(move.finding.resolution for move in unsure if move.finding.resolution):
        least = " to ".join(distinct(map(wording.share_text, (reach[0], reach[-1]))))
        least = least.replace(" to unknown", " or more")
        said.append(f"Where the gate could not tell, the smallest change that it could have seen is {least}.")
    if young := len(night.findings) - len(judged):
        said.append(f"{counted(young, 'result')} had no baseline yet.")
    can_accept = "fails" in verdicts or any(event.turn == "missing" for event in night.events)
    if run.accepted_at:
        said.append(f"Run {run.run_id} has since been accepted as the baseline.")
    elif can_accept and run.state != "interrupted":
        said.append(f"If that is intended: pqlab runs accept {run.run_id}.")
    if earlier := [step.after[0] for own in night.steps for step in own if len(step.after) > 1]:
        last = max(result.run for result in earlier)
        latest = _where([result for result in earlier if result.run_id == last])
        said.append(f"The last lasting step was in run {last}: {latest}.")
    return " ".join(said) or "No result could be set against the baseline."


def _what(result: Result) -> str:
    return joined(comparable.title(result), result.build, sep=" in ")


def _where(results: Sequence[Result]) -> str:
    return f"{few(distinct(map(_what, results)))} on {few(distinct(r.place for r in results))}"


def _turned(verb: str, events: Sequence[Event]) -> list[str]:
    return [f"{_where([event.result for event in events])} {verb}."] if events else []


def _moved(moves: Sequence[_Move], page: Page) -> Iterator[Quote]:
    for way, some in grouped(moves, lambda move: move.way).items():
        most = max(some, key=lambda move: move.size)
        both, changed = [page.entry(most.new), page.entry(most.old)], most.finding.changed
        said = f"{counted(len(some), 'result')} got {way}: {_where([move.new for move in some])}."
        said += f" The most is {most.new.operation} of {_what(most.new)}, {as_change(most.ratio)}"
        why = joined(*changed[:_MOST_NAMED], "and more" if len(changed) > _MOST_NAMED else "", sep="; ")
        said += f"{caveat(both)}. What changed since run {most.old.run_id}: {why or _NOTHING}."
        yield Quote(said, both)


def _labels(entry: Entry) -> dict[str, str]:
    result = entry.result
    metric = "" if metrics.of(result).is_headline else result.metric
    return {"Result": joined(f"{entry.name} {result.operation}", metric, result.build), "On": result.place}


def _moves(title: str, moves: Sequence[_Move], page: Page) -> Table:
    rows: list[TableRow] = []
    for move in sorted(moves, key=lambda move: (move.finding.verdict == "holds", -move.size)):
        finding, old, new = move.finding, page.entry(move.old), page.entry(move.new)
        if finding.verdict == "inconclusive":
            note = f"could have seen {wording.share_text(finding.resolution)}"
            change = change_cell(move.ratio, [new, old], note=note)
        else:
            note = "timed again" if finding.method == "remeasured" else ""
            change = change_cell(move.ratio, [new, old], badge=move.way, note=note)
        changed = Text("\n".join(finding.changed) or _NOTHING, note=finding.basis, prose=True)
        verdict = {"Gate": Text(badge=finding.verdict, prose=True), "Change": change}
        rows.append({**_labels(new), **verdict, "Before": old, "Now": new, "What changed": changed})
    return Table(title, rows)


def _events(events: Sequence[Event]) -> Table:
    """One cause is one row, however many algorithms it took down."""
    alike = grouped(events, lambda event: (event.turn, event.result.place, event.why))
    rows: list[TableRow] = []
    for (turn, where, why), some in sorted(alike.items()):
        names = ", ".join(distinct(_what(event.result) for event in some))
        rows.append({"On": where, "Event": Text(badge=turn, prose=True), "What": names, "Why": why})
    return Table("What broke, went missing or mended", rows)


def _steps(night: Night, page: Page) -> Table:
    rows: list[TableRow] = []
    for step in sorted((s for own in night.steps for s in own), key=lambda s: -(s.after[0].run)):
        old, new = page.entry(step.before[-1]), page.entry(step.after[0])
        way = metrics.change_word(new.result, step.ratio.value) if step.comparable else "unlike"
        when = Text(new.run.started_at[:10], note=f"run {new.run.run_id}", prose=True)
        size, changed = change_cell(step.ratio, [new, old], badge=way), "\n".join(step.changed)
        rows.append({**_labels(new), "When": when, "Step": size, "What changed there": changed or _NOTHING})
    return Table(f"Every step ({len(rows)})", rows)


def _through_the_nights(night: Night, page: Page, history: History) -> Iterator[Block]:
    every = list(zip(night.series, night.steps, strict=True))
    long = [(series, bool(steps), page.entry(series[-1])) for series, steps in every if len(series) > 1]
    if by_place := grouped(long, lambda one: one[2].result.place):
        yield Heading(f"The last {max(map(len, night.series))} runs")
        overviews = [trends.overview(place, some, history.runs) for place, some in by_place.items()]
        yield Gallery(overviews, "under one legend")
    if stepped := [(series, steps) for series, steps in every if steps]:
        # The latest steps first, and of those the largest.
        stepped.sort(key=lambda p: (-(p[1][-1].after[0].run), -abs(math.log(p[1][-1].ratio.value))))
        shown = [(list(map(page.entry, series)), steps) for series, steps in stepped[:_MOST_TRENDS]]
        yield Heading("The latest steps")
        yield Gallery([trends.trend(*one, history.runs) for one in shown], "under one legend")
        yield folded(_steps(night, page))
