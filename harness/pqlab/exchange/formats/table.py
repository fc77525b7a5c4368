"""A CSV file: a row for each sample, or for each whole result if it has intervals, as an export has."""

import functools
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from pqlab.config import reading
from pqlab.exchange.formats import names, numbers, sheet
from pqlab.exchange.formats.base import (
    LARGEST,
    MAX_RESULTS,
    SMALLEST,
    Batch,
    Decimal,
    ImportFile,
    blank,
    is_figure,
    sampled,
)
from pqlab.exchange.formats.sheet import Sheet, SheetRow
from pqlab.model import kinds
from pqlab.model.records import Bound, Origin, Result, Sample
from pqlab.model.verdicts import Status

TOOL = "CSV"
REQUIRED = ("subject", "operation", "metric", "unit", "value")
_NAMES = ("platform", "library", "variant", "build_id", "testbed", "data_plane", "generator", "counter")
_TYPED = ("subject", "operation", "metric", *_NAMES)
_CHOICES: dict[str, Collection[str]] = {
    "origin": get_args(Origin),
    "kind": kinds.TABLE,
    "status": get_args(Status),
    "bound": get_args(Bound),
}
_FIGURES = ("value", "ci_low", "ci_high", "expected")
_PARAMS = ("frame", "message_bytes", "direction", "streams")  # These need no "params." before them.
_OF_A_WHOLE_RESULT = (
    "result_id",
    "run_id",
    "label",
    "started_at",
    "n",
    "evidence",
    "sample_values",
    "disturbed",
)
_OF_A_SAMPLE = ("sample", "seq", "trial", "repetition", "run", "id", "date", "note", "notes", "comment")
_NAMING = {"subject", "operation", "metric", *_NAMES, *_CHOICES, *_PARAMS, "params", "reason"}
_KNOWN = {*_NAMING, "unit", *_FIGURES, *_OF_A_WHOLE_RESULT, *_OF_A_SAMPLE}


def read(source: ImportFile) -> Batch | None:
    """None if there is no table of ours in it."""
    table = sheet.find(source, REQUIRED)
    if table is None:
        return None
    numerals = (
        (line, numbers.split(row[name])[0]) for line, row in table.rows for name in _FIGURES if name in row
    )
    decimal = numbers.decimal_mark(source, numerals, table.separator)
    whole = not {"ci_low", "ci_high"}.isdisjoint(table.columns)
    blanks: dict[tuple[tuple[str, str], ...], tuple[Result, object]] = {}  # Most rows repeat their names.
    naming = [name for name in table.columns if name in _NAMING or name.startswith("params.")]
    results: list[Result] = []
    pools: dict[object, tuple[Result, list[float], list[SheetRow]]] = {}
    first_spelling = _speller()
    for line, row in table.rows:
        if not whole:  # An export's names are exact.
            row.update({name: first_spelling(name, row[name]) for name in _TYPED if name in row})
        try:
            named = tuple((name, row.get(name, "")) for name in naming)
            unit = _unit_of(row)
            if (key := (*named, ("", unit))) not in blanks:
                result = _blank(f"{source.path}, line {line}", row, unit)
                blanks[key] = result, result.key
            result, alike = blanks[key]
            if whole or result.status != "ok":
                results.append(_whole(f"{source.path}, line {line}", result, row, unit, decimal))
            else:
                _, values, rows = pools.setdefault(alike, (result, [], []))
                values.append(_figure(row, "value", unit, decimal))
                rows.append(row)
        except ValueError as error:
            raise source.error(f"line {line}", str(error)) from None
        if len(results) + len(pools) > MAX_RESULTS:
            raise source.error("", f"the file is over the limit of {MAX_RESULTS:,} results")
    results += [sampled(result, values) for result, values, _ in pools.values()]
    return Batch(tool=TOOL, results=results, warnings=list(_warnings(table, [p[2] for p in pools.values()])))


def _speller() -> Callable[[str, str], str]:
    """`ACME` below `Acme` is one name, typed twice. Apart, each would have half of the samples."""
    seen: dict[tuple[str, str], str] = {}

    @functools.cache
    def first(column: str, name: str) -> str:
        folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        return seen.setdefault((column, folded), unicodedata.normalize("NFC", name))

    return first


def _unit_of(row: SheetRow) -> str:
    """In its column, or after the value. A count of cycles needs none."""
    counted = metric if (metric := names.metric(row.get("metric", ""))) in ("cycles", "instructions") else ""
    return row.get("unit") or numbers.split(row.get("value", ""))[1] or counted


def _unit(row: SheetRow, written: str) -> tuple[float, str]:
    """Its size, and its base unit. An export also has units that only pqlab writes, such as `SAs`."""
    try:
        return names.unit(written)
    except ValueError:
        if "result_id" not in row:
            raise
        return 1.0, written


def _blank(place: str, row: SheetRow, unit: str) -> Result:
    for name in ("subject", "operation", "metric"):
        if name not in row:
            raise ValueError(f'"{name}" is empty. Each row needs its own, also where cells were merged')
    operation, metric = names.operation(row["operation"]), names.metric(row["metric"])
    if not unit:
        raise ValueError('"unit" is empty')
    base = _unit(row, unit)[1]
    if "result_id" not in row and names.UNITS.get(metric, base) != base:
        raise ValueError(f'{metric} is measured in {names.UNITS[metric]}, and not in "{unit}"')
    chosen: dict[str, Any] = {name: _choice(row, name) for name in _CHOICES if name in row}
    is_a_rate = base in ("bit/s", "packet/s") and not names.algorithm(row["subject"])
    is_tunnel = operation in names.TUNNEL_OPERATIONS or is_a_rate
    kind = chosen.pop("kind", "tunnel" if is_tunnel else "micro")
    if chosen.get("status", "ok") != "ok":
        chosen |= {"value": None, "reason": row.get("reason", "the file gives no reason.")}
    subject = (not kinds.TABLE[kind].shares_params and names.algorithm(row["subject"])) or row["subject"]
    given = {name: row[name] for name in _NAMES if name in row}
    return blank(kind, subject, operation, metric, base, params=_params(place, row), **given, **chosen)


def _choice(row: SheetRow, name: str) -> str:
    choices = _CHOICES[name]
    if row[name].casefold() not in choices:
        raise ValueError(f'{name} is one of {", ".join(choices)}, and not "{row[name]:.40}"')
    return row[name].casefold()


def _params(place: str, row: SheetRow) -> dict[str, Any]:
    params = reading.parse_json(f"{place}, params", row.get("params", "{}"))
    if not isinstance(params, dict):
        raise ValueError('"params" must be a JSON object')
    for name, cell in row.items():
        if name in _PARAMS or name.startswith("params."):
            is_count = cell.isascii() and cell.isdigit() and len(cell) < 20
            params[name.removeprefix("params.")] = int(cell) if is_count else cell
    return params


def _figure(row: SheetRow, name: str, unit: str, decimal: Decimal, *, signed: bool = False) -> float:
    if name not in row:
        raise ValueError(f'"{name}" is empty. Delete the row, or give it a column "status" that says skipped')
    numeral, own_unit = numbers.split(row[name])
    factor, base = _unit(row, unit)
    try:
        agrees = not own_unit or names.unit(own_unit) == (factor, base) or (own_unit, base) == ("%", "ratio")
    except ValueError:
        raise ValueError(f'"{row[name]:.40}" is not a number') from None
    if not agrees:
        raise ValueError(f'"{row[name]:.40}" is not in the row\'s unit, "{unit}"')
    figure = numbers.value(numeral, decimal) * (0.01 if own_unit == "%" else factor)
    if not is_figure(figure, signed=signed):
        raise ValueError(f'"{row[name]:.40}" is out of range: a figure is 0, or from {SMALLEST} to {LARGEST}')
    if names.metric(row["metric"]) == "loss" and name == "value" and figure > 1:
        raise ValueError(f'"{row[name]:.40}" is a loss of over 100%. Is its unit "%"?')
    return figure


def _whole(place: str, result: Result, row: SheetRow, unit: str, decimal: Decimal) -> Result:
    needed = ["value"] if result.status == "ok" else []
    wanted = [name for name in _FIGURES if name in needed or (name in row and (needed or name == "expected"))]
    figures: dict[str, Any] = {name: _figure(row, name, unit, decimal, signed=True) for name in wanted}
    bounds = [figures.get("ci_low"), figures.get("ci_high")]
    if bounds != [None, None] and (None in bounds or figures["ci_low"] > figures["ci_high"]):
        raise ValueError("an interval needs both ci_low and ci_high, in that order")
    factor = _unit(row, unit)[0]
    values = reading.parse_json(f"{place}, sample_values", row.get("sample_values", "[]"))
    if not isinstance(values, list) or not all(is_figure(value, signed=True) for value in values):
        raise ValueError('"sample_values" must be a JSON list of figures')
    disturbed = row.get("disturbed", "0")
    if disturbed not in ("0", "1"):
        raise ValueError(f'disturbed is 0 or 1, and not "{disturbed:.40}"')
    samples = tuple(Sample(value * factor) for value in values)
    return replace(
        result, samples=samples, details={"disturbed": True} if disturbed == "1" else {}, **figures
    )


def _warnings(table: Sheet, pools: Sequence[Sequence[SheetRow]]) -> Iterator[str]:
    if table.notes:
        lines = ", ".join(map(str, table.notes[:5])) + (" and more" if len(table.notes) > 5 else "")
        yield f"lines that have one cell, or begin with #, are left out as notes: {lines}."
    unknown = [
        name for name in table.columns if name and name not in _KNOWN and not name.startswith("params.")
    ]
    for name in unknown:
        if any(len({row.get(name) for row in rows}) > 1 for rows in pools):
            yield (
                f'the column "{name:.40}" is left out, so rows that differ only in it are samples of one'
                f' result. If it tells results apart, head it "params.{name:.40}".'
            )
        else:
            yield f'the column "{name:.40}" is left out.'
