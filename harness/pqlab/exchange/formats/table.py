"""A CSV file: a row for each sample, or for each whole result if it has intervals, as an export has."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from pqlab.config import reading
from pqlab.exchange.formats import columns, names, numbers, sheet
from pqlab.exchange.formats.base import (
    LARGEST,
    MAX_RESULTS,
    SETTINGS,
    SMALLEST,
    Batch,
    Decimal,
    ImportFile,
    against_time,
    blank,
    contradicted,
    is_figure,
    own_contradiction,
    sampled,
)
from pqlab.exchange.formats.sheet import Sheet, SheetRow
from pqlab.model import kinds
from pqlab.model.records import DOUBTS, OMISSIONS, Bound, Origin, Result, Sample
from pqlab.model.verdicts import Status
from pqlab.model.words import printable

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
    *DOUBTS,
)
_OF_A_SAMPLE = ("sample", "seq", "trial", "repetition", "run", "id", "date", "note", "notes", "comment")
_NAMING = {"subject", "operation", "metric", *_NAMES, *_CHOICES, *_PARAMS, "params", "reason"}
_KNOWN = {*_NAMING, "unit", *_FIGURES}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A param is shown in terminals.
_SIZE = re.compile(
    r"(\d{1,3}(?:[ ,]\d{3}){1,3}|\d{1,12})(?:[.,]0{1,2})?[ -]?(?:B|bytes?|octets?)?", re.IGNORECASE
)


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
    unknown = _unknown(table, whole=whole)
    blanks = _blanks(source, table, [] if whole else [*_TYPED, *unknown])  # An export's names are exact.
    other = columns.sort(
        unknown, ((result.key, row) for result, (_, row) in zip(blanks, table.rows, strict=True))
    )
    own = other.params
    results: list[Result] = []
    pools: dict[object, tuple[Result, list[float]]] = {}
    for result, (line, row) in zip(blanks, table.rows, strict=True):
        unit = _unit_of(row)
        try:
            if whole or result.status != "ok":
                results.append(
                    _whole(f"{source.path}, line {line}", _with(other, result, row), row, unit, decimal)
                )
            else:
                if (alike := (result.key, *map(row.get, own))) not in pools:
                    pools[alike] = _with(other, result, row), []
                pools[alike][1].append(_figure(row, "value", unit, decimal))
        except ValueError as error:
            raise source.error(f"line {line}", str(error)) from None
        if len(results) + len(pools) > MAX_RESULTS:
            raise source.error("", f"the file is over the limit of {MAX_RESULTS:,} results")
    results += [sampled(result, values) for result, values in pools.values()]
    if "result_id" not in table.columns:  # pqlab's own may be of an emulator, whose time is not its clock's.
        results = _held_to_time(results)
    return Batch(tool=TOOL, results=results, warnings=[*_notes(table), *other.warnings(_OF_A_SAMPLE)])


def _unknown(table: Sheet, *, whole: bool) -> list[str]:
    """Only an export's label is that of its run."""
    known = {*_KNOWN, *(_OF_A_WHOLE_RESULT if whole or "result_id" in table.columns else ())}
    if "result_id" not in table.columns:
        known.discard("label")
    filled = {name for _, row in table.rows for name in row}
    every = [*(name for name in table.columns if name in filled), *sorted(filled.difference(table.columns))]
    return [name for name in every if name not in known and not name.startswith("params.")]


def _blanks(source: ImportFile, table: Sheet, typed: Sequence[str]) -> list[Result]:
    """Each row's result, with no figure yet. Most rows repeat their names."""
    naming = [name for name in table.columns if name in _NAMING or name.startswith("params.")]
    first_spelling = _speller()
    made: dict[tuple[str | None, ...], Result] = {}
    found = []
    for line, row in table.rows:
        row.update({name: first_spelling(name, row[name]) for name in typed if name in row})
        if (key := (unit := _unit_of(row), *map(row.get, naming))) not in made:
            if len(made) > 2 * MAX_RESULTS:
                raise source.error("", f"the file is over the limit of {MAX_RESULTS:,} results")
            try:
                made[key] = _blank(f"{source.path}, line {line}", row, unit)
            except ValueError as error:
                raise source.error(f"line {line}", str(error)) from None
        found.append(made[key])
    return found


def _with(other: columns.OtherColumns, result: Result, row: SheetRow) -> Result:
    """With what the row has in the columns that are not ours."""
    params = {name: _param(name, row[name]) for name in other.params if name in row}
    settings = {printable(name): printable(row[name]) for name in other.settings if name in row}
    if clash := params.keys() & result.params.keys():
        raise ValueError(f'"{min(clash):.40}" is both a column and a param')
    if not params and not settings:
        return result
    return replace(
        result, params={**result.params, **params}, details={SETTINGS: settings} if settings else {}
    )


def _held_to_time(results: Sequence[Result]) -> list[Result]:
    """Where cycles and time contradict each other, nothing tells which of the two is right."""
    found = list(results)
    costs = [(place, r) for place, r in enumerate(results) if r.status == "ok" and r.origin == "imported"]
    counts = [(place, r) for place, r in costs if r.metric == "cycles"]
    times = [(place, r) for place, r in costs if r.metric == "time"] if counts else []
    totals = Counter(r.key for _, r in (*counts, *times))  # Whole rows may repeat a name.
    timed = {r.key.any_metric: place for place, r in times if totals[r.key] == 1}
    for place, cycles in counts:
        if totals[cycles.key] == 1 and (other := timed.get(cycles.key.any_metric)) is not None:
            found[place] = against_time(cycles, results[other].number)
            if reason := found[place].reason:
                found[other] = contradicted(results[other], reason)
    return found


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
            raise ValueError(f'"{name}" is empty. Fill it in on every row, also where cells were merged')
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
            params[name.removeprefix("params.")] = _param(name.removeprefix("params."), cell)
    return params


def _param(name: str, cell: str) -> int | str:
    """`64B` is the frame 64, and `IMIX` the frame `imix`, as in pqlab's own results."""
    if _CONTROL.search(name + cell):
        raise ValueError(f"{name!r:.40}, or its cell {cell!r:.40}, has a control character")
    if name in ("frame", "message_bytes", "datagram") and (size := _SIZE.fullmatch(cell)):
        return int(re.sub("[ ,]", "", size[1]))
    if name in ("frame", "direction") and cell.casefold() in ("imix", "forward", "reverse", "both"):
        return cell.casefold()
    return int(cell) if cell.isascii() and cell.isdigit() and len(cell) < 20 else cell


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
    samples = tuple(Sample(value * factor) for value in values)
    whole = replace(result, samples=samples, details={**result.details, **_doubts(row)}, **figures)
    if fault := own_contradiction(whole):
        raise ValueError(fault)
    return whole


def _doubts(row: SheetRow) -> dict[str, object]:
    """As a result's details hold them."""
    found: dict[str, object] = {}
    for name in ("disturbed", "lower_bound"):
        cell = row.get(name, "0")
        if cell not in ("0", "1"):
            raise ValueError(f'{name} is 0 or 1, and not "{cell:.40}"')
        if cell == "1":
            found[name] = True
    if omission := row.get("less_work", "").casefold():
        if omission not in OMISSIONS:
            raise ValueError(f'less_work is empty, {" or ".join(OMISSIONS)}, and not "{omission:.40}"')
        found[omission] = "left out"
    return found


def _notes(table: Sheet) -> Iterator[str]:
    if table.notes:
        lines = ", ".join(map(str, table.notes[:5])) + (" and more" if len(table.notes) > 5 else "")
        yield f"lines that have one cell, or begin with #, are left out as notes: {lines}."
