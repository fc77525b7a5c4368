"""Google Benchmark's JSON. A repetition is a sample; a row of statistics is none."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from pqlab.config.validation import validated
from pqlab.exchange.formats import names
from pqlab.exchange.formats.base import (
    MAX_NAME_CHARACTERS,
    Batch,
    ImportFile,
    blank,
    is_figure,
    sampled,
    without_figure,
)
from pqlab.model.records import Result
from pqlab.stats.intervals import around, t_quantile, with_interval

TOOL = "Google Benchmark"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_STATISTIC = re.compile(
    r"(.+)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL
)  # Before 1.5, only the name tells.
_SETTING = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats):[\d.]+|(real|manual|process)_time|threads:1"
)
_WORDS_IN_AN_ALGORITHM = 6
_FACTS = ("date", "num_cpus", "mhz_per_cpu", "cpu_scaling_enabled", "library_version", "library_build_type")
_NO_COUNTERS = ("family_index", "per_family_instance_index", "repetition_index", "threads")


class _Row(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    repetitions: int = 0
    iterations: float = 0
    real_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


def recognises(document: dict[str, Any]) -> bool:
    return "benchmarks" in document


def read(source: ImportFile, documents: Sequence[Any]) -> Iterator[Batch]:
    for document in documents:
        context, written = document.get("context", {}), document["benchmarks"]
        if not isinstance(written, list) or not isinstance(context, dict):
            raise source.error("", '"benchmarks" must be a list, and "context" an object')
        rows: dict[str, dict[str | None, list[_Row]]] = defaultdict(lambda: defaultdict(list))
        for number, fields in enumerate(written, start=1):
            row = _row(source, number, fields)
            name, statistic = row.run_name or row.name, row.aggregate_name
            if row.run_type != "iteration" and not statistic and (old := _STATISTIC.fullmatch(row.name)):
                name, statistic = old.groups()
            if statistic not in ("BigO", "RMS"):
                rows[name][statistic].append(row)
        warnings = []
        if context.get("cpu_scaling_enabled") is True:
            warnings.append("it was measured with the CPU's clock free to move, so its times may be noisy.")
        yield Batch(
            tool=TOOL,
            results=[_result(name, by_statistic) for name, by_statistic in rows.items()],
            stamp=context.get("date"),
            facts={name: context[name] for name in _FACTS if name in context},
            warnings=warnings,
        )


def _row(source: ImportFile, number: int, fields: Any) -> _Row:
    row = validated(_Row, fields, f"{source.path}, benchmark {number}")
    if row.time_unit not in _SECONDS:
        raise source.error(f"benchmark {number}", f'unknown time_unit "{row.time_unit:.20}"')
    if len(row.run_name or row.name) > MAX_NAME_CHARACTERS:
        raise source.error(f"benchmark {number}", f"its name is over {MAX_NAME_CHARACTERS} characters")
    return row


def _result(name: str, rows: dict[str | None, list[_Row]]) -> Result:
    result = blank("micro", *_subject_and_operation(name), "time", "s")
    repetitions = rows.get(None, [])
    if failed := [row for row in repetitions if row.error_occurred]:
        return without_figure(result, "failed", f"the benchmark failed: {failed[0].error_message}")
    timed = [row for row in repetitions if not row.skipped] or rows.get("mean", [])[:1]
    if not timed:
        why = (
            f"it skipped itself: {repetitions[0].skip_message}"
            if repetitions
            else "the file has no mean of it."
        )
        return without_figure(result, "skipped", why)
    seconds = list(map(_seconds, timed))
    if not all(map(is_figure, seconds)):
        return without_figure(result, "failed", "its time is missing, or not a number.")
    result = replace(result, details={"benchmark": name, "counters": _counters(timed)})
    if timed[0] in repetitions:
        return sampled(result, seconds)
    return _from_statistics(replace(result, value=seconds[0]), timed[0], rows.get("stddev", []))


def _from_statistics(result: Result, mean: _Row, deviations: Sequence[_Row]) -> Result:
    """The samples are gone, but their number and deviation give the interval that they would have."""
    count = mean.iterations if mean.run_type else 0  # of the repetitions that succeeded
    deviation = _seconds(deviations[0]) if deviations else math.nan
    if not (is_figure(count) and 2 <= count <= (mean.repetitions or count) and is_figure(deviation)):
        return result
    value, margin = _seconds(mean), t_quantile(count - 1, 0.95) * deviation / math.sqrt(count)
    details = {**result.details, "repetitions": round(count)}
    return with_interval(replace(result, details=details), around(value, margin / value if value else 0))


def _seconds(row: _Row) -> float:
    return math.nan if row.real_time is None else row.real_time * _SECONDS[row.time_unit]


def _counters(rows: Sequence[_Row]) -> dict[str, float]:
    """The mean of each. The file does not give a unit, or say which are sums, so they are no results."""
    values = defaultdict(list)
    for row in rows:
        for name, value in (row.model_extra or {}).items():
            if name not in _NO_COUNTERS and is_figure(value):
                values[name].append(value * _SECONDS[row.time_unit] if name == "cpu_time" else value)
    return {name: statistics.fmean(each) for name, each in values.items()}


def _subject_and_operation(name: str) -> tuple[str, str]:
    """`BM_MlKem768_Encaps/real_time` is ML-KEM-768's encaps. Arguments stay in the operation."""
    first, *others = name.split("/")
    parts = [first, *(part for part in others if not _SETTING.fullmatch(part))]
    text = "/".join(parts).removeprefix("BM_")
    words = list(re.finditer(r"[A-Za-z0-9+]+", text))
    for length in range(_WORDS_IN_AN_ALGORITHM, 0, -1):
        for begin, end in zip(words, words[length - 1 :], strict=False):
            if algorithm := names.algorithm(text[begin.start() : end.end()]):
                rest = (side.strip("/_-<>, ") for side in (text[: begin.start()], text[end.end() :]))
                return algorithm, "/".join(
                    map(names.operation, "/".join(filter(None, rest)).split("/"))
                ) or "run"
    return first, "/".join(map(names.operation, parts[1:])) or "run"
