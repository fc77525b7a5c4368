"""The text of `go test -bench`. Each line that `-count` repeats is a sample."""

import io
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pqlab.exchange.formats import benchmark_names, tool_csv
from pqlab.exchange.formats.base import (
    MAX_NAME_CHARACTERS,
    Batch,
    ImportFile,
    Machine,
    against_time,
    blank,
    contradicted,
    is_figure,
    sampled,
    usual_clock,
    without_figure,
)
from pqlab.model.records import Result
from pqlab.model.words import printable

TOOL = "Go"
_OPERATION_IS = (
    "Go gives the mean wall time of one pass of a benchmark's loop, garbage collection included. The "
    "benchmark's author chose whether that has key import and randomness in it. Under RunParallel it is the "
    "time between two passes of any goroutines. Cycles are of whichever counter the benchmark read."
)
_NAME = r"Benchmark[^a-z\s]\S*"
_SIGN = re.compile(
    rf"^[ \t]*(?:{_NAME}[ \t]+[0-9]+[ \t]+\S+[ \t]+\S+/\S|--- FAIL: {_NAME}|goarch: \w+$)", re.MULTILINE
)
_BEGUN = re.compile(rf"({_NAME})(\t| +\t|\s+(?=[0-9]+(?:\s|$)))\s*(.*)")
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|NaN|Inf)"
_FIGURES = re.compile(rf"[0-9]{{1,19}}(?:\s+{_NUMBER}\s+[^\s0-9]\S*)+")
_VERDICT = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_END = re.compile(r"(ok|FAIL)\s+\S+\s+(?:([0-9]{1,9}\.[0-9]+)s|\[.*\]|\(cached\))(?:\s.*)?")
_SETTING = re.compile(r"([a-z][a-z0-9_-]{0,40}):[ \t]+(\S.{0,200})")
_PROCESSORS = re.compile(r"(.+)-([1-9][0-9]{0,3})")
_OF_GO = ("goos", "goarch", "pkg", "cpu")
_MAX_SETTINGS = 20
_TIME, _CYCLES = "ns/op", "cycles/op"
_FEW_PROCESSORS = 8  # Up to so many, `Dilithium-2` is taken as a benchmark on two.
_CUT = 'it has no line "PASS", "ok" or "FAIL": the program stopped early, or the file is cut.'


@dataclass
class _Launch:
    """One package's test program."""

    settings: dict[str, str]
    lines: dict[str, list[dict[str, float]]] = field(default_factory=lambda: defaultdict(list))
    verdicts: dict[str, str] = field(default_factory=dict)
    begun: str | None = None  # the benchmark whose name is printed, and whose figures are still to come
    strays: list[int] = field(default_factory=list)
    seconds: float | None = None
    verdict: str | None = None

    @property
    def is_used(self) -> bool:
        return bool(self.lines or self.verdicts or self.begun)

    def give_up(self) -> None:
        if self.begun:
            self.verdicts.setdefault(self.begun, "unfinished")
        self.begun = None


def recognises(text: str) -> bool:
    return "Benchmark" in text and bool(_SIGN.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    launches = [_Launch({})]
    for number, line in enumerate(io.StringIO(source.text), start=1):
        _take(launches, number, line.rstrip("\n"))
    launches = [launch for launch in launches if launch.is_used]
    values = defaultdict(set)
    for launch in launches:
        launch.give_up()
        for name, value in launch.settings.items():
            values[name].add(value)
    telling = {name for name in values if name not in _OF_GO and len(values[name]) > 1}
    for launch in launches:
        if any(len(name) > MAX_NAME_CHARACTERS for name in (*launch.lines, *launch.verdicts)):
            raise source.error(
                "", f"a benchmark's name is over the limit of {MAX_NAME_CHARACTERS} characters"
            )
        yield _batch(launch, {name: value for name, value in launch.settings.items() if name in telling})


def _take(launches: list[_Launch], number: int, written: str) -> None:
    launch, line = launches[-1], written.strip()
    begun, verdict = _BEGUN.match(written.lstrip()), _VERDICT.search(line)
    if (begun or verdict) and launch.verdict and launch.is_used:
        launches.append(launch := _Launch(dict(launch.settings)))
    if begun:
        launch.give_up()
        launch.begun, launch.verdict, line = begun[1], None, begun[3].strip()
    if verdict:
        launch.verdicts[verdict[2]] = verdict[1]
        launch.begun = None if launch.begun == verdict[2] else launch.begun
    elif _FIGURES.fullmatch(line) and (begun or "/op" in line):
        # What a benchmark prints comes between its name and its figures.
        if launch.begun:
            count, *words = line.split()
            figures = {unit: float(value) for value, unit in zip(words[::2], words[1::2], strict=True)}
            launch.lines[launch.begun].append(figures | {"iterations": float(count)})
        else:
            launch.strays.append(number)
        launch.begun = None
    elif end := _END.fullmatch(line):
        launch.verdict, launch.seconds = end[1], float(end[2]) if end[2] else None
    elif line in ("PASS", "FAIL"):
        launch.verdict = line
    elif line.startswith("panic: ") and not launch.verdict:
        launch.verdict = "FAIL"
    elif not launch.begun or line.startswith("goos: "):
        if setting := _SETTING.fullmatch(written.rstrip()):
            _set(launches, setting[1], printable(setting[2]))
        elif " ns/op" in line:
            launch.strays.append(number)


def _set(launches: list[_Launch], name: str, value: str) -> None:
    """A setting holds for the lines below it."""
    launch = launches[-1]
    if name not in (*_OF_GO, *launch.settings) and len(launch.settings) >= _MAX_SETTINGS:
        return
    is_new_program = name in ("goos", "pkg") or launch.verdict
    if launch.is_used and (is_new_program or launch.settings.get(name, value) != value):
        kept = {key: each for key, each in launch.settings.items() if name != "goos" or key not in _OF_GO}
        launch.verdict = launch.verdict or (None if is_new_program else "goes on")
        launches.append(launch := _Launch(kept))
    launch.settings[name] = value


def _batch(launch: _Launch, params: Mapping[str, str]) -> Batch:
    processors = _processors(list(launch.lines) or list(launch.verdicts))
    failed = {_bare(name, processors)[0] for name, verdict in launch.verdicts.items() if verdict == "FAIL"}
    parents = {name.rsplit("/", depth)[0] for name in failed for depth in range(1, name.count("/") + 1)}
    timed = {_bare(name, processors)[0] for name in launch.lines}
    rows = [row for each in launch.lines.values() for row in each]
    clock = usual_clock((row[_CYCLES], row[_TIME] * 1e-9) for row in rows if _CYCLES in row and _TIME in row)
    results = []
    for name in dict.fromkeys([*launch.lines, *launch.verdicts]):
        bare, count = _bare(name, processors)
        named = _blank(bare, {**params, "gomaxprocs": count} if count else params, launch.settings.get("pkg"))
        if name not in launch.lines and (bare in parents or (bare in failed and bare in timed)):
            continue  # Another result tells of its failure.
        if bare in failed:
            results.append(without_figure(named, "failed", "the benchmark failed."))
        elif launch.verdicts.get(name) == "unfinished":
            results.append(
                without_figure(named, "failed", "the benchmark did not finish, or the file is cut.")
            )
        elif name in launch.lines:
            results += _results(named, launch.lines[name], launch.seconds, clock)
        else:
            results.append(without_figure(named, "skipped", "it skipped itself."))
    warnings = tool_csv.left_out(launch.strays)
    if launch.verdict == "FAIL" and not any(result.is_broken for result in results):
        warnings.append("go test failed, though none of these benchmarks did.")
    elif not launch.verdict and "goos" in launch.settings:
        warnings.append(_CUT)
    system = "/".join(launch.settings[name] for name in ("goos", "goarch") if name in launch.settings)
    return Batch(
        tool=TOOL,
        results=results,
        facts={name: launch.settings[name] for name in _OF_GO if name in launch.settings},
        warnings=warnings,
        machine=Machine(cpu=", ".join(filter(None, (launch.settings.get("cpu"), system)))),
        operation_is=_OPERATION_IS,
    )


def _processors(names: Sequence[str]) -> set[str]:
    """The numbers that Go has put after the names, for GOMAXPROCS. It puts none for 1."""
    known, numbers = set(names), defaultdict(set)
    for name in names:
        found = _PROCESSORS.fullmatch(name)
        if found and (int(found[2]) <= _FEW_PROCESSORS or not _ends_in_its_algorithm(name, found[2])):
            numbers[found[1]].add(found[2])
        else:
            numbers[name].add("")
    if all("" not in each for each in numbers.values()):
        return next(iter(numbers.values()), set())
    return {number for name, each in numbers.items() if name in known for number in each} - {""}


def _ends_in_its_algorithm(name: str, number: str) -> bool:
    """As `BenchmarkKeyGen/ML-KEM-768` does."""
    whole, less = (
        benchmark_names.split(each.removeprefix("Benchmark")) for each in (name, name[: -len(number) - 1])
    )
    return bool(whole and not less)


def _bare(name: str, processors: Collection[str]) -> tuple[str, int | None]:
    found = _PROCESSORS.fullmatch(name)
    return (found[1], int(found[2])) if found and found[2] in processors else (name, None)


def _blank(name: str, params: Mapping[str, object], package: str | None) -> Result:
    path = name.removeprefix("Benchmark").lstrip("_/") or name
    first, _, rest = path.partition("/")
    subject, operation = benchmark_names.split(path) or (first, benchmark_names.operation(rest))
    return blank(
        "micro", subject, operation, "time", "s", library=package, params=params, details={"benchmark": name}
    )


def _results(
    named: Result, rows: Sequence[Mapping[str, float]], elapsed: float | None, clock: float | None
) -> Iterator[Result]:
    counters = defaultdict(list)
    for row in rows:
        for unit, value in row.items():
            if unit != _TIME and is_figure(value):
                counters[unit].append(value)
    means = {unit: statistics.fmean(values) for unit, values in counters.items()}
    time = replace(named, details={**named.details, "counters": means})
    if not any(_TIME in row for row in rows):
        yield without_figure(time, "skipped", "it reports no ns/op.")
        return
    seconds = [row.get(_TIME, -1) * 1e-9 for row in rows]
    if not all(map(is_figure, seconds)):
        yield without_figure(time, "failed", "its time is missing, or not a number.")
        return
    spent = [row["iterations"] * each for row, each in zip(rows, seconds, strict=True)]
    if not all(row["iterations"] for row in rows):
        yield contradicted(time, "the file contradicts itself: it has a time, but no iterations.")
    elif elapsed is not None and max(spent) > elapsed * 1.01 + 0.001:
        yield contradicted(
            time, "the file contradicts itself: its iterations take longer than the whole test."
        )
    else:
        yield sampled(time, seconds)
        if all(is_figure(row.get(_CYCLES)) for row in rows):
            cycles = replace(time, metric="cycles", unit="cycles")
            held = (
                against_time(replace(cycles, value=row[_CYCLES]), each, clock=clock)
                for row, each in zip(rows, seconds, strict=True)
            )
            wrong = next((result for result in held if result.status != "ok"), None)
            yield wrong or sampled(cycles, [row[_CYCLES] for row in rows])
