"""Stored runs as a table, each with its verdict."""

import shlex

from pqlab.imports.base import printable
from pqlab.records import Run
from pqlab.report.page import counted
from pqlab.store import queries
from pqlab.store.database import Database

HEADERS = ("Run", "Started", "Label", "Verdict", "Results", "Command", "Note")


def row(db: Database, run: Run) -> list[str]:
    tally = queries.tally(db, run)
    cells = (
        *(str(run.run_id), run.started_at, run.label, _verdict(run, tally), _counts(tally)),
        *(shlex.join(run.command), run.note),
    )
    return [printable(cell or "") for cell in cells]


def _verdict(run: Run, tally: queries.Tally) -> str:
    if run.retracted_at:
        return "retracted"
    if run.state != "complete":
        return run.state
    if run.verdict == "fails" or tally.failed or tally.invalid or tally.failed_checks or tally.failed_tests:
        verdict = "fails"
    else:
        verdict = run.verdict or ("ok" if tally.ok or tally.passed_checks else "nothing measured")
    return f"{verdict}, accepted" if run.accepted_at else verdict


def _counts(tally: queries.Tally) -> str:
    results = {"ok": tally.ok, "invalid": tally.invalid, "failed": tally.failed, "skipped": tally.skipped}
    parts = [f"{count:,} {status}" for status, count in results.items() if count]
    if tally.passed_checks and not tally.results:
        parts.append(f"{counted(tally.passed_checks, 'check')} passed")
    if tally.failed_checks:
        parts.append(f"{counted(tally.failed_checks, 'check')} failed")
    if tally.failed_tests:
        parts.append(f"{counted(tally.failed_tests, 'test')} failed")
    return ", ".join(parts)
