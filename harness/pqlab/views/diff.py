"""Two runs side by side, for the terminal and as JSON."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import asdict

from pqlab.analysis import wording
from pqlab.analysis.difference import Pair
from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.params import describe
from pqlab.model.records import Result, Run
from pqlab.model.words import joined, run_name
from pqlab.views import terminal

_COLUMNS = ("platform", "testbed", "subject", "operation", "library", "variant", "metric", "unit", "params")
_OF_A_SIDE = ("result_id", "build", "build_id", "counter", "value", "ci_low", "ci_high", "status", "reason")


def print_pairs(before: Run, now: Run, pairs: Sequence[Pair]) -> None:
    for word, run in (("Before:", before), ("Now:", now)):
        state = "" if run.state == "complete" else "not finished"
        print(f"{word:8}{joined(run_name(run), run.started_at, state, run.note)}")
    if not pairs:
        print("\nNeither run has a main result. `--all` shows the others.")
    for where, some in grouped(pairs, _where).items():
        again = ["Timed again"] * any(pair.again for pair in some)
        terminal.print_table(where, ["Result", "Before", "Now", "Change", *again, ""], _rows(some))
        both = [pair for pair in some if pair.before and pair.now]
        if any(pair.moved for pair in both) or any(pair.changed for pair in both):
            changed = distinct(phrase for pair in both for phrase in pair.changed)
            _say(f"What changed: {'; '.join(changed) or 'nothing that was recorded'}.")
        for why in distinct(pair.why_no_ratio for pair in some if pair.why_no_ratio):
            _say(f"No ratio: {why}")
    if any(pair.moved and pair.moved.method == "history" for pair in pairs):
        print(
            "\nA change's 95% interval allows for how much runs differ, so it is wider than either figure's."
        )


def as_json(before: Run, now: Run, pairs: Sequence[Pair]) -> dict[str, object]:
    def side(result: Result | None) -> dict[str, object] | None:
        return {column: getattr(result, column) for column in _OF_A_SIDE} if result else None

    def row(pair: Pair) -> dict[str, object]:
        ends = (pair.ratio.value, pair.ratio.low, pair.ratio.high) if pair.ratio else (None, None, None)
        finite = (end if end is not None and math.isfinite(end) else None for end in ends)
        return {
            **{column: getattr(pair.result, column) for column in _COLUMNS},
            "before": side(pair.before),
            "now": side(pair.now),
            **dict(zip(("ratio", "ci_low", "ci_high"), finite, strict=True)),
            "method": pair.moved and pair.moved.method,
            "timed_again": pair.again and asdict(pair.again.interval),
            "finding": pair.finding,
            "why_no_ratio": pair.why_no_ratio,
            "changed": pair.changed,
        }

    return {"before_run_id": before.run_id, "now_run_id": now.run_id, "results": list(map(row, pairs))}


def _where(pair: Pair) -> str:
    result = pair.result
    return f"{result.build or 'Tunnels'} on {result.place}"


def _rows(pairs: Sequence[Pair]) -> list[list[str]]:
    name = _namer([pair.result for pair in pairs])
    has_again, rows = any(pair.again for pair in pairs), []
    for pair in pairs:
        figures = [terminal.figure(side) if side else "" for side in (pair.before, pair.now)]
        ratio = wording.ratio_text(pair.ratio) if pair.ratio else ""
        finding = pair.finding
        if finding == "could not tell" and pair.moved:
            finding += f" (could have seen {wording.share_text(pair.surest.resolution)})"
        again = [wording.ratio_text(pair.again.interval) if pair.again else ""] * has_again
        rows.append([name(pair.result), *figures, ratio, *again, finding])
    return rows


def _namer(results: Sequence[Result]) -> Callable[[Result], str]:
    """Names a result with those params that tell it from the others of its operation."""
    alike = grouped(results, lambda r: (r.subject, r.operation, r.metric))

    has_several_metrics = len({result.metric for result in results}) > 1

    def name(result: Result) -> str:
        others = alike[result.subject, result.operation, result.metric]
        params = [
            describe(key, value)
            for key, value in result.params.items()
            if any(other.params.get(key) != value for other in others)
        ]
        metric = f" {result.metric}" * (result.kind != "micro" or has_several_metrics)
        generator = result.generator if any(r.generator != result.generator for r in others) else None
        return joined(f"{comparable.title(result)} {result.operation}{metric}", *params, generator)

    return name


def _say(text: str) -> None:
    print(textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False))
