"""A run as tables in the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from pqlab.model import comparable, units
from pqlab.model.records import Check, Result, RunRecords
from pqlab.views import counts, frame_rows, micro_rows, rekeying_rows, study_rows, tunnel_rows

_PIPED_WIDTH = 250  # A log file should not be wrapped as a narrow terminal is.
_CUT_SHORT = ("time limit", "interruption")
_MULTIPLES = ("ratio", "relative_cost")


def console() -> Console:
    """Prints users' text as it is, never as markup."""
    width = None if Console().is_terminal else _PIPED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_table(title: str | None, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*row)
    if table.rows:
        print(f"\n{title}" if title else "")
        console().print(table)


def print_run(records: RunRecords, *, everything: bool = False) -> None:
    run = records.run
    label = f' "{run.label}"' if run.label else ""
    state = "" if run.state == "complete" else ", not finished" if run.state == "running" else ", interrupted"
    print(f"Run {run.run_id}{label}, {run.started_at}{state}")
    studies, records = list(study_rows.tables(records)), study_rows.without_published(records)
    every = [r for r in records.results if r.kind == "micro" and not counts.is_profile(r)]
    micro = every if everything else micro_rows.headlines(every)
    for table in micro_rows.tables(micro, () if everything else every, figure):
        print_table(*table)
    print_table(*counts.by_part(records.results))
    if everything:
        print_table(*counts.by_function(records.results))
    tunnels = [r for r in records.results if r.kind == "tunnel" and not rekeying_rows.is_simulated(r)]
    is_of_frames = frame_rows.in_rows(tunnels)
    for table in tunnel_rows.tables([r for r in tunnels if not is_of_frames(r)], figure):
        print_table(*table)
    for table in frame_rows.as_text(list(filter(is_of_frames, tunnels)), figure):
        print_table(*table)
    simulated = list(filter(rekeying_rows.is_simulated, records.results))
    for table in rekeying_rows.sweep_tables(simulated, figure):
        print_table(*table)
    for table in studies:
        print_table(*table)
    _print_problems([result for result in [*micro, *tunnels, *simulated] if result.status != "ok"])
    _print_checks(records.checks, everything=everything)


def figure(result: Result) -> str:
    """`24.4 kcycles ±0.3% (tsc)`, with whatever else must be said wherever the number shows."""
    if result.status != "ok" or result.value is None:
        return result.status
    marks = [result.counter, result.origin if result.origin != "measured" else None]
    marks.append({"full": None, "partial": "partial evidence", "none": "no evidence"}[result.evidence])
    marks.append("lower bound" if result.details.get("lower_bound") else None)
    marks.append("disturbed" if result.is_disturbed else None)
    marks.append(stopped if (stopped := result.details.get("stopped")) in _CUT_SHORT else None)
    unit = "×" if result.metric in _MULTIPLES else result.unit
    estimate = units.format_estimate(result.value, result.ci_low, result.ci_high, unit)
    return f"{estimate} ({', '.join(filter(None, marks))})" if any(marks) else estimate


def _print_problems(results: Sequence[Result]) -> None:
    subjects: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for result in results:
        where = " on ".join(filter(None, [result.build, result.place]))
        subjects[result.status, where, result.reason or ""][comparable.title(result)] = None
    if subjects:
        print()
    for (status, where, reason), names in subjects.items():
        print(f"{status.capitalize()}: {', '.join(names)}, {where}: {reason}")


def _print_checks(checks: Sequence[Check], *, everything: bool) -> None:
    # Several results rest on one check, and each has its copy.
    distinct = {(c.platform, c.build_id, c.subject, c.name, c.verdict, c.detail): c for c in checks}.values()
    rows = (
        [
            *(c.name, c.subject or "", ":".join(filter(None, [c.library, c.variant])), c.verdict),
            *(f"{c.passed}/{c.total}", c.detail),
        ]
        for c in distinct
        if everything or c.verdict == "fail"
    )
    print_table(None, ["Check", "Subject", "Build", "Verdict", "Cases", "Detail"], rows)
    if counts := Counter(check.verdict for check in distinct):
        print(f"\nChecks: {counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped.")
