"""The verdicts of `pqlab compare`, for its exit status, its keyword and a CI system."""

from collections.abc import Sequence

from pqlab.analysis import wording
from pqlab.model import comparable, units
from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.verdicts import VerdictRow
from pqlab.model.words import joined
from pqlab.views.entries import in_brackets


def rows(results: Sequence[Result], uncovered: Sequence[str]) -> list[VerdictRow]:
    """A row for each comparison, and for each algorithm that failed on a side, or that the new one lacks."""
    table = [VerdictRow(name, "failed", "the new build does not have it") for name in uncovered]
    for result in results:
        if result.is_broken:
            name = f"{comparable.title(result)} in {result.build}"
            table.append(VerdictRow(name, result.status, result.reason or ""))
        elif result.comparison:
            is_lost = result.details.get("is_lost", False)
            table.append(VerdictRow(_name(result), result.comparison, _text(result), is_lost))
    return list({(row.name, row.verdict): row for row in table}.values())


def samples(result: Result) -> str:
    return f"{result.n} {'inputs' if result.counter == 'qemu' else 'launches'}"


def _name(result: Result) -> str:
    if result.status == "skipped":
        return result.subject
    size = f" {result.params['message_bytes']} B" if result.operation in ("encrypt", "decrypt") else ""
    return f"{comparable.title(result)} {result.operation}{size}"


def _text(result: Result) -> str:
    if result.value is None or result.ci_low is None or result.ci_high is None:
        return (result.reason or "").removeprefix(f"{result.comparison}: ")
    change = ""
    if costs := result.details.get("costs"):
        change = " " + " to ".join(units.format_value(costs[side], costs["unit"]) for side in ("base", "new"))
    disturbed = "disturbed" if result.details.get("costs_are_disturbed") else None
    marks = in_brackets(*distinct([result.counter, *result.marks, disturbed]))
    interval = f"[{result.ci_low:.4f}, {result.ci_high:.4f}]"
    text = f"{result.value:.4f} {interval},{change}{marks}, {samples(result)}"
    text += "; raise --time-limit" if result.comparison == "inconclusive" else ""
    return joined(text, wording.gains_text(result), sep="\n")
