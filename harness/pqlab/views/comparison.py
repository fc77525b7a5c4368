"""The table of `pqlab compare`, for the terminal and for CI."""

from collections.abc import Sequence

from pqlab.model import comparable, units
from pqlab.model.records import Result
from pqlab.model.verdicts import VerdictRow
from pqlab.views import terminal


def rows(results: Sequence[Result], uncovered: Sequence[str]) -> list[VerdictRow]:
    """A row for each comparison, and for each algorithm that failed on a side, or that the new one lacks."""
    table = [VerdictRow(name, "failed", "the new build does not have it") for name in uncovered]
    for result in results:
        if result.is_broken:
            table.append(
                VerdictRow(
                    f"{comparable.title(result)} in {result.build}", result.status, result.reason or ""
                )
            )
        elif "verdict" in result.details:
            is_lost = result.details.get("is_lost", False)
            table.append(VerdictRow(_name(result), result.details["verdict"], _text(result), is_lost))
    return list({(row.name, row.verdict): row for row in table}.values())


def print_rows(title: str, table: Sequence[VerdictRow]) -> None:
    terminal.print_table(
        title, ["Operation", "Verdict", "New ÷ base"], ([r.name, r.verdict, r.text] for r in table)
    )


def _name(result: Result) -> str:
    if result.status == "skipped":
        return result.subject
    size = f" {result.params['message_bytes']} B" if result.operation in ("encrypt", "decrypt") else ""
    return f"{comparable.title(result)} {result.operation}{size}"


def _text(result: Result) -> str:
    if result.value is None or result.ci_low is None or result.ci_high is None:
        return (result.reason or "").removeprefix(f"{result.details['verdict']}: ")
    change = ""
    if costs := result.details.get("costs"):
        change = " " + " to ".join(units.format_value(costs[side], costs["unit"]) for side in ("base", "new"))
    marks = [result.counter, result.origin if result.origin != "measured" else None]
    marks.append("partial evidence" if result.evidence != "full" else None)
    marks.append("disturbed" if result.details.get("costs_are_disturbed") else None)
    samples = "inputs" if result.counter == "qemu" else "launches"
    text = (
        f"{result.value:.4f} [{result.ci_low:.4f}, {result.ci_high:.4f}],"
        f"{change} ({', '.join(filter(None, marks))}), {result.n} {samples}"
    )
    return text + ("; raise --time-limit" if result.details["verdict"] == "inconclusive" else "")
