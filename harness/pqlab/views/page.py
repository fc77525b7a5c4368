"""What every section starts from, and what it gives back."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pqlab.analysis.history import History
from pqlab.model import comparable, metrics, units
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import unit_shown
from pqlab.model.params import describe
from pqlab.model.records import Facts, Result, Run, RunRecords, Scope
from pqlab.model.words import joined, run_name
from pqlab.stats.intervals import Interval


@dataclass(frozen=True)
class Entry:
    """A result, with the names that tell it from the others on the page."""

    result: Result
    run: Run
    name: str  # the subject with its version, and those params in which it differs from its like
    series: str  # the build, and the run where the page has several
    parts: Sequence["Entry"] = ()  # of a figure that is not stored: the results that it was worked out from

    @property
    def sources(self) -> Sequence["Entry"]:
        return self.parts or [self]

    @property
    def marks(self) -> list[str]:
        return marks_of(self.parts) if self.parts else self.result.marks

    @property
    def value(self) -> float:
        return self.result.number

    @property
    def estimate(self) -> str:
        low, high = self.result.ci_low, self.result.ci_high
        if self.result.metric == "ratio":
            return f"{self.value:.4f}×" + (f" ({low:.4f} to {high:.4f})" if low and high else "")
        return units.format_estimate(self.value, low, high, unit_shown(self.result))


@dataclass(frozen=True)
class Quote:
    """A sentence, with the results that its numbers come from."""

    text: str
    of: Sequence[Entry]


@dataclass(frozen=True)
class Section:
    """`name` is the anchor, and names reports/templates/sections/NAME.html, which gets `context`."""

    name: str
    title: str
    context: Mapping[str, Any]
    answers: Sequence[str | Quote] = ()  # sentences for the top of the page, the weightiest first
    alarms: Sequence[str | Quote] = ()  # likewise, but bad news, which comes first
    cautions: Sequence[str] = ()  # what a reader must know before trusting the answers


class Page:
    def __init__(
        self, runs: Sequence[RunRecords], history: History | None = None, reference: str | None = None
    ) -> None:
        self.runs = runs
        self.history = history  # of the database that the runs are in
        self.reference = reference  # the run, platform or build that the user wants the others set against
        self.entries = self._entries()
        self._by_id = {entry.result.result_id: entry for entry in self.entries}

    def ok(self, kind: str) -> list[Entry]:
        """The only results that may be plotted or quoted."""
        return [e for e in self.entries if e.result.kind == kind and _is_ours_and_ok(e.result)]

    def entry(self, result: Result) -> Entry:
        """Of a result on the page, or of one from an earlier run."""
        if result.result_id not in self._by_id:
            assert self.history
            run = self.history.runs[result.run]
            self._by_id[result.result_id] = Entry(
                self.history.whole(result), run, comparable.title(result), run_name(run)
            )
        return self._by_id[result.result_id]

    def which(self, run: Run) -> str:
        """The run's name, where the page has several."""
        return run_name(run) if len(self.runs) > 1 else ""

    def facts(self, run_id: int, scope: Scope, name: str | None) -> Facts:
        """The provenance of a run on the page, or of an earlier one."""
        for records in self.runs:
            if records.run.run_id == run_id:
                return records.facts(scope, name)
        return self.history.provenance(run_id).get((scope, name or ""), {}) if self.history else {}

    def _entries(self) -> list[Entry]:
        found = [(records.run, result) for records in self.runs for result in records.results]
        alike = grouped((result for _, result in found if _is_ours_and_ok(result)), _likeness)
        telling = {likeness: _keys_that_differ(results) for likeness, results in alike.items()}
        twins = grouped(found, lambda pair: _identity(*pair))
        seen: Counter[Hashable] = Counter()
        entries = []
        for run, result in found:
            keys = [key for key in telling.get(_likeness(result), []) if key in result.params]
            name = joined(comparable.title(result), *(describe(key, result.params[key]) for key in keys))
            identity = _identity(run, result)
            several_builds = len({twin.build_id for _, twin in twins[identity]}) > 1
            seen[identity, result.build_id] += 1
            count = seen[identity, result.build_id]
            series = joined(
                result.build,
                f"build {result.build_id[:8]}" if several_builds and result.build_id else "",
                self.which(run),
                f"repeat {count}" if count > 1 else "",
            )
            entries.append(Entry(result, run, name, series))
        return entries


def worked_out(parts: Sequence[Entry], interval: Interval, **fields: Any) -> Entry:
    """A figure made from these results, named as the first is, with the evidence of the weakest."""
    evidence = min((part.result.evidence for part in parts), key=("none", "partial", "full").index)
    blank = replace(parts[0].result, result_id=None, expected=None, samples=(), series=(), details={})
    own = replace(blank, value=interval.value, ci_low=interval.low, ci_high=interval.high, evidence=evidence)
    return replace(parts[0], result=replace(own, **fields), parts=parts)


def is_percentile(entry: Entry) -> bool:
    return metrics.of(entry.result).group == "percentile"


def marks_of(entries: Iterable[Entry]) -> list[str]:
    return distinct(mark for entry in entries for mark in entry.marks)


def caveat(entries: Iterable[Entry], *more: str | None) -> str:
    """The marks of the results that a sentence quotes, to close it with."""
    text = joined(*more, *marks_of(entries))
    return f" ({text})" if text else ""


def _is_ours_and_ok(result: Result) -> bool:
    """A paper's figure shows only in its study."""
    return result.status == "ok" and "study" not in result.params


def _likeness(result: Result) -> Hashable:
    """Algorithms have parameters of their own, but a scenario's say how it was loaded, as for any other."""
    return result.kind, result.subject if result.kind == "micro" else None, result.operation, result.metric


def _keys_that_differ(results: Sequence[Result]) -> list[str]:
    # The source is already part of the build's name, and the version of the algorithm's.
    keys = distinct(key for result in results for key in result.params if key not in ("source", "version"))
    return [key for key in keys if len({repr(result.params.get(key)) for result in results}) > 1]


def _identity(run: Run, r: Result) -> Hashable:
    where = (run.run_id, r.platform, r.testbed, r.data_plane, r.generator, r.counter, r.origin)
    return where, r.subject, _likeness(r), r.build, repr(sorted(r.params.items())), r.status
