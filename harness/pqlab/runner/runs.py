"""Looks after stored runs. Each action returns what it did, in words."""

from pqlab.model.errors import InputError
from pqlab.model.records import Run
from pqlab.model.words import counted, printable
from pqlab.store import failures, queries
from pqlab.store.database import Database


def accept(db: Database, name: str) -> str:
    with db.transaction():
        run = queries.find_run(db, name)
        if run.state != "complete":
            raise InputError(f"{db.path}: run {run.run_id} has not finished, so it cannot be a baseline.")
        if not queries.tally(db, run).ok:
            raise InputError(f"{db.path}: run {run.run_id} has no ok result, so it cannot be a baseline.")
        db.set_accepted(run.run_id)
        later = [
            other.run_id
            for other in queries.runs(db)
            if other.accepted_at and other.label == run.label and other.run_id > run.run_id
        ]
        for run_id in later:
            db.set_accepted(run_id, False)
    withdrawn = "".join(f"\nRun {run_id} is no longer accepted." for run_id in later)
    return f"Run {run.run_id} is accepted as the baseline of {_runs_like(run)}.{withdrawn}"


def withdraw_acceptance(db: Database, name: str) -> str:
    run = queries.find_run(db, name, retracted_too=True)
    db.set_accepted(run.run_id, False)
    return f"Run {run.run_id} {'is no longer' if run.accepted_at else 'was not'} accepted."


def retract(db: Database, name: str) -> str:
    with db.transaction():
        run, before = queries.find_run(db, name, retracted_too=True), failures.standing(db.connection)
        if not run.retracted_at:
            db.set_retracted(run.run_id)
        undo = f"`pqlab runs retract {run.run_id} --undo` brings it back."
        return f"Run {run.run_id} is retracted. {undo}{_consequences(db, before)}"


def restore(db: Database, name: str) -> str:
    with db.transaction():
        run, before = queries.find_run(db, name, retracted_too=True), failures.standing(db.connection)
        if not run.retracted_at:
            return f"Run {run.run_id} was not retracted."
        db.set_retracted(run.run_id, False)
        return f"Run {run.run_id} counts again.{_consequences(db, before)}"


def relabel(db: Database, name: str, label: str | None) -> str:
    """An acceptance was given for the old label, so it ends."""
    with db.transaction():
        run = queries.find_run(db, name, retracted_too=True)
        db.set_label(run.run_id, label)
        said = f'Run {run.run_id} is labelled "{label}".' if label else f"Run {run.run_id} has no label."
        if run.accepted_at and label != run.label:
            db.set_accepted(run.run_id, False)
            said += f" It is no longer accepted as the baseline of {_runs_like(run)}."
    return said


def annotate(db: Database, name: str, note: str | None) -> str:
    run = queries.find_run(db, name, retracted_too=True)
    db.set_note(run.run_id, note)
    earlier = f' Its note was "{printable(run.note)}".' if run.note else ""
    return f"Run {run.run_id} has {'the new' if note else 'no'} note.{earlier}"


def deletion_question(db: Database, run: Run) -> str:
    label = f' "{printable(run.label)}"' if run.label else ""
    results = counted(queries.tally(db, run).results, "result")
    return (
        f"Run {run.run_id}{label} of {run.started_at} has {results}."
        f" `pqlab runs retract {run.run_id}` would set it aside without deleting it.\nDelete it for good?"
    )


def delete(db: Database, run: Run) -> str:
    with db.transaction():
        before = failures.standing(db.connection)
        db.delete_run(run.run_id)
        return f"Run {run.run_id} is deleted.{_consequences(db, before)}"


def _runs_like(run: Run) -> str:
    return f'runs labelled "{printable(run.label)}"' if run.label else "runs with no label"


def _consequences(db: Database, before: set[failures.Failure]) -> str:
    """A line for each failed check that no longer bears on other runs' results, or does so again."""
    after = failures.standing(db.connection)
    changes = {"No longer counts": before - after, "Counts now": after - before}
    lines = (
        f"\n{change}: {failure.subject} {printable(failure.reason)}"
        for change, some in changes.items()
        for failure in sorted(some)
    )
    return "".join(lines)
