"""The CSV of pqm4 and its kin for other microcontrollers: tables of speed, stack, hashing and code size.

A mean comes with its least and greatest execution. Those are no interval of the mean, so there is none.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.exchange.formats import names, tool_csv
from pqlab.exchange.formats.base import Batch, ImportFile, Machine, blank, contradicted, sampled
from pqlab.exchange.formats.tool_csv import Dialect, ToolRow
from pqlab.model.records import Result

TOOL = "pqm4"
_OPERATION_IS = (
    "pqm4 gives the mean core cycles of one call on a microcontroller, from keys in bytes and with "
    "randomness drawn in the call. It signs 59 bytes. Its stack is the most that a call took, and its code "
    "size leaves out shared hashing code. The file does not name the board: give --platform."
)
_MEASURE = re.compile(r"(.+) \[(cycles\] \(mean\)|bytes\]|%\])")
_EXECUTIONS = re.compile(r"(.+) \(([0-9][0-9,]{0,11}) executions?\)", re.IGNORECASE)
_NAMING = ("scheme", "implementation")
_TOTAL = "total [bytes]"
_SECTIONS = {".text [bytes]": "text_size", ".data [bytes]": "data_size", ".bss [bytes]": "bss_size"}


def _is_header(columns: Sequence[str]) -> bool:
    return set(_NAMING) <= set(columns) and any(map(_MEASURE.fullmatch, columns))


_DIALECT = Dialect("implementation", _is_header)


def recognises(text: str) -> bool:
    return bool(_DIALECT.separator(text))


def read(source: ImportFile) -> Iterator[Batch]:
    results: list[Result] = []
    warnings, strays = [], []
    for table in tool_csv.tables(source, _DIALECT):
        measures = [found for column in table.columns if (found := _MEASURE.fullmatch(column))]
        known = {each[0].replace("(mean)", end) for each in measures for end in ("(min)", "(max)")}
        telling, left = table.own_columns({*_NAMING, *known, *(each[0] for each in measures)}, _NAMING)
        warnings += left
        strays += table.strays
        for row in table.rows:
            if not any(row.cells[column] for column in ("implementation", *(each[0] for each in measures))):
                continue  # a section's title
            named = _blank(row, telling)
            results += _sizes(named, row)
            results += (
                _result(replace(named, operation=names.operation(each[1])), row, each[0])
                for each in measures
                if each[0] not in (*_SECTIONS, _TOTAL)
            )
    yield Batch(
        tool=TOOL,
        results=results,
        warnings=[*dict.fromkeys(warnings), *tool_csv.left_out(strays)],
        machine=Machine(cpu="microcontroller"),
        operation_is=_OPERATION_IS,
    )


def _blank(row: ToolRow, telling: Sequence[str]) -> Result:
    scheme, details = row.text("scheme"), {}
    if counted := _EXECUTIONS.fullmatch(scheme):
        scheme, details = counted[1], {"executions": int(counted[2].replace(",", ""))}
    params = row.params(telling)
    subject, variant = names.algorithm(scheme) or scheme, row.text("implementation")
    return blank(
        "micro",
        subject,
        "all",
        "code_size",
        "B",
        library=TOOL,
        variant=variant,
        params=params,
        details=details,
    )


def _result(named: Result, row: ToolRow, column: str) -> Result:
    value = row.number(column)
    if column.endswith("[bytes]"):
        return sampled(replace(named, metric="stack"), [value])
    if column.endswith("[%]"):
        share = replace(named, metric="hashing_share", unit="ratio")
        if value > 100:
            return contradicted(share, f"the file contradicts itself: {value:g}% of a call is hashing.")
        return sampled(share, [value / 100])
    ends = {end: column.replace("(mean)", f"({end})") for end in ("min", "max")}
    limits = {end: row.number(name) for end, name in ends.items() if name in row.cells}
    cycles = replace(
        named, metric="cycles", unit="cycles", counter="core", details={**named.details, **limits}
    )
    if not limits.get("min", value) <= value <= limits.get("max", value):
        return contradicted(
            cycles, "the file contradicts itself: its mean is not between its min and its max."
        )
    if named.details.get("executions") == 1 and len(set(limits.values())) > 1:
        return contradicted(cycles, "the file contradicts itself: one execution has both a min and a max.")
    if not value or named.details.get("executions") == 0:
        return contradicted(cycles, "no cycles were counted.")
    return sampled(cycles, [value])


def _sizes(named: Result, row: ToolRow) -> list[Result]:
    """Of the code of all its operations together."""
    parts = {metric: row.number(column) for column, metric in _SECTIONS.items() if column in row.cells}
    sizes = {"code_size": row.number(_TOTAL), **parts} if _TOTAL in row.cells else parts
    if len(sizes) > len(_SECTIONS) and sum(parts.values()) != sizes["code_size"]:
        reason = "the file contradicts itself: its total is not the sum of .text, .data and .bss."
        return [contradicted(replace(named, metric=metric), reason) for metric in sizes]
    return [sampled(replace(named, metric=metric), [size]) for metric, size in sizes.items()]
