"""A row of wolfSSL's benchmark, from its text or its CSV. Each says one thing in several rounded forms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.exchange.formats import tool_csv
from pqlab.exchange.formats.rounded import Rounded
from pqlab.exchange.formats.tool_csv import Dialect, ToolRow

_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_MEMORY = r"(?:\s*\[[^\]]*\])?"
_OPERATIONS = re.compile(
    r"(?P<algorithm>\S.*?) (?P<size>[0-9]{1,9})(?: (?P<operation>[a-zA-Z]\S*(?: [a-zA-Z]\S*){0,3}?))??"
    r"(?: (?P<device>HW|SW))? (?P<count>[0-9]{1,12}) ops took"
    rf" (?P<took>{_NUMBER}) (?P<micro>[μµ]?)sec,(?: avg (?P<avg>{_NUMBER}) ms,)?"
    rf" (?P<rate>{_NUMBER}) ops/[μµ]?sec(?:, (?P<total>{_NUMBER}) cycles)?"
    rf"(?:,? (?P<cycles>{_NUMBER}) [Cc]ycles/op)?(?:, max duration .*)?{_MEMORY}"
)
_BYTES = re.compile(
    rf"(?P<algorithm>\S.*?)(?: ?(?P<device>HW|SW))? (?P<amount>{_NUMBER}) (?P<unit>[KkMmG]i?B|bytes)"
    rf" took (?P<took>{_NUMBER}) (?P<micro>micro)?seconds, (?P<rate>{_NUMBER}) (?P=unit)/[μµ]?s,?"
    rf"(?: [0-9]+ cycles,)?(?: Cycles per byte = (?P<cycles>{_NUMBER}))?(?:, max duration .*)?{_MEMORY}"
)
_POWERS = {"b": 0, "k": 1, "m": 2, "g": 3}
_BYTE_RATES = ("mb/s", "kb/s", "gb/s", "bytes/s")
_CLOCKS = (1e7, 1e10)  # Less than 1024 apart, so only one unit fits.


@dataclass(frozen=True, kw_only=True)
class WolfRow:
    algorithm: str
    size: int | None = None  # None where it is of bytes, and not of operations
    operation: str = ""
    device: str | None = None
    seconds: Sequence[Rounded]  # of an operation, or of a byte
    cycles: Sequence[Rounded] = ()


def is_of_operations(columns: Sequence[str]) -> bool:
    return {"algorithm", "key size", "operation", "ops/sec"} <= set(columns)


def _is_header(columns: Sequence[str]) -> bool:
    of_bytes = "algorithm" in columns[:2] and any(rate in columns for rate in _BYTE_RATES)
    return is_of_operations(columns) or (of_bytes and "subject" not in columns)


DIALECT = Dialect("algorithm", _is_header)


def of_text(line: str, *, mega_is_decimal: bool) -> WolfRow | None:
    """Old versions write MB for 2^20 bytes, and mB for a million."""
    if " ops took " in line and (found := _OPERATIONS.fullmatch(line)):
        scale, count = 1e-6 if found["micro"] else 1.0, Rounded(float(found["count"]))
        took = _rounded(found["took"], scale)
        seconds = [Rounded(scale).per(_rounded(found["rate"])), took.per(count) if count.value else took]
        cycles = [Rounded(float(found["total"])).per(count)] if found["total"] else []
        return WolfRow(
            algorithm=found["algorithm"],
            size=int(found["size"]),
            operation=found["operation"] or "",
            device=found["device"],
            seconds=seconds + ([_rounded(found["avg"], 1e-3)] if found["avg"] else []),
            cycles=cycles + ([_rounded(found["cycles"])] if found["cycles"] else []),
        )
    if "seconds, " in line and (found := _BYTES.fullmatch(line)):
        unit, scale = found["unit"], 1e-6 if found["micro"] else 1.0
        is_decimal = "i" not in unit and (mega_is_decimal or unit[0].islower())
        size = (1000 if is_decimal else 1024) ** _POWERS[unit[0].lower()]
        return WolfRow(
            algorithm=found["algorithm"],
            device=found["device"],
            seconds=[
                Rounded(scale).per(_rounded(found["rate"], size)),
                _rounded(found["took"], scale).per(_rounded(found["amount"], size)),
            ],
            cycles=[_rounded(found["cycles"])] if found["cycles"] else [],
        )
    return None


def _rounded(numeral: str, unit: float = 1.0) -> Rounded:
    return Rounded(float(numeral) * unit, 10 ** -len(numeral.partition(".")[2]) * unit)


def of_csv(row: ToolRow) -> WolfRow:
    def has(*columns: str) -> bool:
        return all(tool_csv.is_numeral(row.cells.get(column, "")) for column in columns)

    device = row.cells.get("hw/sw") or None
    if "key size" in row.cells:
        seconds = [Rounded(1).per(Rounded(row.number("ops/sec"), 1e-3))]
        seconds += [Rounded(row.number("avg ms") * 1e-3, 1e-6)] if has("avg ms") else []
        seconds += (
            [Rounded(row.number("secs"), 1e-3).per(Rounded(row.number("ops")))] if has("ops", "secs") else []
        )
        cycles = [Rounded(row.number("cycles/op"), 0.01)] if has("cycles/op") else []
        cycles += (
            [Rounded(row.number("cycles")).per(Rounded(row.number("ops")))] if has("cycles", "ops") else []
        )
        return WolfRow(
            algorithm=row.text("algorithm"),
            size=round(row.number("key size")),
            operation=row.cells["operation"],
            device=device,
            seconds=seconds,
            cycles=cycles,
        )
    cycles = [Rounded(row.number("cycles per byte"), 1e-6)] if has("cycles per byte") else []
    rate = row.number(next(column for column in _BYTE_RATES if column in row.cells))
    if has("bytes_total", "seconds_total"):
        seconds = [Rounded(row.number("seconds_total"), 1e-6).per(Rounded(row.number("bytes_total")))]
    else:
        # The header says MB/s, but each row is in MiB/s, KiB/s or B/s. Its cycles tell which.
        rates = [rate * 1024**power for power in range(4)]
        fitting = [each for each in rates if cycles and _CLOCKS[0] <= each * cycles[0].value <= _CLOCKS[1]]
        seconds = [Rounded(1 / each) for each in fitting]
    return WolfRow(algorithm=row.text("algorithm"), device=device, seconds=seconds, cycles=cycles)
