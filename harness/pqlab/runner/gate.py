"""Judges claims against a stored run, and keeps the verdicts with it."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace

from pqlab.analysis import baselines, claims, regression
from pqlab.analysis.history import History
from pqlab.analysis.verdicts import Finding, Judgement
from pqlab.config.claims import Claim
from pqlab.config.lab import Lab
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.records import Run
from pqlab.model.verdicts import Verdict, worst
from pqlab.runner.remeasure import remeasure
from pqlab.runner.session import Session
from pqlab.store import queries, series
from pqlab.store.database import Database


def judge(
    db: Database,
    run: Run,
    stated: Sequence[Claim],
    *,
    baseline: str | None = None,
    lab: Lab | None,
    so_far: bool = False,
) -> list[Judgement]:
    """With a `lab`, a regression claim times its baseline's build again there, and the run gains the ratios.

    `so_far` is for a gate within the run, which later tests will add to.
    """
    history = History(db)
    records = history.records(run.run_id)
    # Bad input is refused before anything is measured.
    baselines.lineage(history, run, baseline)
    for claim in stated:
        try:
            claims.check(claim, records, history)
        except InputError as error:
            raise InputError(f'the claim "{claim.name}": {error}') from None
    again = functools.partial(remeasure, Session(db, run.run_id), lab) if lab else None
    terms = regression.GateTerms(baseline, again, so_far)
    failures = series.count_failed_checks(db, run.run_id)
    judgements = [claims.judge(claim, records, history, terms) for claim in stated]
    # If a build gave wrong answers when it was measured again, its results are now invalid.
    if series.count_failed_checks(db, run.run_id) > failures:
        history = History(db)
        judgements = [claims.judge(claim, history.records(run.run_id), history, terms) for claim in stated]
    return judgements if so_far or run.state == "complete" else [_of_a_part(each, run) for each in judgements]


def _of_a_part(judgement: Judgement, run: Run) -> Judgement:
    """With no baseline, nothing says what an unfinished run would have measured next."""
    if judgement.claim.against == "baseline":
        return judgement
    text = f"Run {run.run_id} did not finish, so it may lack results that the claim is about."
    lacking = Finding(verdict="inconclusive", text=text, is_missing=True)
    return replace(judgement, findings=[*judgement.findings, lacking])


def keep(db: Database, run: Run, judgements: Sequence[Judgement]) -> None:
    """A claim's new verdict takes the place of its last. An accepted run keeps what it was accepted with."""
    if run.accepted_at:
        judgements = [each for each in judgements if each.claim.against != "baseline"]
    with contextlib.suppress(PqlabError), db.transaction():  # A database may be ours only to read.
        is_of_claims = run.verdict == verdict_of_claims(db, run)  # It may be of a failed test instead.
        Session(db, run.run_id).record(each.record for each in judgements)
        if verdict := verdict_of_claims(db, run):
            (db.set_verdict if is_of_claims else db.add_verdict)(run.run_id, verdict)


def verdict_of_claims(db: Database, run: Run) -> Verdict | None:
    found = [part.facts["verdict"] for part in queries.provenance(db, run) if part.scope == "claim"]
    return worst(found) if found else None
