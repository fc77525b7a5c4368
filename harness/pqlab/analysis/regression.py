"""Claims against a baseline: has this result moved since it was last accepted?"""

import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.analysis import baselines, change, drift, missing, selectors, verdicts, wording
from pqlab.analysis.baselines import Lineage, Past
from pqlab.analysis.change import Change
from pqlab.analysis.history import History, is_of_two_builds
from pqlab.analysis.verdicts import Finding, Judgement
from pqlab.config import claims
from pqlab.config.claims import Claim, Selector
from pqlab.model import comparable, kinds, metrics, units
from pqlab.model.metrics import is_cost
from pqlab.model.records import Facts, Result, Run, RunRecords
from pqlab.model.verdicts import Verdict
from pqlab.model.words import result_name
from pqlab.stats.intervals import Interval
from pqlab.store.database import DEFAULT_PATH, Database

FALSE_ALARM_RATE = 0.01  # over all of a claim's results, as for compare's whole table
_SAME_EXECUTABLE = change.exact(1, "as it is the same executable")

# Given (baseline, new) pairs and a threshold, it measures both builds again in alternation. For each new
# result's id it returns the change, or the reason why it could not.
Remeasure = Callable[[Sequence[tuple[Result, Result]], float], Mapping[int, Change | str]]


@dataclass(frozen=True)
class GateTerms:
    baseline: str | None = None  # a run's id, or a label
    remeasure: Remeasure | None = None  # with none, only the stored figures count
    so_far: bool = False  # The run is going on.
    trusts_executable: bool = True  # One executable on both sides counts as measured again, and the same.


def no_worse(name: str, of: Selector, share: float, like: Result) -> Claim | None:
    """The claim that such results got no worse by this share. None if their metric has no direction."""
    better = metrics.of(like).better
    if better is None:
        return None
    limit = {"at_least": 1 - share} if better == "higher" else {"at_most": 1 + share}
    return claims.make(name=name, of={**of, "metric": like.metric}, against="baseline", **limit)


def usual_claims(selector: Selector, share: float, records: RunRecords, history: History) -> list[Claim]:
    """That no main result got worse: a claim for each platform and metric, of the run or of its baseline."""
    runs = missing.expected_runs(baselines.lineage(history, records.run))
    selector = {"status": "ok", **selector}
    main: dict[tuple[str, str], list[Result]] = {}
    for results in (records.results, *map(history.figures, runs)):
        for result in drift.headlines(selectors.select(selector, results)):
            main.setdefault((result.platform, result.metric), []).append(result)
    found = []
    for (platform, metric), some in main.items():
        of: Selector = {**selector, "platform": platform}
        of["operation"] = [*dict.fromkeys(result.operation for result in some)]
        name = f"No {metric} result on {platform} got {share * 100:g}% worse"
        found.append(no_worse(name, of, share, some[0]))
    return list(filter(None, found))


def stated_in(facts: Facts) -> Claim | None:
    """The regression claim whose verdict a run keeps as these facts."""
    if "limits" not in facts:
        return None
    return claims.make(name=facts["name"], of=facts["of"], against="baseline", **facts["limits"])


def judge(claim: Claim, records: RunRecords, history: History, terms: GateTerms) -> Judgement:
    """Of the ok results that the claim selects, and of those that it would if the run had them."""
    lineage = baselines.lineage(history, records.run, terms.baseline)
    selected = selectors.select(claim.of, records.results)
    results = [result for result in selected if result.status == "ok" and not is_of_two_builds(result)]
    if lineage.is_own and records.run.accepted_at:
        text = f"Run {records.run.run_id} has been accepted, so it is its own baseline."
        return Judgement(claim, [Finding(verdict="holds", text=text)] if results else [])
    pasts = [lineage.past(result) for result in results]
    pairs = [(past.baseline, result) for past, result in zip(pasts, results, strict=True) if past.baseline]
    again = _again(pairs, threshold(claim), terms)
    confidence = 1 - FALSE_ALARM_RATE / max(len(pairs), 1)
    findings = [
        _Case(claim, history, past.baseline, result, past, confidence).finding(again.get(result.id))
        if past.baseline
        else _no_baseline(result, lineage)
        for result, past in zip(results, pasts, strict=True)
    ]
    findings += missing.findings(claim.of, records, lineage, (old for old, _ in pairs), so_far=terms.so_far)
    limits = {"at_least": claim.low, "at_most": claim.high}
    kept = {
        "of": claim.of,
        "limits": {key: limit for key, limit in limits.items() if math.isfinite(limit)},
        "baseline": terms.baseline,
        "remeasured": terms.remeasure is not None,
    }
    return Judgement(claim, findings, _next_step(findings, lineage), kept)


def threshold(claim: Claim) -> float:
    """The smallest change that the claim objects to."""
    return min(abs(claim.high - 1), abs(1 - claim.low))


def how_to_accept(db: Database, run: Run) -> str:
    return f"If this is intended: {_command(db, 'runs', 'accept', run.run_id)}."


def _next_step(findings: Sequence[Finding], lineage: Lineage) -> str:
    failed = [finding for finding in findings if finding.verdict == "fails" and finding.against]
    if not failed:
        return ""
    run, db = lineage.judged, lineage.history.db
    if run.state == "interrupted":
        return f"Run {run.run_id} did not finish. Measure again, or for a suite add `--resume`."
    moved = next((finding.against for finding in failed if not finding.is_missing), None)
    said = [f"{_command(db, 'diff', moved.run_id, run.run_id)} shows both runs."] if moved else []
    other = "If this is intended, name a baseline that has the change."
    return " ".join([*said, how_to_accept(db, run) if lineage.is_own else other])


def _command(db: Database, *words: object) -> str:
    which = [] if db.path.resolve() == DEFAULT_PATH.resolve() else ["--db", db.path]
    return f"`{shlex.join(map(str, ['pqlab', *words, *which]))}`"


def _again(pairs: Sequence[tuple[Result, Result]], least: float, terms: GateTerms) -> dict[int, Change | str]:
    def is_fit(old: Result, new: Result) -> bool:
        # A simulated count is exact as it is stored, and a comparison would take another cost for Keccak.
        is_ours = old.build_id and new.build_id and not {"imported", "simulated"} & {old.origin, new.origin}
        # Both builds would be timed with one counter, but they must be of one algorithm.
        other_work = comparable.obstacle(replace(old, counter=None), new)
        return bool(is_ours and is_cost(new) and kinds.of(new).is_of_operations and not other_work)

    if terms.remeasure is None:
        return {}
    fit = [(old, new) for old, new in pairs if is_fit(old, new)]
    same = {new.id: _SAME_EXECUTABLE for old, new in fit if old.build_id == new.build_id}
    others = [(old, new) for old, new in fit if old.build_id != new.build_id]
    return {**(same if terms.trusts_executable else {}), **(terms.remeasure(others, least) if others else {})}


def _no_baseline(result: Result, lineage: Lineage) -> Finding:
    if lineage.named:
        why = f"Run {lineage.named.run_id} has no ok result for the same measurement."
    else:
        label = f'the label "{lineage.label}"' if lineage.label else "no label"
        why = f"No earlier complete run with {label} has an ok result for the same measurement."
    text = f"{result_name(result)}: there is no baseline. {why}"
    return Finding(verdict="inconclusive", text=text, result=result, basis=why)


@dataclass(frozen=True)
class _Case:
    """One result and its baseline."""

    claim: Claim
    history: History
    old: Result
    new: Result
    past: Past
    confidence: float

    def finding(self, measured: Change | str | None) -> Finding:
        unlike = self.history.unlike(self.old, self.new)
        obstacle = unlike or verdicts.disturbance(self.old, self.new)
        stored = None if unlike else self._stored(wary=False)
        if isinstance(measured, Change):
            if not (stored and self._contradicts(stored, measured)):
                return self._judged(measured, self._verdict(measured))
            if not obstacle:
                return self._contradiction(stored, measured)
            # A disturbed figure cannot fail the claim, but one that is this far off must not pass it.
            gap = wording.ratio_text(stored.interval)
            measured = f"The stored figures differ by {gap}, which the builds do not explain."
        if stored and not obstacle:
            return self._judged(stored, self._verdict(stored), measured or "")
        why = obstacle or "One of the two is zero, so they have no ratio. Claim a limit instead."
        text = f"{result_name(self.new)} cannot be compared with run {self.old.run_id}. {why}"
        return Finding(
            verdict="inconclusive",
            text=f"{text} {measured or ''}".strip(),
            result=self.new,
            against=self.old,
            basis=why,
        )

    def _stored(self, *, wary: bool) -> Change | None:
        return change.from_figures(self.old, self.new, self.past.spread, self.confidence, wary=wary)

    def _verdict(self, moved: Change) -> Verdict:
        opened = (verdicts.opened(each, self.new, self.old) for each in (moved.interval, moved.strict))
        return _decide(self.claim, *opened)

    def _contradicts(self, stored: Change, measured: Change) -> bool:
        """The stored figures fail the claim, and the two builds, timed side by side now, do not show it."""
        is_only_stored = self._verdict(stored) == "fails" and self._verdict(measured) != "fails"
        return is_only_stored and not stored.agrees_with(measured)

    def _contradiction(self, stored: Change, measured: Change) -> Finding:
        """It fails if the gap is also past what a machine does by itself from one day to another."""
        wary = self._stored(wary=True)
        verdict: Verdict = "fails" if wary and self._contradicts(wary, measured) else "inconclusive"
        if measured is _SAME_EXECUTABLE:
            now = "Yet both runs used the same executable"
        else:
            now = f"Measuring both builds again contradicts that: {wording.ratio_text(measured.interval)}"
        note = (
            f"{now}, so something outside the build has changed, such as a file that it loads,"
            " or the machine."
        )
        found = self._judged(stored, verdict, note, advise=False)
        return replace(found, basis=f"{found.basis} {note}")

    def _judged(self, moved: Change, verdict: Verdict, note: str = "", *, advise: bool = True) -> Finding:
        old, new, claim = self.old, self.new, self.claim
        subject, ratio = result_name(new), wording.ratio_text(moved.interval)
        changed = self.history.what_changed(old, new, self.past.recent)
        if verdict == "fails":
            size = wording.change_text(new, moved.interval.value)
            bounds = "".join(ratio.partition(" ")[1:])
            said = [f"{subject} is {size} than in run {old.run_id}{bounds}, {moved.basis}."]
            if not self.history.unlike(old, new):
                said.append(f"It was {metrics.estimate(old)}, and is now {metrics.estimate(new)}.")
        else:
            said = [f"{subject} is {ratio} against run {old.run_id}, {moved.basis}."]
        said.append(wording.demand(claim))
        needed = None
        if verdict == "fails" and verdicts.decide(claim, moved.interval) != "fails":
            said.append(
                "The result has surely moved, by at least half of what the claim allows, and may"
                " be past the limit."
            )
        elif verdict == "inconclusive" and advise:
            needed, advice = self._advice(moved)
            said.append(advice)
        said += [moved.gains if verdict == "fails" else "", note]
        if verdict != "holds":
            said.append(f"What changed: {'; '.join(changed) or 'nothing that was recorded'}.")
        return Finding(
            verdict=verdict,
            text=" ".join(filter(None, [*said, *wording.caveats(new, old)])),
            result=new,
            against=old,
            method=moved.method,
            interval=moved.interval,
            samples_needed=needed,
            basis=f"{moved.basis.capitalize()}.",
            resolution=moved.resolution,
            changed=changed,
        )

    def _advice(self, moved: Change) -> tuple[int | None, str]:
        if self.old.is_lower_bound or self.new.is_lower_bound:
            return None, verdicts.FASTER_GENERATOR
        least = wording.share_text(moved.resolution)
        said = f"The noise is too high to tell: the smallest change that the gate could have seen is {least}."
        if moved.method != "history":
            claim, interval = self.claim, moved.interval
            if side := _past_half(claim, interval.value):  # It fails as soon as it has surely moved.
                unmoved = {side: 1}
                claim = claims.make(name=claim.name, of=claim.of, against="baseline", **unmoved)
                interval = moved.strict
            needed, advice = verdicts.advice(claim, interval, moved.count, "launches")
            return needed, f"{said} {advice}"
        if moved.count < 5 or verdicts.decide(self.claim, moved.interval) == "fails":
            return None, f"{said} About {max(5 - moved.count, moved.count)} more runs would narrow that."
        margin = units.format_percent(math.log(moved.interval.ends[1] / moved.interval.value))
        return None, (
            f"{said} Runs differ too much to settle a margin under about {margin}. Allow a wider margin, or"
            " measure both sides in alternation."
        )


def _decide(claim: Claim, interval: Interval, strict: Interval) -> Verdict:
    """A claim that is not shown to hold fails by compare's rule: surely moved, and by half the margin."""
    if verdicts.decide(claim, interval) == "holds":
        return "holds"
    if strict.low is None or strict.high is None:
        return "inconclusive"
    has_moved = _past_half(claim, strict.value) and not strict.may_be(1)
    return "fails" if has_moved or verdicts.decide(claim, strict) == "fails" else "inconclusive"


def _past_half(claim: Claim, ratio: float) -> str | None:
    """The limit to which the ratio is nearer than to 1, or which it has passed."""
    if claim.high >= 1 and ratio >= (1 + claim.high) / 2:
        return "at_most"
    return "at_least" if claim.low <= 1 and ratio <= (1 + claim.low) / 2 else None
