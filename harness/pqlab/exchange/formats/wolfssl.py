"""wolfSSL's `wolfcrypt/benchmark`, as text and with `-csv`. A launch is one sample."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pqlab.exchange.formats import names, tool_csv, wolfssl_rows
from pqlab.exchange.formats.base import (
    Batch,
    ImportFile,
    against_time,
    blank,
    contradicted,
    is_figure,
    sampled,
    usual_clock,
    without_figure,
)
from pqlab.exchange.formats.rounded import finest
from pqlab.exchange.formats.tool_csv import ToolRow
from pqlab.exchange.formats.wolfssl_rows import DIALECT, WolfRow
from pqlab.model.records import Result

TOOL = "wolfSSL"
_OPERATION_IS = (
    "wolfSSL gives the mean wall time of one call, with randomness drawn in the call. Its keys are decoded "
    "before the clock starts, and one key serves all calls. ML-DSA and Falcon sign 512 bytes. The file does "
    "not say which cycles they are; on x86-64 they are reference cycles."
)
_SIGN = re.compile(
    r"[0-9] ops took +[0-9]|[Bs] took +[0-9.]+ (?:micro)?seconds, +[0-9.]+ \w+/|wolfCrypt Benchmark \("
)
_LONGEST_LINE = 400
_VERSION = re.compile(r"wolfSSL version ([0-9]{1,3})\.([0-9]{1,3})\S*")
_BEGINNING = re.compile(r"wolfCrypt Benchmark \(block bytes ([0-9]{1,12})")
_THREADS = re.compile(r"CPUs: ([0-9]{1,6})")
_FAILURE = re.compile(r"Benchmark (.+) failed: (-?[0-9]+)")
_HEADINGS = re.compile(r"[-\s]*|A?[Ss]ymmetric Ciphers:|This format allows .*", re.IGNORECASE)
_MIB_SINCE = (5, 6)
_CUT = 'it has no line "Benchmark complete": the program stopped early, or the file is cut.'
_OPERATIONS = {"gen": "keygen", "agree": "derive", "enc": "encrypt", "dec": "decrypt"}
_CURVES = {"SECP256R1": "P256", "SECP384R1": "P384", "SECP521R1": "P521"}
_BY_SIZE = {
    "CURVE25519": "X25519",
    "CURVE448": "X448",
    "ED448": "Ed448",
    "FALCON1": "Falcon-512",
    "FALCON5": "Falcon-1024",
}


@dataclass
class _Launch:
    rows: list[WolfRow | tuple[int, dict[str, str]]] = field(default_factory=list)  # or a line's cells
    failures: dict[int, str] = field(default_factory=dict)  # by the row's place
    headers: dict[bool, list[str]] = field(default_factory=dict)  # by whether they are of operations
    facts: dict[str, str] = field(default_factory=dict)
    version: tuple[int, int] = (0, 0)
    block: int | None = None
    threads: int = 1
    counts_ticks: bool = False  # of a timer, as on AArch64
    strays: list[int] = field(default_factory=list)
    ended: bool = False


def recognises(text: str) -> bool:
    return bool(_SIGN.search(text) or DIALECT.separator(text))


def read(source: ImportFile) -> Iterator[Batch]:
    separator = DIALECT.separator(source.text)
    launches = [_Launch()]
    for number, line in enumerate(io.StringIO(source.text), start=1):
        _take(launches, number, line.removeprefix("###, ").strip("\n")[:_LONGEST_LINE], separator)
    cells = (row for launch in launches for row in launch.rows if isinstance(row, tuple))
    decimal = tool_csv.decimal_mark(source, cells, separator or ",", "avg ms")
    for launch in launches:
        rows = [
            wolfssl_rows.of_csv(ToolRow(source, *row, decimal)) if isinstance(row, tuple) else row
            for row in launch.rows
        ]
        clock = usual_clock(
            (row.cycles[0].value, row.seconds[0].value) for row in rows if row.cycles and row.seconds
        )
        cut = launch.block is not None and not launch.ended
        yield Batch(
            tool=TOOL,
            results=[
                r
                for at, row in enumerate(rows)
                for r in _results(launch, row, launch.failures.get(at), clock)
            ],
            facts=launch.facts,
            warnings=[*tool_csv.left_out(launch.strays), *([_CUT] if cut else [])],
            operation_is=_OPERATION_IS,
        )


def _take(launches: list[_Launch], number: int, written: str, separator: str | None) -> None:
    launch, line = launches[-1], " ".join(written.split())
    cells = tool_csv.cells_of(written, separator) if separator else []
    if filled := [cell for cell in cells if cell]:
        line = ", ".join(filled)  # without what a spreadsheet adds
    version, beginning = _VERSION.match(line), _BEGINNING.match(line)
    is_header = DIALECT.is_header(columns := tool_csv.headings(cells))
    row = wolfssl_rows.of_text(line, mega_is_decimal=launch.version >= _MIB_SINCE)
    if ((version or beginning) and launch.rows) or ((row or is_header) and launch.ended):
        launches.append(launch := _Launch())
    if version:
        launch.version, launch.facts["version"] = (int(version[1]), int(version[2])), version[0].split()[-1]
    elif beginning:
        launch.block = int(beginning[1])
    elif row:
        launch.rows.append(row)
    elif is_header:
        launch.headers[wolfssl_rows.is_of_operations(columns)] = columns
    elif line.startswith("Benchmark complete"):
        launch.ended = True
    elif launch.ended:
        return
    elif (failure := _FAILURE.fullmatch(line)) and launch.rows:
        launch.failures[len(launch.rows) - 1] = failure[2]  # It is printed below its row.
    elif threads := _THREADS.fullmatch(line):
        launch.threads = int(threads[1])
    elif "Clock frequency: " in line:
        launch.counts_ticks = True
    elif named := _by_columns(launch, cells):
        launch.rows.append((number, named))
    elif (
        (launch.rows or launch.block is not None)
        and (filled or not separator)
        and not _HEADINGS.fullmatch(line)
    ):
        launch.strays.append(number)


def _by_columns(launch: _Launch, cells: list[str]) -> dict[str, str] | None:
    """Each header is printed once, and rows of both kinds may follow it. So a row's shape tells its kind."""
    headers = [launch.headers.get(True), launch.headers.get(False)]
    if launch.headers and not headers[0]:
        headers[0] = ["algorithm", "key size", "operation", "avg ms", "ops/sec"]
    for columns in filter(None, headers):
        named = dict(zip(columns, cells, strict=False))
        if "key size" in columns:
            numeric = [name for name in columns if name in ("key size", "avg ms", "ops/sec")]
            textual = ["algorithm", "operation"]
        else:
            numeric = [name for name in columns if name.endswith("/s") or name == "cycles per byte"]
            textual = ["algorithm"]
        has_numbers = all(tool_csv.is_numeral(named.get(name, "")) for name in numeric)
        if "key size" not in columns and not {"heap_bytes", "stack_bytes"} & set(columns):
            has_numbers &= not any(cells[len(columns) :]) and not named.get("")
        if has_numbers and all(name in named and not tool_csv.is_numeral(named[name]) for name in textual):
            return named
    return None


def _results(launch: _Launch, row: WolfRow, failure: str | None, clock: float | None) -> Iterator[Result]:
    time = _blank(launch, row)
    metric, unit = ("cycles_per_byte", "cycles/B") if row.size is None else ("cycles", "cycles")
    cycles = replace(time, metric=metric, unit=unit)
    seconds = finest(row.seconds) if row.seconds else None
    if failure:
        yield without_figure(time, "failed", f"the benchmark failed with the error {failure}.")
        return
    if row.seconds and not (seconds and is_figure(seconds)):
        reason = "the file contradicts itself: its count, its time and its rate do not agree."
        yield from (contradicted(each, reason) for each in ([cycles, time] if row.cycles else [time]))
        return
    if row.cycles and launch.counts_ticks:
        yield without_figure(cycles, "skipped", "on AArch64, wolfSSL's cycles are the ticks of a timer.")
    elif row.cycles and seconds and (count := finest(row.cycles)) and is_figure(count):
        yield against_time(sampled(cycles, [count]), seconds, clock=clock)
    elif row.cycles:
        yield contradicted(
            cycles, "the file contradicts itself: its cycles fit neither its count nor its rate."
        )
    if seconds:
        yield sampled(time, [seconds])
    else:
        yield without_figure(
            time, "skipped", "wolfSSL's CSV does not say whether this rate is in MiB/s or KiB/s."
        )


def _blank(launch: _Launch, row: WolfRow) -> Result:
    params: dict[str, object] = {"threads": launch.threads} if launch.threads > 1 else {}
    params |= {"device": row.device} if row.device else {}
    if row.size is not None:
        subject, operation, metric, unit = _subject(row.algorithm, row.size), row.operation, "time", "s"
    else:
        cipher = re.fullmatch(r"(.+)-(enc|dec)(-.+)?", row.algorithm)
        subject, operation = (cipher[1] + (cipher[3] or ""), cipher[2]) if cipher else (row.algorithm, "")
        subject, metric, unit = names.algorithm(subject) or subject, "time_per_byte", "s/B"
        if launch.block:  # Only of a cipher is a block sure to be one message.
            params["message_bytes" if cipher and "ECB" not in subject else "block_bytes"] = launch.block
    operation = _OPERATIONS.get(operation) or names.operation(operation or "run")
    return blank("micro", subject, operation, metric, unit, library="wolfssl", params=params)


def _subject(algorithm: str, size: int) -> str:
    """The size is a part of some names, as in `ML-DSA 44`, and a strength beside others: `ML-KEM 768 192`."""
    if curve := re.fullmatch(r"(\w+) ?\[ ?(\S+?) ?\]", algorithm):
        return f"{'ECDH' if curve[1] == 'ECDHE' else curve[1]}-{_CURVES.get(curve[2], curve[2])}"
    if hashes := re.fullmatch(r"(SLH-DSA-\w+)-([SF])", algorithm):
        algorithm = f"{hashes[1]}-{size}{hashes[2]}"
    known = (
        _BY_SIZE.get(f"{algorithm}{size}")
        or names.algorithm(algorithm)
        or names.algorithm(f"{algorithm}{size}")
    )
    return known or f"{algorithm}-{size}"
