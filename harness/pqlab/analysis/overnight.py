"""A run against its baseline: the gates' verdicts, what broke or mended, and the trends."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pqlab.analysis import baselines, change, drift, regression, selectors
from pqlab.analysis.change import Change
from pqlab.analysis.history import History
from pqlab.analysis.verdicts import Finding
from pqlab.config.claims import Claim
from pqlab.model import kinds, metrics
from pqlab.model.errors import InputError
from pqlab.model.records import Result, Run, RunRecords
from pqlab.model.verdicts import worst
from pqlab.store import queries

NIGHTS = 30
SMALLEST = 0.01  # the least change that is worth a line

Turn = Literal["broke", "missing", "mended"]
_Subject = tuple[str, str, str | None, str | None]  # a place, an algorithm or scenario, library and variant


@dataclass(frozen=True)
class Event:
    """A failure is stored under fewer names than a figure is, so this is of a subject, not of one result."""

    turn: Turn
    result: Result  # the new one, or the old where there is none
    why: str


@dataclass(frozen=True)
class Night:
    findings: Sequence[Finding]  # one for each result that a gate judges
    series: Sequence[Sequence[Result]]  # those that the run has a figure of, oldest first
    steps: Sequence[Sequence[drift.LevelShift]]  # of each series
    events: Sequence[Event]


def review(records: RunRecords, history: History) -> Night | None:
    """None if no earlier run of its label has anything to set it against."""
    # An accepted run is shown as it was judged before that.
    records = replace(records, run=replace(records.run, accepted_at=None))
    run = records.run
    if run.run_id in history.comparisons:
        return None
    earlier = list(baselines.lineage(history, run).runs.values())[1 - NIGHTS :]
    findings = _findings(records, history)
    if not any(finding.against for finding in findings) and not _kin(earlier, run):
        return None
    names = ", ".join(f"'{metric}'" for metric in metrics.headlines())
    ids = ", ".join(str(other.run_id) for other in earlier)
    past = queries.bare_results(history.db, f"run_id IN ({ids}) AND metric IN ({names})")
    good = drift.headlines([r for r in (*past, *records.results) if r.status == "ok"])
    series = [each for each in drift.series(good, NIGHTS) if each[-1].run_id == run.run_id]
    steps = [list(drift.steps_in(each, history, SMALLEST)) for each in series]
    last = [other.run_id for other in _kin(earlier, run)[-1:]]
    events = list(_turns([result for result in past if result.run_id in last], records.results))
    broken = {_subject(event.result)[:3] for event in events if event.turn == "broke"}
    for finding in findings:
        if finding.is_missing and finding.against and _subject(finding.against)[:3] not in broken:
            events.append(Event("missing", finding.against, finding.basis))
    return Night([finding for finding in findings if not finding.is_missing], series, steps, events)


def _kin(earlier: Sequence[Run], run: Run) -> list[Run]:
    return [other for other in earlier if run.label or other.command == run.command]


def _findings(records: RunRecords, history: History) -> list[Finding]:
    """By each gate's own claim and terms. What no gate has judged gets the usual claim."""

    def recall(pairs: Sequence[tuple[Result, Result]], _: float) -> dict[int, Change]:
        rows = [result for result in records.results if result.metric == "ratio"]
        found = {new.id: change.measured_earlier(old, new, rows) for old, new in pairs}
        return {result_id: moved for result_id, moved in found.items() if moved}

    def judged(claim: Claim, terms: regression.GateTerms) -> dict[Hashable, Finding]:
        try:
            findings = regression.judge(claim, records, history, terms).findings
        except InputError:  # The baseline that the gate named has been retracted or deleted.
            return {}
        return {
            (f.result.result_id if f.result else f.against and (_subject(f.against), f.against.build)): f
            for f in findings
        }

    by_gates: dict[Hashable, Finding] = {}
    for part in records.provenance:
        claim = regression.stated_in(part.facts) if part.scope == "claim" else None
        if claim and not claim.of.keys() & set(selectors.RUN_COLUMNS):
            terms = regression.GateTerms(part.facts["baseline"], recall if part.facts["remeasured"] else None)
            for key, finding in judged(claim, terms).items():
                rival = by_gates.get(key, finding)
                if worst([finding.verdict, rival.verdict]) == finding.verdict:
                    by_gates[key] = finding
    usual: dict[Hashable, Finding] = {}
    main = {result.result_id for result in drift.headlines(records.results)}
    terms = regression.GateTerms(remeasure=recall, trusts_executable=False)
    for kind in kinds.TABLE.values():
        for claim in regression.usual_claims({"kind": kind.name}, kind.threshold, records, history):
            usual |= {key: f for key, f in judged(claim, terms).items() if key in main or f.is_missing}
    return list((usual | by_gates).values())


def _subject(result: Result) -> _Subject:
    return result.place, result.subject, result.library, result.variant


def _turns(before: Sequence[Result], now: Sequence[Result]) -> Iterator[Event]:
    """What broke or mended since the run before."""

    def by_subject(results: Sequence[Result]) -> dict[_Subject, list[Result]]:
        found = defaultdict(list)
        for result in results:
            if metrics.of(result).is_headline:
                found[_subject(result)].append(result)
        return found

    def first(results: Sequence[Result], *statuses: str) -> Result | None:
        return next((result for result in results if result.status in statuses), None)

    olds = by_subject(before)
    for subject, new in by_subject(now).items():
        # A build that never began, as on a dead board, has no variant.
        old = olds.get(subject) or [
            r
            for key, some in olds.items()
            for r in some
            if key[:3] == subject[:3] and None in (key[3], subject[3])
        ]
        was_good, was_bad = first(old, "ok"), first(old, "invalid", "failed")
        if bad := first(new, "invalid", "failed"):
            if was_good and not was_bad:
                yield Event("broke", bad, f"It is {bad.status}: {bad.reason}")
        elif was_bad and (good := first(new, "ok")):
            yield Event("mended", good, f"It was {was_bad.status}: {was_bad.reason}")
