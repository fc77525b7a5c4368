"""Judges a paper's claims by one run's results, and finds ours to set beside each of its figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pqlab.analysis import claims, selectors
from pqlab.analysis.history import History
from pqlab.analysis.verdicts import Finding, Judgement
from pqlab.config import algorithms
from pqlab.config.claims import Claim, Selector
from pqlab.config.study import JOB, PaperClaim, PublishedFigure, Study
from pqlab.config.validation import validated
from pqlab.model.records import Result, RunRecords
from pqlab.model.verdicts import Verdict, VerdictRow
from pqlab.store.database import Database

StudyVerdict = Literal[
    "not reproduced", "undecided", "needs hardware or code", "reproduced", "no usable figure"
]

PLATFORM = "paper"
_NEEDS: StudyVerdict = "needs hardware or code"
# A claim has the first of these that any of its tests has.
VERDICTS: tuple[StudyVerdict, ...] = ("not reproduced", "undecided", _NEEDS, "reproduced", "no usable figure")
_OF_THE_GATE: dict[Verdict, StudyVerdict] = {
    "holds": "reproduced",
    "fails": "not reproduced",
    "inconclusive": "undecided",
}


@dataclass(frozen=True)
class Ruling:
    claim: PaperClaim
    verdict: StudyVerdict
    text: str
    results: Sequence[Result] = ()  # those whose numbers it quotes

    @property
    def row(self) -> VerdictRow:
        """As a gate would say it."""
        as_gate = {ours: theirs for theirs, ours in _OF_THE_GATE.items()}
        return VerdictRow(self.claim.name, as_gate.get(self.verdict, "skipped"), self.text)


@dataclass(frozen=True)
class Beside:
    figure: PublishedFigure
    published: Result
    ours: Sequence[Finding]  # each has its interval, which is of the ratio if the figure is one
    is_alike: bool  # false if the run lacked what the paper measured it on


@dataclass(frozen=True)
class Review:
    name: str
    study: Study
    rulings: Sequence[Ruling]
    figures: Sequence[Beside]


def published(name: str, study: Study) -> Iterator[Result]:
    """A paper gives no samples and no interval, and nothing of it was checked."""
    for key, figure in study.figure.items():
        subject, operation = str(figure.of["subject"]).strip("*"), figure.of.get("operation")
        yield Result(
            kind="micro" if algorithms.kind(subject) else "tunnel",
            origin="published",
            platform=PLATFORM,
            subject=subject,
            operation=operation if isinstance(operation, str) else "all",
            metric="ratio" if figure.against else figure.detail or str(figure.of["metric"]),
            unit=figure.value.unit or "ratio",
            params={"study": name, "figure": key},
            value=figure.value.value,
            details={"name": figure.name, "citation": study.citation, "where": figure.where},
        )


def reviews(records: RunRecords) -> list[Review]:
    """Of each study that the run has, by the file that the run kept."""
    found = []
    for part in records.provenance:
        if part.scope == "job" and part.name.startswith(JOB):
            study = validated(Study, part.facts, f'run {records.run.run_id}, "{part.name}"')
            found.append(_review(part.name.removeprefix(JOB), study, records))
    return found


def _review(name: str, study: Study, records: RunRecords) -> Review:
    stored = selectors.select({"origin": "published"}, records.results)
    theirs = {result.params.get("figure"): result for result in stored if result.params.get("study") == name}
    ours = replace(records, results=tuple(r for r in records.results if r.origin != "published"))
    with Database(Path(":memory:"), create=True) as empty:  # No other run bears on a study.
        judge = _Judge(study, ours, History(empty))
        rulings = list(map(judge.claim, study.claim))
        lacked = {key for each in rulings if each.verdict == _NEEDS for key in each.claim.figures}
        figures = [
            Beside(figure, result, judge.beside(figure), key not in lacked)
            for key, result in theirs.items()
            if (figure := study.figure.get(str(key)))
        ]
    return Review(name, study, rulings, figures)


@dataclass(frozen=True)
class _Judge:
    study: Study
    ours: RunRecords
    history: History

    def claim(self, claim: PaperClaim) -> Ruling:
        if claim.unusable:
            return Ruling(claim, "no usable figure", claim.unusable)
        figures = [self.study.figure[key] for key in claim.figures]
        tests = [(figure.claim(claim.near or 0), self._pool(figure)) for figure in figures]
        tests += [(test, self.ours) for test in claim.test]
        parts = [self._test(claim, *test) for test in tests] or [_lacking(claim)]
        parts.sort(key=lambda part: VERDICTS.index(part.verdict))
        mixed = parts[0].verdict != parts[-1].verdict
        lines = (f"[{part.verdict}] {part.text}" if mixed else part.text for part in parts)
        quoted = [result for part in parts for result in part.results]
        return Ruling(claim, parts[0].verdict, "\n".join(dict.fromkeys(lines)), quoted)

    def beside(self, figure: PublishedFigure) -> list[Finding]:
        findings = claims.judge(figure.claim(near=0), self._pool(figure), self.history).findings
        return [finding for finding in findings if finding.interval]

    def _test(self, claim: PaperClaim, test: Claim, pool: RunRecords) -> Ruling:
        test = test.model_copy(update={"of": {**test.of, **(claim.given or {})}})
        sides = [selectors.changed(test.of, test.against)] if isinstance(test.against, dict) else []
        subjects = test.of.get(
            "subject"
        )  # The gate passes over one that was skipped. A paper's claim is of all.
        sides += (
            [test.of | {"subject": each} for each in subjects] if isinstance(subjects, list) else [test.of]
        )
        for side in reversed(sides):
            if unmeasured := _unmeasured(claim, side, pool.results):
                return unmeasured
        claims.check(test, pool, self.history)
        judgement = claims.judge(test, pool, self.history)
        # The gate fails what it cannot judge. Here that says nothing against the paper.
        findings = [f if f.interval else replace(f, verdict="inconclusive") for f in judgement.findings]
        judgement = Judgement(test, findings)
        quoted = [result for f in findings if f.interval for result in (f.result, f.against) if result]
        return Ruling(claim, _OF_THE_GATE[judgement.verdict], judgement.text, quoted)

    def _pool(self, figure: PublishedFigure) -> RunRecords:
        if not (detail := figure.detail):
            return self.ours
        exact = (
            replace(r, value=value, ci_low=value, ci_high=value, unit=figure.value.unit or "ratio")
            if isinstance(value := r.details.get(detail), int | float)
            else r
            for r in self.ours.results
            if r.status != "ok" or detail in r.details
        )
        return replace(self.ours, results=tuple(exact))


def _unmeasured(claim: PaperClaim, selector: Selector, results: Sequence[Result]) -> Ruling | None:
    """Why the run has no result to judge by, if it has none."""
    if any(result.status == "ok" for result in selectors.select(selector, results)):
        return None
    # What stopped early is stored under its main metric alone.
    same: Selector = {
        key: selector[key] for key in ("subject", "library", "variant", "testbed") if key in selector
    }
    stopped = [result for result in selectors.select(same, results) if result.status != "ok"]
    if broken := next((result for result in stopped if result.status != "skipped"), None):
        return Ruling(claim, "undecided", f"{broken.subject} is {broken.status}: {broken.reason}")
    if claim.needs:
        return _lacking(claim)
    if stopped and not selectors.select({**same, "status": "ok"}, results):
        return Ruling(claim, _NEEDS, f"{stopped[0].subject} was skipped: {stopped[0].reason}")
    return Ruling(claim, "undecided", f"This run did not measure it. {selectors.why_none(selector, results)}")


def _lacking(claim: PaperClaim) -> Ruling:
    return Ruling(claim, _NEEDS, f"It needs {claim.needs}.")
