"""Two runs side by side, for the terminal and as JSON."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pqlab.analysis import wording
from pqlab.analysis.difference import Pair
from pqlab.model import comparable, metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import SETTING
from pqlab.model.records import Result, Run
from pqlab.model.words import joined, run_name
from pqlab.stats.intervals import Interval
from pqlab.views import terminal
from pqlab.views.names import Namer
from pqlab.views.tables import Table

_COLUMNS = ("platform", "testbed", "subject", "operation", "library", "variant", "metric", "unit", "params")
_OF_A_SIDE = ("result_id", "build", "build_id", "counter", "value", "ci_low", "ci_high", "status", "reason")


def print_pairs(before: Run, now: Run, pairs: Sequence[Pair]) -> None:
    for word, run in (("Before:", before), ("Now:", now)):
        state = "" if run.state == "complete" else "not finished"
        print(f"{word:8}{joined(run_name(run), run.started_at, state, run.note)}")
    if not pairs:
        print("\nNeither run has a main result. `--all` shows the others.")
    for (build, place), some in grouped(pairs, lambda pair: (pair.result.build, pair.result.place)).items():
        title = f"{build} on {place}" if build else f"On {place}"
        headings, *lines = Table(title, list(_rows(some))).lines
        terminal.print_table(title, headings, lines)
        both = [pair for pair in some if pair.before and pair.now]
        if any(pair.moved for pair in both) or any(pair.changed for pair in both):
            changed = distinct(phrase for pair in both for phrase in pair.changed)
            _say(f"What changed: {'; '.join(changed) or 'nothing that was recorded'}.")
        for why in distinct(pair.why_no_ratio for pair in some if pair.why_no_ratio):
            _say(f"No ratio: {why}")
    if any(pair.moved and pair.moved.method == "history" for pair in pairs):
        print()
        _say("A change's 95% interval allows for how much runs differ, so it is wider than either figure's.")


def as_json(before: Run, now: Run, pairs: Sequence[Pair]) -> dict[str, object]:
    def side(result: Result | None) -> dict[str, object] | None:
        return {column: getattr(result, column) for column in _OF_A_SIDE} if result else None

    def row(pair: Pair) -> dict[str, object]:
        return {
            **{column: getattr(pair.result, column) for column in _COLUMNS},
            "before": side(pair.before),
            "now": side(pair.now),
            **Interval.as_json(pair.ratio, "ratio"),
            "method": pair.moved and pair.moved.method,
            "timed_again": pair.again and asdict(pair.again.interval),
            "finding": pair.finding,
            "why_no_ratio": pair.why_no_ratio,
            "changed": pair.changed,
        }

    return {"before_run_id": before.run_id, "now_run_id": now.run_id, "results": list(map(row, pairs))}


def _rows(pairs: Sequence[Pair]) -> Iterator[dict[str, str]]:
    results = [pair.result for pair in pairs]
    alike = grouped(results, lambda result: (comparable.title(result), result.operation, result.metric))
    namer = Namer(alike.values(), *SETTING)
    # An operation's cost goes without saying, unless there are others.
    is_plain = len({result.metric for result in results}) == 1 and metrics.is_cost(results[0])
    for pair in pairs:
        result, finding = pair.result, pair.finding
        if finding == "could not tell" and pair.moved:
            finding += f" (could have seen {wording.share_text(pair.surest.resolution)})"
        what = joined(comparable.title(result), result.operation, "" if is_plain else result.metric, sep=" ")
        yield {
            "Result": joined(what, namer.of(result)),
            "Before": terminal.figure(pair.before) if pair.before else "",
            "Now": terminal.figure(pair.now) if pair.now else "",
            "Change": wording.ratio_text(pair.ratio) if pair.ratio else "",
            "Timed again": wording.ratio_text(pair.again.interval) if pair.again else "",
            "": finding,
        }


def _say(text: str) -> None:
    print(textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False))
