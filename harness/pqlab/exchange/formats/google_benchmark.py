"""Google Benchmark's JSON, and the rows of its CSV too. A repetition is a sample; a statistic is none."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from pqlab.config.validation import validated
from pqlab.exchange.formats import benchmark_names, names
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
from pqlab.stats.intervals import around, t_quantile, with_interval

TOOL = "Google Benchmark"
STATISTIC = re.compile(
    r"(.+)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL
)  # Before 1.5, only the name tells.
_OPERATION_IS = (
    "Google Benchmark gives the mean wall time of one pass of a benchmark's loop, in one thread. The "
    "benchmark's author chose whether that has key import and randomness in it. Its counter CYCLES is core "
    "cycles in user mode."
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_SETTING = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats):[\d.]+|(real|manual|process)_time|threads:1"
)
_THREADS = re.compile(r"/threads:([0-9]{1,9})(?![0-9])")
_RELEASE = re.compile(r"v?([1-9][0-9]{0,3})\.([0-9]{1,4})\.([0-9]{1,4})(-[0-9]+-g)?")
_FACTS = ("date", "num_cpus", "mhz_per_cpu", "cpu_scaling_enabled", "library_version", "library_build_type")
_CYCLES = "CYCLES"  # libpfm's name, as --benchmark_perf_counters takes it
_MEANS_MAY_DIFFER = 0.01
_LEAST_WALL_TIME, _MOST_WALL_TIME = 0.75, 1.25  # of a busy thread that has a core, over its CPU time


class BenchmarkRow(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    label: str = ""
    family_index: int | None = None
    per_family_instance_index: int | None = None
    repetitions: int = 0
    repetition_index: int | None = None
    threads: int | None = None
    iterations: float | None = None
    real_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""

    def figure(self, name: str) -> float:
        """A time in seconds, or a counter. NaN where the row has none."""
        value: Any = self.real_time if name == "real_time" else (self.model_extra or {}).get(name)
        scale = _SECONDS[self.time_unit] if name in ("real_time", "cpu_time") else 1
        return float(value * scale) if is_figure(value) else math.nan


@dataclass
class _Benchmark:
    name: str
    label: str
    repetitions: list[BenchmarkRow] = field(default_factory=list)
    statistics: dict[str, BenchmarkRow] = field(default_factory=dict)
    indices: set[int | None] = field(default_factory=set)  # of its repetitions

    @property
    def timed(self) -> list[BenchmarkRow]:
        """The rows that its figures come from."""
        ran = [row for row in self.repetitions if not row.skipped]
        return ran or ([self.statistics["mean"]] if "mean" in self.statistics else [])

    @property
    def threads(self) -> int:
        named = _THREADS.search(self.name)
        given = self.timed[0].threads
        return given if given and is_figure(given) else int(named[1]) if named else 1

    def mean(self, figure: str) -> float:
        return statistics.fmean(row.figure(figure) for row in self.timed) if self.timed else math.nan

    @property
    def busy_seconds(self) -> float:
        """The time in which its cycles were counted."""
        return self.mean("cpu_time") if self.mean("cpu_time") > 0 else self.mean("real_time")


def recognises(document: dict[str, Any]) -> bool:
    return "benchmarks" in document


def read(source: ImportFile, documents: Sequence[Any]) -> Iterator[Batch]:
    for document in documents:
        context, written = document.get("context", {}), document["benchmarks"]
        if not isinstance(written, list) or not isinstance(context, dict):
            raise source.error("", '"benchmarks" must be a list, and "context" an object')
        rows = [row_of(source, f"benchmark {number}", each) for number, each in enumerate(written, start=1)]
        yield batch(context, rows)


def row_of(source: ImportFile, place: str, fields: Any) -> BenchmarkRow:
    row = validated(BenchmarkRow, fields, f"{source.path}, {place}")
    if row.time_unit not in _SECONDS:
        raise source.error(place, f'unknown time_unit "{row.time_unit:.20}"')
    if max(len(row.run_name or row.name), len(row.label)) > MAX_NAME_CHARACTERS:
        raise source.error(place, f"its name or label is over {MAX_NAME_CHARACTERS} characters")
    return row


def batch(context: Mapping[str, Any], rows: Sequence[BenchmarkRow], warnings: Sequence[str] = ()) -> Batch:
    benchmarks = _benchmarks(rows)
    clock = usual_clock((each.mean(_CYCLES), each.busy_seconds) for each in benchmarks)
    results = []
    for benchmark, named in zip(benchmarks, _named(benchmarks), strict=True):
        results.append(time := _time(named, benchmark, context))
        if any(_CYCLES in (row.model_extra or {}) for row in benchmark.timed):
            results.append(_cycles(time, benchmark, clock))
    if context.get("cpu_scaling_enabled") is True:
        warnings = [
            *warnings,
            "it was measured with the CPU's clock free to move, so its times may be noisy.",
        ]
    return Batch(
        tool=TOOL,
        results=results,
        stamp=context.get("date"),
        facts={name: context[name] for name in _FACTS if name in context},
        warnings=warnings,
        machine=_machine(context),
        operation_is=_OPERATION_IS,
    )


def _machine(context: Mapping[str, Any]) -> Machine:
    """It has no model of the CPU. The last cache tells apart most machines that share a host's name."""
    host, count, caches = context.get("host_name"), context.get("num_cpus"), context.get("caches")
    parts = [f"{count} CPU{'' if count == 1 else 's'}"] if is_figure(count) else []
    last = caches[-1] if isinstance(caches, list) and caches and isinstance(caches[-1], dict) else {}
    if is_figure(last.get("size")) and is_figure(last.get("level")):
        parts.append(f"{last['size'] / 2**20:g} MiB L{last['level']}")
    return Machine(host=host if isinstance(host, str) else None, cpu=", ".join(parts))


def _benchmarks(rows: Sequence[BenchmarkRow]) -> list[_Benchmark]:
    """Rows of one name are of one benchmark only if their family and label agree, and none comes twice."""
    found: list[_Benchmark] = []
    latest: dict[object, _Benchmark] = {}
    repeated = set()
    for row in rows:
        name, statistic = row.run_name or row.name, row.aggregate_name
        if row.run_type != "iteration" and not statistic and (old := STATISTIC.fullmatch(row.name)):
            name, statistic = old.groups()
        instance = name, row.family_index, row.per_family_instance_index
        label = " ".join(printable(row.label).split())
        known = latest.get((instance, label))
        # Where its repetitions differ in their labels, the statistics have none, and are of no one result.
        if statistic in ("BigO", "RMS") or (statistic and not known and instance in repeated):
            continue
        if not known or (
            statistic in known.statistics if statistic else row.repetition_index in known.indices
        ):
            known = latest[instance, label] = _Benchmark(name, label)
            found.append(known)
        if statistic:
            known.statistics[statistic] = row
        else:
            known.repetitions.append(row)
            known.indices |= {row.repetition_index} - {None}
            repeated.add(instance)
    return found


def _named(benchmarks: Sequence[_Benchmark]) -> list[Result]:
    """A blank result for each, and no two alike."""
    results = [_blank(each.name, each.label) for each in benchmarks]
    spellings = defaultdict(set)
    for result, benchmark in zip(results, benchmarks, strict=True):
        spellings[result.key].add(benchmark.name)
    totals = Counter((each.name, each.label) for each in benchmarks)
    seen = Counter[tuple[str, str]]()
    for at, (result, benchmark) in enumerate(zip(results, benchmarks, strict=True)):
        apart: dict[str, object] = {"benchmark": benchmark.name} if len(spellings[result.key]) > 1 else {}
        if totals[twin := (benchmark.name, benchmark.label)] > 1:
            seen[twin] += 1
            apart["family"] = seen[twin]
        results[at] = replace(result, params={**result.params, **apart})
    return results


def _blank(name: str, label: str) -> Result:
    """`BM_MlKem768_Encaps/real_time` is ML-KEM-768's encaps. Arguments and threads stay in the operation."""
    first, *others = name.split("/")
    others = [part for part in others if not _SETTING.fullmatch(part)]
    path = "/".join([first, *others]).removeprefix("BM_")
    params = {"label": label} if label else {}
    if found := benchmark_names.split(path):
        if names.algorithm(found[0]) and benchmark_names.names_another(label, found[0]):
            found, params = (f"{found[0]} ({label})", found[1]), {}
    elif (" " not in label or names.algorithm(label)) and benchmark_names.split(label):
        found, params = benchmark_names.split(f"{label}/{path}"), {}
    subject, operation = found or (first, benchmark_names.operation("/".join(others)))
    return blank("micro", subject, operation, "time", "s", params=params)


def _time(result: Result, benchmark: _Benchmark, context: Mapping[str, Any]) -> Result:
    if failed := [row for row in benchmark.repetitions if row.error_occurred]:
        return without_figure(result, "failed", f"the benchmark failed: {failed[0].error_message}")
    if not benchmark.timed:
        skipped = [f"it skipped itself: {row.skip_message}" for row in benchmark.repetitions]
        return without_figure(result, "skipped", skipped[0] if skipped else "the file has no mean of it.")
    if not all(is_figure(row.figure("real_time")) for row in benchmark.timed):
        return without_figure(result, "failed", "its time is missing, or not a number.")
    result = replace(result, details={"benchmark": benchmark.name, "counters": _counters(benchmark.timed)})
    if any(row.iterations is not None and row.iterations < 1 for row in benchmark.timed):
        return contradicted(result, "the file contradicts itself: it has a time, but no iterations.")
    if benchmark.threads == 1:
        return _figure(result, benchmark, "real_time")
    return _of_threads(result, benchmark, context)


def _of_threads(result: Result, benchmark: _Benchmark, context: Mapping[str, Any]) -> Result:
    """Before 1.9, the wall time was divided by the number of threads. A thread's CPU time never was."""
    is_divided, threads, cpu = _divides_by_threads(context), benchmark.threads, benchmark.mean("cpu_time")
    is_comparable = cpu > 0 and not {"process_time", "manual_time"} & set(benchmark.name.split("/"))
    wall = benchmark.mean("real_time") / cpu if is_comparable else math.nan
    if is_divided is None:
        if not wall <= _MOST_WALL_TIME:
            why = (
                "before version 1.9, Google Benchmark divided the time by the number of threads,"
                " and the file does not give the version."
            )
            return without_figure(result, "skipped", why)
        is_divided = wall < _LEAST_WALL_TIME
    factor = threads if is_divided else 1
    if wall * factor < _LEAST_WALL_TIME:
        return contradicted(result, "the file contradicts itself: a thread has more CPU time than wall time.")
    return _figure(result, benchmark, "real_time", factor)


def _divides_by_threads(context: Mapping[str, Any]) -> bool | None:
    if "library_version" not in context:  # It has been there since 1.8.4.
        return True if "library_build_type" in context else None
    release = _RELEASE.match(str(context["library_version"]))
    if not release or (release.groups()[:3] == ("1", "8", "5") and release[4]):  # It changed after that tag.
        return None
    return (int(release[1]), int(release[2])) < (1, 9)


def _cycles(time: Result, benchmark: _Benchmark, clock: float | None) -> Result:
    bare = replace(time, samples=(), ci_low=None, ci_high=None)
    result = replace(bare, metric="cycles", unit="cycles", counter="pmu")
    if time.status != "ok":
        return result
    if benchmark.threads > 1:
        return without_figure(result, "skipped", "its threads share one counter of cycles.")
    if "manual_time" in benchmark.name.split("/"):
        return without_figure(
            result, "skipped", "its cycles cover the whole loop, but its time covers only a part."
        )
    if not all(is_figure(row.figure(_CYCLES)) for row in benchmark.timed):
        return without_figure(result, "failed", "its count of cycles is missing, or not a number.")
    for row in benchmark.timed:
        seconds = row.figure("cpu_time") if row.figure("cpu_time") > 0 else row.figure("real_time")
        held = against_time(replace(result, value=row.figure(_CYCLES)), seconds, clock=clock)
        if held.status != "ok":
            return held
    return _figure(result, benchmark, _CYCLES)


def _figure(result: Result, benchmark: _Benchmark, name: str, factor: int = 1) -> Result:
    """From the repetitions if the file has them, and else from their statistics."""
    timed, mean = benchmark.timed, benchmark.statistics.get("mean")
    stated = {statistic: row.figure(name) for statistic, row in benchmark.statistics.items()}
    own, slack = benchmark.mean(name), benchmark.mean(name) * _MEANS_MAY_DIFFER
    if timed[0] is not mean:
        is_of_these = mean and mean.iterations in (len(timed), timed[0].iterations)
        if is_of_these and abs(stated["mean"] - own) > slack:
            return contradicted(
                result, "the file contradicts itself: its mean is not that of its repetitions."
            )
        return sampled(result, [row.figure(name) * factor for row in timed])
    if own + slack < stated.get("min", 0) or own - slack > stated.get("max", math.inf):
        return contradicted(
            result, "the file contradicts itself: its mean is not between its min and its max."
        )
    result = replace(result, value=own * factor)
    # The samples are gone, but their number and deviation give the interval that they would have.
    count, deviation = (
        timed[0].iterations,
        stated.get("stddev", math.nan),
    )  # of the repetitions that succeeded
    if not (timed[0].run_type and count and is_figure(count) and is_figure(deviation)):
        return result
    if not 2 <= count <= (timed[0].repetitions or count):
        return result
    margin = t_quantile(count - 1, 0.95) * deviation / math.sqrt(count)
    details = {**result.details, "repetitions": round(count)}
    return with_interval(replace(result, details=details), around(result.number, margin / own if own else 0))


def _counters(rows: Sequence[BenchmarkRow]) -> dict[str, float]:
    """The mean of each. The file does not give a unit, or say which are sums, so they are no results."""
    values = defaultdict(list)
    for row in rows:
        for name in row.model_extra or {}:
            if not math.isnan(value := row.figure(name)):
                values[name].append(value)
    return {name: statistics.fmean(each) for name, each in values.items()}
