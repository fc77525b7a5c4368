"""Stored runs as a table, each with its verdict."""

import shlex
from collections.abc import Sequence

from pqlab.model.records import Run
from pqlab.model.verdicts import Verdict, worst
from pqlab.model.words import counted, joined, printable
from pqlab.store import queries
from pqlab.store.database import Database
from pqlab.views import terminal

_HEADERS = ("Run", "Started", "Label", "Verdict", "Results", "Command")
_OF_A_COMPARISON: dict[str, Verdict] = {"slower": "fails", "inconclusive": "inconclusive"}


def row(db: Database, run: Run) -> list[str]:
    """A cell for each column, and then the note."""
    tally = queries.tally(db, run)
    cells = (
        *(str(run.run_id), run.started_at, run.label, _verdict(run, tally), _counts(tally)),
        *(shlex.join(run.command), run.note),
    )
    return [printable(cell or "") for cell in cells]


def print_rows(rows: Sequence[Sequence[str]]) -> None:
    """In a terminal, a command is cut short so that each run has one line. The notes follow."""
    table, console = [list(cells) for *cells, _ in rows], terminal.console()
    if console.is_terminal:
        *widths, _ = (max(map(len, column)) + terminal.GAP for column in zip(_HEADERS, *table, strict=True))
        room = max(console.width - sum(widths), len(_HEADERS[-1]))
        for cells in table:
            command = cells[-1].removeprefix("pqlab ")
            cells[-1] = command if len(command) <= room else command[: room - 1] + "…"
    terminal.print_table(None, _HEADERS, table)
    if notes := [f"Run {run_id}: {note}" for run_id, *_, note in rows if note]:
        print("", *notes, sep="\n")


def _verdict(run: Run, tally: queries.RunTally) -> str:
    if run.retracted_at:
        return "retracted"
    if run.state != "complete":
        return run.state
    if run.verdict == "fails" or tally.failed or tally.invalid or tally.failed_checks or tally.failed_tests:
        verdict = "fails"
    elif run.verdict:
        verdict = run.verdict
    elif tally.compared:
        verdict = worst(_OF_A_COMPARISON.get(word, "holds") for word in tally.compared)
    else:
        verdict = "ok" if tally.ok or tally.passed_checks else "nothing measured"
    return f"{verdict}, accepted" if run.accepted_at else verdict


def _counts(tally: queries.RunTally) -> str:
    results = {"ok": tally.ok, "invalid": tally.invalid, "failed": tally.failed, "skipped": tally.skipped}
    parts = [f"{count:,} {status}" for status, count in results.items() if count]
    if tally.passed_checks and not tally.results:
        parts.append(f"{counted(tally.passed_checks, 'check')} passed")
    failures = {"check": tally.failed_checks, "test": tally.failed_tests}
    return joined(*parts, *(f"{counted(count, noun)} failed" for noun, count in failures.items() if count))
