"""A result as a section shows it: with its names, its marks, and the results that it comes from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pqlab.model import comparable, kinds, metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import ResultKey
from pqlab.model.records import Result, Run
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views.multiples import with_margin

_CUT_SHORT = ("time limit", "interruption")


@dataclass(frozen=True)
class Entry:
    result: Result
    run: Run
    name: str  # the subject with its version, and those params in which it differs from its like
    series: str  # what it has one look for in figures: at first, `build` and `repeat`
    build: str = ""  # with its id and its run, where the page has several
    repeat: str = ""  # such as `repeat 2`, if its run has measured the same thing before
    parts: Sequence["Entry"] = ()  # of a figure that is not stored: the results that it was worked out from

    @property
    def sources(self) -> Sequence["Entry"]:
        return self.parts or [self]

    @property
    def marks(self) -> list[str]:
        return marks_of(self.parts) if self.parts else self.result.marks

    @property
    def title(self) -> str:
        return comparable.title(self.result)

    @property
    def value(self) -> float:
        return self.result.number

    @property
    def estimate(self) -> str:
        if metrics.unit_shown(self.result) == "×":
            return with_margin(Interval.of(self.result))
        return metrics.estimate(self.result)

    @property
    def scope(self) -> dict[str, str]:
        """What the page's filters know it by. A filter that it has no value for never hides it."""
        result = self.result
        is_an_algorithm = result.library and kinds.of(result).is_of_operations and not result.testbed
        algorithm = result.subject if is_an_algorithm else None
        scope = {"platform": result.place, "library": result.library, "algorithm": algorithm}
        return {name: value for name, value in scope.items() if value}

    @property
    def unexplained(self) -> float | None:
        """What the model does not account for, as a share of what it expects."""
        return self.value / self.result.expected - 1 if self.result.expected else None

    @property
    def work(self) -> ResultKey:
        """The same for one operation in cycles, in time and in every other metric."""
        return self.result.key.any_metric.without("core")

    @property
    def scale(self) -> tuple[str, str | None, str]:
        """Results share an axis only if they share this."""
        return self.result.unit, self.result.counter, self.result.origin


Label = Callable[[Entry], str]


def worked_out(parts: Sequence[Entry], interval: Interval, **fields: Any) -> Entry:
    """A figure made from these results, named as the first is, with the evidence of the weakest."""
    evidence = min((part.result.evidence for part in parts), key=("none", "partial", "full").index)
    blank = replace(parts[0].result, result_id=None, expected=None, samples=(), series=(), details={})
    own = replace(blank, value=interval.value, ci_low=interval.low, ci_high=interval.high, evidence=evidence)
    return replace(parts[0], result=replace(own, **fields), parts=parts)


def having(entries: Iterable[Entry], **columns: str) -> list[Entry]:
    """Those whose results have these values, such as `metric="goodput"`."""
    return [e for e in entries if all(getattr(e.result, name) == value for name, value in columns.items())]


def by(entries: Iterable[Entry], column: str) -> dict[Any, list[Entry]]:
    """In groups, by a column of their results."""
    return grouped(entries, lambda entry: getattr(entry.result, column))


def method_of(result: Result) -> list[str]:
    """Its counter, and what cut its timing short."""
    stopped = result.details.get("stopped")
    return list(filter(None, [result.counter, stopped if stopped in _CUT_SHORT else None]))


def marks_of(entries: Iterable[Entry]) -> list[str]:
    return distinct(mark for entry in entries for mark in entry.marks)


def caveat(entries: Iterable[Entry], *more: str | None) -> str:
    """The marks of the results that a sentence quotes, to close it with."""
    return in_brackets(*more, *marks_of(entries))


def in_brackets(*words: str | None) -> str:
    """With a space before them, or nothing if there are no words."""
    return f" ({joined(*words)})" if any(words) else ""
