"""How a run of suites ends: its verdict, and the reasons for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.analysis import baselines, missing, regression, selectors
from pqlab.analysis.history import History
from pqlab.analysis.verdicts import Judgement
from pqlab.model.errors import ExitStatus
from pqlab.model.records import Run, RunRecords
from pqlab.model.verdicts import Verdict, exit_status, worst
from pqlab.runner import gate
from pqlab.store import queries, steps
from pqlab.store.database import Database

_MOST_REASONS = 5  # of one claim


@dataclass(frozen=True)
class Ending:
    verdict: Verdict | None  # None if the suites judged nothing, and nothing failed
    status: ExitStatus
    reasons: Sequence[str]


def conclude(db: Database, run_id: int, status: ExitStatus, *, is_nightly: bool) -> Ending:
    """Stores the verdict. `status` is the exit status of the tests."""
    history = History(db)
    records = history.records(run_id)
    late = list(_never_measured(records, history))
    gate.keep(db, records.run, late)
    if not status and records.has_failed:
        status = ExitStatus.FAILED
    status = ExitStatus.worst([status, exit_status([each.row for each in late])])
    found = gate.verdict_of_claims(db, records.run) or ("holds" if is_nightly else None)
    if status:
        found = worst([found or "holds", "inconclusive" if status == ExitStatus.INCONCLUSIVE else "fails"])
    db.set_verdict(run_id, found)
    return Ending(found, status, list(dict.fromkeys(_reasons(db, queries.find_run(db, str(run_id))))))


def status_of(db: Database, run: Run) -> ExitStatus:
    """The exit status that a complete run ended with, so that starting its job again does not change it."""
    if run.accepted_at:
        return ExitStatus.OK
    statuses = [step.exit_status for step in steps.of_run(db, run.run_id)]
    if run.verdict == "fails":
        statuses.append(ExitStatus.FAILED)
    return ExitStatus.worst(statuses)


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
        is_said = any(finding["text"] in step.message for finding in failed)
        if step.state in ("failed", "bad input") and not is_said:
            yield f'"{step.name}" failed on {step.place}: {step.message.partition(chr(10))[0]}'
    for claim in claims:
        own = [finding["text"] for finding in claim["findings"] if finding["verdict"] == claim["verdict"]]
        if claim["verdict"] == "fails":
            yield from own[:_MOST_REASONS]
            if len(own) > _MOST_REASONS:
                yield f'The claim "{claim["name"]}" fails for {len(own) - _MOST_REASONS} more results.'
        elif claim["verdict"] == "inconclusive":
            yield (
                f'"{claim["name"]}" is inconclusive for {len(own)} of {len(claim["findings"])}'
                f" results: {own[0]}"
            )
    if not claims and run.verdict == "holds":
        yield "Every test passed. No result had a baseline, so later runs will be compared with this run."
    if any(claim["verdict"] == "fails" and claim.get("baseline", "") is None for claim in claims):
        yield regression.how_to_accept(db, run)
