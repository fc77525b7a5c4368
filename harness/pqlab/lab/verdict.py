"""How a run of suites ends: its verdict, and the reasons for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.gate import baselines, missing, regression, selectors, verdicts
from pqlab.gate.history import History
from pqlab.gate.verdicts import Judgement, Verdict
from pqlab.lab import gate
from pqlab.lab.session import has_failed
from pqlab.records import Run, RunRecords
from pqlab.store import queries, steps
from pqlab.store.database import Database

_INCONCLUSIVE = "Inconclusive: "  # Robot puts it before the message of a test that failed only for that.
_MOST_REASONS = 5  # of one claim


@dataclass(frozen=True)
class Ending:
    verdict: Verdict | None  # None if the suites judged nothing, and nothing failed
    status: int
    reasons: Sequence[str]


def conclude(db: Database, run_id: int, status: int, *, is_nightly: bool) -> Ending:
    """Stores the verdict. `status` is the exit status of the tests."""
    history = History(db)
    records = history.records(run_id)
    late = list(_never_measured(records, history))
    gate.keep(db, records.run, late)
    status = status or int(has_failed(records))
    if status in (0, 3) and late:
        status = 1 if verdicts.worst(each.verdict for each in late) == "fails" else 3
    found = gate.verdict_of_claims(db, records.run) or ("holds" if is_nightly else None)
    if status:
        found = verdicts.worst([found or "holds", "inconclusive" if status == 3 else "fails"])
    db.set_verdict(run_id, found)
    return Ending(found, status, list(dict.fromkeys(_reasons(db, queries.find_run(db, str(run_id))))))


def status_of(db: Database, run: Run) -> int:
    """The exit status that a complete run ended with, so that starting its job again does not change it."""
    messages = [step.message for step in steps.of_run(db, run.run_id) if step.state == "failed"]
    if run.accepted_at:
        return 0
    if run.verdict == "fails" or not all(message.startswith(_INCONCLUSIVE) for message in messages):
        return 1
    return 3 if messages else 0


def _never_measured(records: RunRecords, history: History) -> Iterator[Judgement]:
    """A gate within the run passes over what a later step may measure. This is what none did."""
    for part in records.provenance:
        claim = regression.stated_in(part.facts) if part.scope == "claim" else None
        if claim is None or claim.of.keys() & set(selectors.RUN_COLUMNS):
            continue
        lineage = baselines.lineage(history, records.run, part.facts["baseline"])
        own = [r for r in selectors.select(claim.of, records.results) if r.status == "ok"]
        used = filter(None, (lineage.past(result).baseline for result in own))
        said = {finding["text"] for finding in part.facts["findings"]}
        lacking = missing.findings(claim.of, records, lineage, used, so_far=False)
        if new := [finding for finding in lacking if finding.text not in said]:
            name = f"{claim.name}: no result is missing"
            yield Judgement(
                claim.model_copy(update={"name": name}), new, terms={"baseline": part.facts["baseline"]}
            )


def _reasons(db: Database, run: Run) -> Iterator[str]:
    claims = [part.facts for part in queries.provenance(db, run) if part.scope == "claim"]
    failed = [finding for claim in claims for finding in claim["findings"] if finding["verdict"] == "fails"]
    for step in steps.of_run(db, run.run_id):
        is_said = step.message.startswith(_INCONCLUSIVE) or any(f["text"] in step.message for f in failed)
        if step.state == "failed" and not is_said:
            yield f'"{step.name}" failed on {step.place}: {step.message.partition(chr(10))[0]}'
    for claim in claims:
        own = [finding["text"] for finding in claim["findings"] if finding["verdict"] == claim["verdict"]]
        if claim["verdict"] == "fails":
            yield from own[:_MOST_REASONS]
            if len(own) > _MOST_REASONS:
                yield f'The claim "{claim["name"]}" fails for {len(own) - _MOST_REASONS} more results.'
        elif claim["verdict"] == "inconclusive":
            yield f'"{claim["name"]}" is open for {len(own)} of {len(claim["findings"])} results: {own[0]}'
    if not claims and run.verdict == "holds":
        yield "Every test passed. No result had a baseline, so later runs are set against this one."
    if any(claim["verdict"] == "fails" and claim.get("baseline", "") is None for claim in claims):
        yield regression.how_to_accept(db, run)
