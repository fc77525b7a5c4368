"""What every format's reader gives."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pqlab.model.errors import InputError
from pqlab.model.records import Facts, Result, Sample
from pqlab.model.words import joined
from pqlab.stats.intervals import with_samples

UNKNOWN = "unknown"  # stands where a result must have a name, and the file gives none
MAX_NAME_CHARACTERS = 500
MAX_RESULTS = 200_000  # of one file
SMALLEST, LARGEST = 1e-24, 1e24  # in base units; a value may also be 0
Decimal = Literal[".", ","]


@dataclass(frozen=True)
class ImportFile:
    """A file, with what the user said of it."""

    path: Path
    text: str
    decimal: Decimal | None = None

    def error(self, place: str, what: str) -> InputError:
        sentence = what if what.endswith((".", "?")) else f"{what}."
        return InputError(f"{joined(str(self.path), place)}: {sentence}")


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One run of a tool, or one table. It is imported once."""

    tool: str
    results: Sequence[Result]
    stamp: object = None  # what the file has that tells this run from another, such as its date
    facts: Facts = field(default_factory=dict)
    warnings: Sequence[str] = ()
    content: object = None  # stands for the results, where two unlike files can tell of one run

    def fingerprint(self, *given: object) -> str:
        """The same for the same data, however saved and sorted. `given` is what the user said of it."""
        content = self.content or sorted(json.dumps([_names(r), r.status, _figures(r)]) for r in self.results)
        return hashlib.sha256(json.dumps([self.tool, self.stamp, content, given]).encode()).hexdigest()[:16]


def _names(r: Result) -> tuple[str | None, ...]:
    """Databases keep fingerprints, so this order is a part of their format."""
    where = (r.origin, r.platform, r.testbed, r.data_plane, r.generator, r.library, r.variant, r.counter)
    return *where, r.subject, r.operation, r.metric, r.unit, json.dumps(dict(r.params), sort_keys=True)


def _figures(result: Result) -> list[str]:
    """To fewer digits than a change of unit or a spreadsheet disturbs."""
    values = [sample.value for sample in result.samples] or [0.0 if result.value is None else result.value]
    return [f"{value:.9e}" for value in sorted(values)]


def blank(kind: str, subject: str, operation: str, metric: str, unit: str, **more: Any) -> Result:
    """An imported result that has no figure yet. No check was made of it, so it has no evidence."""
    names: dict[str, Any] = {"platform": UNKNOWN, "origin": "imported", "value": 0.0}
    names |= {"subject": subject, "operation": operation, "metric": metric, "unit": unit}
    return Result(kind=kind, **names | more)


def sampled(result: Result, values: Sequence[float]) -> Result:
    """With these samples, their mean, and an interval if there are several. None of them can be negative."""
    whole = with_samples(result, [Sample(value) for value in values])
    return replace(whole, ci_low=whole.ci_low and max(whole.ci_low, 0.0))


def without_figure(result: Result, status: Literal["failed", "skipped"], reason: str) -> Result:
    return replace(result, status=status, reason=reason[:MAX_NAME_CHARACTERS], value=None)


def is_figure(value: object, *, signed: bool = False) -> bool:
    """Whether a measurement can have given it. Not so for NaN, nor for what would overflow a statistic."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return False
    return value == 0 or SMALLEST <= (abs(value) if signed else value) <= LARGEST
