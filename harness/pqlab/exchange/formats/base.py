"""What every format's reader gives."""

import hashlib
import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pqlab.model import metrics, units
from pqlab.model.errors import InputError
from pqlab.model.records import Facts, Result, Sample
from pqlab.model.words import joined, printable
from pqlab.stats.intervals import with_samples

UNKNOWN = "unknown"  # stands where a result must have a name, and the file gives none
MAX_NAME_CHARACTERS = 500
MAX_RESULTS = 200_000  # of one file
SMALLEST, LARGEST = 1e-24, 1e24  # in base units; a value may also be 0
SLOWEST_CLOCK, FASTEST_CLOCK = 1e6, 1e10  # in Hz: from a microcontroller to beyond any CPU
Decimal = Literal[".", ","]

VARYING_FACTS = ("date", "mhz_per_cpu", "load_avg")  # between repeats of one measurement
# The detail that holds a result's lesser settings. One becomes a param where like results differ in it.
SETTINGS = "settings"

_CLOCK_MAY_MOVE = 2.0  # by this factor, between the rows of one file
_FEWEST_FOR_A_CLOCK = 3
_ROUNDING = 1e-9  # of a change of unit
_MAX_MACHINE_CHARACTERS = 100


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
class Machine:
    """Where a file says that it was measured. Neither part may have what varies, such as a moving clock."""

    host: str | None = None
    cpu: str | None = None  # its model, or what the file has instead: the architecture, the number of cores
    path: str | None = None  # the addresses between which traffic went

    @property
    def name(self) -> str:
        """The platform of its results, unless they have their own or the user gives one."""
        host, cpu = _tidy(self.host), _tidy(self.cpu)
        return f"{host} ({cpu})" if host and cpu not in host else host or cpu or UNKNOWN

    def described(self, *, is_named: bool) -> str | None:
        """What must agree between repeats. A user who names the platform vouches for all but the CPU."""
        name = None if self.name == UNKNOWN else self.name
        return (_tidy(self.cpu) if is_named else joined(name, _tidy(self.path))) or None


def short_digest(text: str) -> str:
    """Stands in a machine's name for what is too long there, such as a list of its CPU's features."""
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _tidy(part: str | None) -> str:
    return " ".join(printable((part or "")[:_MAX_MACHINE_CHARACTERS]).split())


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One run of a tool, or one table. It is imported once."""

    tool: str
    results: Sequence[Result]
    stamp: object = None  # what the file has that tells this run from another, such as its date
    facts: Facts = field(default_factory=dict)  # Runs are pooled only if these agree, but for VARYING_FACTS.
    warnings: Sequence[str] = ()
    content: object = None  # stands for the results, where two unlike files can tell of one run
    machine: Machine = Machine()
    operation_is: str | None = None  # a sentence that names the tool, and says what it counts as an operation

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


def without_figure(result: Result, status: Literal["failed", "skipped", "invalid"], reason: str) -> Result:
    return replace(result, status=status, reason=reason[:MAX_NAME_CHARACTERS], value=None)


def against_time(cycles: Result, seconds: float, *, clock: float | None = None, slack: float = 0.0) -> Result:
    """The result in cycles as it is, or invalid if no CPU counts that many in these seconds.

    `clock` is that of the file's other rows, from `usual_clock`. `slack` is how many seconds the time may be
    off, by rounding or by the cost of reading it.
    """
    if cycles.status != "ok":
        return cycles
    count, low, high, others = cycles.number, SLOWEST_CLOCK, FASTEST_CLOCK, "which no CPU has"
    shortest, longest = max(seconds - slack, 0.0), seconds + slack
    if clock and low * shortest <= count <= high * longest:
        low, high = clock / _CLOCK_MAY_MOVE, clock * _CLOCK_MAY_MOVE
        others = f"and the other rows have {units.format_value(clock, 'Hz')}"
    if low * shortest <= count <= high * longest:
        return cycles
    both = f"{units.format_value(count, 'cycles')} in {units.format_value(seconds, 's')}"
    implied = f"a clock of {units.format_value(count / seconds, 'Hz')}" if seconds else "an endless clock"
    reason = f"the file contradicts itself: {both} would be {implied}, {others}."
    return contradicted(cycles, reason)


def usual_clock(rows: Iterable[tuple[float, float]]) -> float | None:
    """The median clock of one machine's rows, each its cycles and its seconds. None if they are too few."""
    clocks = [count / seconds for count, seconds in rows if seconds > 0]
    clocks = [clock for clock in clocks if SLOWEST_CLOCK <= clock <= FASTEST_CLOCK]
    return statistics.median(clocks) if len(clocks) >= _FEWEST_FOR_A_CLOCK else None


def own_contradiction(result: Result) -> str | None:
    """How the value of a whole result does not fit its interval, or the samples of which it is the mean."""
    if result.status != "ok":
        return None
    ranges = {"interval": (result.ci_low, result.ci_high)}
    if result.samples and metrics.of(result).group in ("cost", "rate"):
        values = [sample.value for sample in result.samples]
        ranges["samples"] = min(values), max(values)
    value = result.number
    for name, (low, high) in ranges.items():
        spare = _ROUNDING * abs(value)
        if low is not None and high is not None and not low - spare <= value <= high + spare:
            shown = [units.format_value(each, result.unit, digits=6) for each in (value, low, high)]
            return f"the value {shown[0]} is outside its own {name}, {shown[1]} to {shown[2]}"
    return None


def contradicted(result: Result, reason: str) -> Result:
    """Invalid, and with nothing left in it that could be taken for its figure."""
    bare = replace(result, samples=(), series=(), ci_low=None, ci_high=None)
    return without_figure(bare, "invalid", reason)


def is_figure(value: object, *, signed: bool = False) -> bool:
    """Whether a measurement can have given it. Not so for NaN, nor for what would overflow a statistic."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return False
    return value == 0 or SMALLEST <= (abs(value) if signed else value) <= LARGEST
