"""Google Benchmark's CSV. Only a row's name and place tell a repetition from a statistic."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pqlab.exchange.formats import google_benchmark, tool_csv
from pqlab.exchange.formats.base import Batch, ImportFile
from pqlab.exchange.formats.google_benchmark import STATISTIC, BenchmarkRow
from pqlab.exchange.formats.tool_csv import Dialect, ToolRow

_NEEDED = {"name", "iterations", "real_time", "time_unit"}
_TEXTS = ("name", "time_unit", "label", "error_occurred", "error_message", "")
_DIALECT = Dialect("real_time", _NEEDED.issubset, optional_after={*_NEEDED, *_TEXTS})
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{8}([-+][0-9:]{5}|Z)?")
_CPUS = re.compile(r"Run on \(([0-9]{1,6}) X ")
_CACHE = re.compile(r"L([0-9]) \w+ ([0-9]{1,9}) ?K")


def recognises(text: str) -> bool:
    return bool(_DIALECT.separator(text))


def read(source: ImportFile) -> Iterator[Batch]:
    for table in tool_csv.tables(source, _DIALECT):
        warnings = tool_csv.left_out(table.strays)
        for column in table.columns:
            cells = [cell for row in table.rows if (cell := row.cells.get(column))]
            if column not in _TEXTS and cells and not any(map(tool_csv.is_numeral, cells)):
                warnings.append(f'the column "{column:.40}" is left out.')
        # As in the JSON, `cycles` in lower case is the author's own counter, unless the header was retyped.
        counts_cycles = "cycles" not in table.written or "name" not in table.written
        rows = _rows(table.rows, counts_cycles)
        yield google_benchmark.batch(_context(table.above), list(rows), warnings)


def _context(lines: Sequence[str]) -> dict[str, Any]:
    """What it prints above the header, in the words of its JSON."""
    context: dict[str, Any] = {}
    for line in lines:
        if _DATE.fullmatch(line):
            context["date"] = line
        elif cpus := _CPUS.match(line):
            context["num_cpus"] = int(cpus[1])
        elif cache := _CACHE.match(line):
            context["caches"] = [{"level": int(cache[1]), "size": int(cache[2]) * 1024}]
        elif "CPU scaling is enabled" in line:
            context["cpu_scaling_enabled"] = True
    return context


def _rows(rows: Sequence[ToolRow], counts_cycles: bool) -> Iterator[BenchmarkRow]:
    """It writes a mean below two or more repetitions. Rows of one name that have none are not repetitions."""
    named = {row.text("name") for row in rows}
    mean: dict[str, Any] = {}  # the row of the mean, while statistics follow it
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row.cells["name"])]
    for group, following in itertools.zip_longest(groups, groups[1:]):
        name = group[0].cells["name"]
        first_repetition = len(group)
        if following and following[0].cells["name"] == f"{name}_mean":
            first_repetition = _first_repetition(group, following[0], f"{name}_cv" in named)
        for at, row in enumerate(group):
            fields = _fields(row, counts_cycles)
            is_own_statistic = mean and name.startswith(f"{mean['run_name']}_")
            if known := STATISTIC.fullmatch(name):
                fields |= {"run_name": known[1], "aggregate_name": known[2]}
                # With `cv` in it, the file is new enough for "iterations" to be the number of repetitions.
                fields["run_type"] = "aggregate" if f"{known[1]}_cv" in named else None
                mean = fields if known[2] == "mean" else mean
            elif is_own_statistic and fields.get("iterations") == mean.get("iterations"):
                statistic = name.removeprefix(f"{mean['run_name']}_")
                fields |= {"run_name": mean["run_name"], "aggregate_name": statistic}
            else:
                mean = {}
                fields["run_type"] = "iteration"
                if "iterations" in fields:
                    fields["repetition_index"] = max(at - first_repetition, 0)
            # A statistic that is a ratio has no unit.
            is_a_time = "real_time" in fields and fields.get("aggregate_name") in (None, "mean", "stddev")
            if is_a_time or row.cells["time_unit"]:
                fields["time_unit"] = row.text("time_unit").casefold()
            if fields.get("aggregate_name") not in ("BigO", "RMS"):
                yield google_benchmark.row_of(row.source, f"line {row.line}", fields)


def _first_repetition(group: Sequence[ToolRow], mean: ToolRow, counts_repetitions: bool) -> int:
    """Of those that the mean is of. Rows above it are of another benchmark with the same name."""
    timed = [at for at, row in enumerate(group) if row.cells["iterations"]]
    count = round(mean.number("iterations")) if counts_repetitions else 0
    return timed[-count] if 0 < count <= len(timed) else 0


def _fields(row: ToolRow, counts_cycles: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": row.cells["name"], "label": row.cells.get("label", "")}
    failed, message = row.cells.get("error_occurred", "").casefold(), row.cells.get("error_message", "")
    if failed == "false" and not row.cells["real_time"]:
        return fields | {"skipped": True, "skip_message": message}
    if failed not in ("", "false"):
        return fields | {"error_occurred": True, "error_message": message}
    if row.cells["name"].endswith(("_BigO", "_RMS")):
        return fields
    for column, cell in row.cells.items():
        if column in ("iterations", "real_time") and cell.casefold().lstrip("-") not in ("nan", "inf"):
            fields[column] = row.number(column)
        elif column not in (*_TEXTS, *BenchmarkRow.model_fields) and tool_csv.is_numeral(cell):
            name = "CYCLES" if column == "cycles" and counts_cycles else column
            fields[name] = None if cell.startswith("-") else row.number(column)
    return fields
