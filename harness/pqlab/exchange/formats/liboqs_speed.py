"""The text of liboqs's `speed_kem`, `speed_sig` and their kin.

A launch is one sample. Its "pop. stdev" is over the iterations of that launch, and gives no interval.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pqlab.exchange.formats import names
from pqlab.exchange.formats.base import (
    Batch,
    ImportFile,
    Machine,
    against_time,
    blank,
    contradicted,
    is_figure,
    sampled,
    short_digest,
    usual_clock,
    without_figure,
)
from pqlab.model import units
from pqlab.model.records import Result
from pqlab.model.words import few, joined

TOOL = "liboqs"
_CUT = 'it has no line "Ended at": the program stopped early, or the file is cut.'
_HEADER = re.compile(r"^[ \t|]*Operation[ \t]*\|[ \t]*Iterations[ \t]*\|", re.MULTILINE | re.IGNORECASE)
_TIME = re.compile(r"time \((ns|us|ms)\): mean")
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]{1,20})?")
_FAILURE = re.compile(r"Error .{1,60}\. Exiting\.|\w{1,20} error\. Exiting\.|ERROR: (?:OQS_|malloc).{1,80}")
_SIZE = re.compile(r"(public key|secret key|ciphertext|signature|shared secret key) bytes: (\d{1,12})")
_FACTS = ("target platform", "compiler", "compile options", "oqs version", "git commit", "oqs build flags")
_FACTS_OF_THE_CPU = ("cpu exts active", "cpu exts compile-time", "aes", "sha-2", "sha-3", "openssl enabled")
_WITH_NO_COUNTER = ("aarch64", "arm", "riscv", "ppc", "powerpc", "s390", "mips", "loongarch")
# On x86-64 it reads half of the TSC, which wraps at 2^32: after this long at 6 GHz.
_WRAPS_AFTER_SECONDS = 0.7
_CLOCK_SLACK = 1e-6  # The time includes reading the counter twice, and is in whole microseconds.
_TOLERANCE = 0.25


@dataclass(frozen=True)
class _Row:
    time: Result
    seconds: float
    cycles: float | None
    fault: str | None


@dataclass
class _Launch:
    facts: dict[str, str]
    started: str | None
    columns: list[str]
    algorithm: str | None = None
    rows: list[_Row] = field(default_factory=list)
    failures: list[Result] = field(default_factory=list)
    sizes: dict[str, dict[str, int]] = field(default_factory=dict)  # by subject, with --info
    strays: list[str] = field(default_factory=list)  # the numbers of lines that have bars, but are no rows
    is_interrupted: bool = False  # by another program's line, since its last row
    ended: bool = False


def recognises(text: str) -> bool:
    return bool(_HEADER.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    launches: list[_Launch] = []
    facts: dict[str, str] = {}
    started = None
    for number, line in enumerate(map(str.strip, source.text.split("\n")), start=1):
        name, _, value = (part.strip() for part in line.partition(":"))
        if line == "Configuration info":
            facts = {}
        elif name.casefold() in (*_FACTS, *_FACTS_OF_THE_CPU):
            facts[name.casefold()] = " ".join(value.split())
        elif line.startswith("Started at"):
            started = line.removeprefix("Started at").strip()
        elif _HEADER.match(line):
            columns = [" ".join(cell.casefold().split()) for cell in _cells(line) if cell]
            launches.append(_Launch(facts, started, columns))
            facts, started = {}, None
        elif launches and not launches[-1].ended and line.strip("-:| "):
            try:
                _read_line(launches[-1], number, line)
            except ValueError as error:
                raise source.error(f"line {number}", str(error)) from None
    return map(_batch, launches)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.removeprefix("|").split("|")]


def _read_line(launch: _Launch, number: int, line: str) -> None:
    """A table that was pasted may have no line that ends it, and standard error may break into one."""
    cells, width = _cells(line), len(launch.columns)
    subject = launch.algorithm and (names.algorithm(launch.algorithm) or launch.algorithm)
    has_numbers = len(cells) > 1 and bool(_NUMBER.fullmatch(cells[1]))
    is_whole = len(cells) >= width and all(map(_NUMBER.fullmatch, cells[1:width]))
    is_an_operation = names.operation(cells[0]) in ("keygen", "encaps", "decaps", "sign", "verify")
    if line.startswith("Ended at"):
        launch.ended = True
    elif len(cells) > 1 and not any(cells[1:]):
        launch.algorithm, launch.is_interrupted = cells[0], False
    elif len(cells) > 1 and (is_an_operation or (has_numbers and not launch.is_interrupted)):
        launch.rows.append(_row(launch, cells))
        launch.is_interrupted = False
    elif is_whole and (row := _row(launch, cells)).fault is None:
        launch.rows.append(row)
    elif _FAILURE.fullmatch(line):
        failure = blank("micro", subject or TOOL, "run", "time", "s", library=TOOL)
        launch.failures.append(without_figure(failure, "failed", f"liboqs said: {line}"))
    elif subject and (sizes := _SIZE.findall(line)):
        launch.sizes[subject] = {name: int(size) for name, size in sizes}
    else:
        launch.is_interrupted = True
        launch.strays += [str(number)] * (len(cells) > 1)


def _row(launch: _Launch, cells: list[str]) -> _Row:
    columns = launch.columns
    if not all(cells[: len(columns)]) or len([cell for cell in cells if cell]) != len(columns):
        raise ValueError(f"the row does not have the header's {len(columns)} columns. Is the file cut?")
    numbers = {column: _number(cell) for column, cell in zip(columns[1:], cells[1:], strict=False)}
    times = [
        mean * names.unit(unit[1])[0] for name, mean in numbers.items() if (unit := _TIME.fullmatch(name))
    ]
    if not times:
        raise ValueError('the table has no column "Time (us): mean"')
    subject, operation = (
        (launch.algorithm, names.operation(cells[0])) if launch.algorithm else (cells[0], "run")
    )
    details = {"iterations": round(numbers["iterations"])}
    subject = names.algorithm(subject) or subject
    time = blank("micro", subject, operation, "time", "s", library=TOOL, details=details)
    return _Row(time, times[0], numbers.get("cpu cycles: mean"), _fault(numbers, times[0]))


def _fault(numbers: dict[str, float], seconds: float) -> str | None:
    def differ(one: float, other: float, slack: float) -> bool:
        return abs(one - other) > _TOLERANCE * max(one, other) + slack

    count, total, mean = (
        numbers["iterations"],
        numbers.get("total time (s)"),
        units.format_value(seconds, "s"),
    )
    if not count or (total is not None and differ(count * seconds, total, 0.0005 + count * 0.5e-9)):
        return f"{count:,.0f} iterations of {mean} do not make its total time"
    precise = numbers.get("high-prec time (ns): mean")
    if precise is not None and differ(precise * 1e-9, seconds, 5 * _CLOCK_SLACK):
        return f"its two clocks say {mean} and {units.format_value(precise * 1e-9, 's')}"
    return None


def _batch(launch: _Launch) -> Batch:
    warnings = [_CUT] if launch.started and not launch.ended else []
    if launch.ended and launch.strays:
        warnings.append(
            f"lines in its table that are not rows of results are left out: {few(launch.strays)}."
        )
    return Batch(
        tool=TOOL,
        results=[*_results(launch), *launch.failures],
        stamp=launch.started,
        facts={**launch.facts, "date": launch.started},
        machine=_machine(launch.facts),
        warnings=warnings,
    )


def _machine(facts: dict[str, str]) -> Machine:
    """It names no host. The extensions that it found when it ran tell some CPUs apart."""
    target = facts.get("target platform", "").partition(" - ")[0]
    if target.casefold() in ("", "unknown"):
        return Machine()
    found = facts.get("cpu exts active")
    return Machine(host=joined(target, found and f"CPU {short_digest(found)}"), cpu=target.partition("-")[0])


def _results(launch: _Launch) -> Iterator[Result]:
    target = launch.facts.get("target platform", "").casefold()
    counter = "pmu" if "arm pmu" in target else None
    # Elsewhere that column has nanoseconds, and not every version says so. On Windows it has ticks.
    counts = counter or not ("windows" in target or target.startswith(_WITH_NO_COUNTER))
    timed = [row for row in launch.rows if 10 * _CLOCK_SLACK < row.seconds < _WRAPS_AFTER_SECONDS]
    clock = usual_clock((row.cycles, row.seconds) for row in timed if row.cycles and not row.fault)
    for row in launch.rows:
        time, figures = row.time, []
        if sizes := launch.sizes.get(time.subject):
            time = replace(time, details={**time.details, "bytes": sizes})
        if counts and row.cycles is not None:
            cycles = replace(time, metric="cycles", unit="cycles", counter=counter)
            if counter != "pmu" and row.seconds > _WRAPS_AFTER_SECONDS:
                reason = "liboqs's count of cycles overflows in an operation this long."
                figures.append(without_figure(cycles, "skipped", reason))
            else:
                cycles = sampled(cycles, [row.cycles])
                figures.append(against_time(cycles, row.seconds, clock=clock, slack=_CLOCK_SLACK))
        for result in (*figures, sampled(time, [row.seconds])):
            yield contradicted(result, f"the file contradicts itself: {row.fault}.") if row.fault else result


def _number(cell: str) -> float:
    if not _NUMBER.fullmatch(cell) or not is_figure(float(cell)):
        raise ValueError(f'"{cell:.40}" is not a number as liboqs writes them')
    return float(cell)
