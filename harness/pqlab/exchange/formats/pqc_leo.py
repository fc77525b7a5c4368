"""The CSVs of PQC-LEO: liboqs's speed and memory, OpenSSL's speed, and TLS handshakes.

A file is one run, or the average of several. Neither gives an interval.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.exchange.formats import names, tool_csv
from pqlab.exchange.formats.base import (
    Batch,
    ImportFile,
    against_time,
    blank,
    contradicted,
    sampled,
    usual_clock,
    without_figure,
)
from pqlab.exchange.formats.rounded import Rounded, finest
from pqlab.exchange.formats.tool_csv import Dialect, ToolRow, ToolTable
from pqlab.model.records import Result
from pqlab.model.words import printable

TOOL = "PQC-LEO"
_TIME, _CYCLES, _TOTAL = "time (us): mean", "cpu cycles: mean", "total time (s)"
_RATE, _CONNECTIONS, _USER_TIME = "connections per user second", "connections in user time", "user time (s)"
_REUSED, _RUNS = "reused session id", "runs used for average"
_OF_REAL_TIME = ("connections in real time", "real time (s)")
_MEMORY = {"peakbytes": "memory", "heap": "heap", "stack": "stack"}
_OLD_MEMORY = {"maxbytes": "memory", "maxheap": "heap", "maxstack": "stack"}
_RATES = {
    "keygen/s": "keygen",
    "encaps/s": "encaps",
    "decaps/s": "decaps",
    "sign/s": "signs",
    "verify/s": "verify",
}
# liboqs reads half of the TSC, which wraps at 2^32: after this long at 6 GHz.
_WRAPS_AFTER_SECONDS = 0.7
_AVERAGES_MAY_DIFFER = 2.0  # A product of averages is not the average of the products.
_LONGEST_ALGORITHM = 64

_Named = Sequence[tuple[Result, ToolRow]]


@dataclass(frozen=True)
class _Layout:
    needed: set[str]
    optional: Sequence[str]
    naming: Sequence[str]  # the columns that say what a row is of; the subject's is the first
    results: Callable[[_Named, bool], Iterator[Result]]  # given the rows, and whether they are averages
    operation_is: str


def recognises(text: str) -> bool:
    return bool(_DIALECT.separator(text))


def read(source: ImportFile) -> Iterator[Batch]:
    for table in tool_csv.tables(source, _DIALECT):
        layout = next(each for each in _LAYOUTS if each.needed.union(each.naming) <= set(table.columns))
        telling, warnings = table.own_columns(
            {*layout.needed, *layout.optional, *layout.naming}, layout.naming
        )
        named = [(_blank(row, layout, telling), row) for row in table.rows]
        are_averages = _are_averages(source, table)
        results = list(layout.results(named, are_averages))
        yield Batch(
            tool=TOOL,
            results=_unmixed(results, table, layout.naming[0]) if are_averages else results,
            warnings=[*warnings, *tool_csv.left_out(table.strays)],
            operation_is=layout.operation_is,
        )


def _subject(name: str) -> str:
    return names.algorithm(name) or name


def _blank(row: ToolRow, layout: _Layout, telling: Sequence[str]) -> Result:
    params = row.params(telling)
    subject = _subject(row.text(layout.naming[0]))
    if "operation" in layout.naming:
        operation = names.operation(row.text("operation"))
        return blank("micro", subject, operation, "time", "s", library="liboqs", params=params)
    if _REUSED in layout.naming:
        params["certificate"] = printable(_subject(row.text(layout.naming[1])))
        params["session"] = "reused" if row.cells[_REUSED] else "new"
        return blank("tls", subject, "handshake", "client_user_time", "s", library="openssl", params=params)
    return blank("micro", subject, "run", "time", "s", library="openssl", params=params)


def _are_averages(source: ImportFile, table: ToolTable) -> bool:
    """By a count that is no whole number, or else by the name that PQC-LEO gives such a file."""
    counts = (
        row.number(name) for row in table.rows for name in ("iterations", "intits") if row.cells.get(name)
    )
    is_named_so = re.search(r"(?<![a-z])avg(?![a-z])", source.path.name.casefold())
    return _RUNS in table.columns or bool(is_named_so) or not all(count.is_integer() for count in counts)


def _unmixed(results: Sequence[Result], table: ToolTable, column: str) -> list[Result]:
    """PQC-LEO averages the rows whose name contains an algorithm's, and so `X` with `X-90s` and `p256_X`.

    Of handshakes it takes only the first such row.
    """
    order = {name: at for at, name in enumerate(dict.fromkeys(row.text(column) for row in table.rows))}
    mixed = {
        _subject(part): name
        for name in order
        for part in _parts(name)
        if part in order and (_REUSED not in table.columns or order[name] < order[part])
    }
    reason = (
        "PQC-LEO mixed {} into this average, since that name contains this algorithm's"
        " name. Import the single runs' files with --pool instead."
    )
    return [contradicted(r, reason.format(mixed[r.subject])) if r.subject in mixed else r for r in results]


def _parts(name: str) -> Iterable[str]:
    ends = range(len(name) + 1 if len(name) <= _LONGEST_ALGORITHM else 0)
    return (name[begin:end] for begin, end in itertools.combinations(ends, 2) if end - begin < len(name))


def _speed(rows: _Named, are_averages: bool) -> Iterator[Result]:
    counted = [(row.number(_CYCLES), row.number(_TIME) * 1e-6) for _, row in rows if row.cells.get(_CYCLES)]
    clock = usual_clock(each for each in counted if each[1] <= _WRAPS_AFTER_SECONDS)
    for named, row in rows:
        seconds, count = row.number(_TIME) * 1e-6, row.number("iterations")
        time = replace(named, details={"iterations": round(count)})
        cycles = replace(time, metric="cycles", unit="cycles")
        has_cycles = bool(row.cells.get(_CYCLES))
        if not _agree(
            Rounded(seconds, 1e-9), Rounded(row.number(_TOTAL), 1e-3).per(Rounded(count)), are_averages
        ):
            reason = (
                "the file contradicts itself: its iterations at its mean time do not make its total time."
            )
            yield from (contradicted(each, reason) for each in ([cycles, time] if has_cycles else [time]))
            continue
        if has_cycles and seconds > _WRAPS_AFTER_SECONDS:
            yield without_figure(
                cycles, "skipped", "liboqs's count of cycles overflows in an operation this long."
            )
        elif has_cycles:
            yield against_time(sampled(cycles, [row.number(_CYCLES)]), seconds, clock=clock, slack=1e-6)
        yield sampled(time, [seconds])


def _agree(one: Rounded, other: Rounded, are_averages: bool) -> bool:
    low, high = sorted((one.value, other.value))
    return low > 0 and (one.agrees_with(other) or (are_averages and high <= low * _AVERAGES_MAY_DIFFER))


def _memory(rows: _Named, _are_averages: bool) -> Iterator[Result]:
    for named, row in rows:
        columns = _MEMORY if "peakbytes" in row.cells else _OLD_MEMORY
        params = {**named.params, "at": "the process's peak"}
        results = [replace(named, metric=metric, unit="B", params=params) for metric in columns.values()]
        if not any(row.cells[column] for column in columns):
            yield from (without_figure(each, "skipped", "Massif recorded no peak.") for each in results)
            continue
        total, heap, stack = map(row.number, columns)
        if abs(heap + row.number("extheap") + stack - total) > 2:  # Averages may have been rounded.
            reason = "the file contradicts itself: its peak is not the sum of its heap and its stack."
            yield from (contradicted(each, reason) for each in results)
        else:
            yield from (sampled(r, [size]) for r, size in zip(results, (total, heap, stack), strict=True))


def _openssl_speed(rows: _Named, are_averages: bool) -> Iterator[Result]:
    for named, row in rows:
        for rate, time in _RATES.items():
            if rate in row.cells and time in row.cells:
                result = replace(named, operation=names.operation(time))
                forms = [Rounded(row.number(time), 1e-6), Rounded(1).per(Rounded(row.number(rate), 0.1))]
                seconds = finest(forms)
                if not seconds and _agree(forms[0], forms[1], are_averages):
                    seconds = forms[0].value
                if not row.number(time) and not row.number(rate):
                    yield without_figure(result, "skipped", "it was not measured.")
                elif seconds:
                    yield sampled(result, [seconds])
                else:
                    yield contradicted(
                        result, "the file contradicts itself: its time is not that of its rate."
                    )


def _handshakes(rows: _Named, are_averages: bool) -> Iterator[Result]:
    for named, row in rows:
        if row.cells[_RATE].casefold() in ("", "inf", "n/a", "nan"):
            yield without_figure(
                named, "skipped", "the test failed, or was too short for the client's clock."
            )
            continue
        details = {name: row.number(name) for name in (*_OF_REAL_TIME, _RUNS) if row.cells.get(name)}
        result = replace(named, details=details)
        seconds = Rounded(1).per(Rounded(row.number(_RATE), 0.01))
        counted = Rounded(row.number(_USER_TIME), 0.01).per(Rounded(row.number(_CONNECTIONS)))
        if _agree(seconds, counted, are_averages):
            yield sampled(result, [seconds.value])
        else:
            yield contradicted(
                result, "the file contradicts itself: its rate is not that of its connections."
            )


_OF_SPEED = (
    "PQC-LEO's speed is liboqs's: the mean of one call, from keys in bytes and with randomness drawn in the "
    "call. The file does not say which cycles they are; on x86-64 they are reference cycles."
)
_OF_MEMORY = (
    "PQC-LEO's memory is of a whole process that does one operation. Its heap and its stack are those at "
    "the moment when Massif saw their sum peak."
)
_OF_OPENSSL = (
    "PQC-LEO's TLS speed is that of openssl speed: the mean user time of one call, with its keys imported "
    "before the clock starts."
)
_OF_HANDSHAKES = (
    "PQC-LEO's handshake is a connection of openssl s_time. Its figure is the client's mean user time, "
    "without the server's or the network's."
)
_BY_OPERATION = ("algorithm", "operation")
_SPREADS = ("pop. stdev", "pop. stdev.1", "high-prec time (ns): mean")
_LAYOUTS = (
    _Layout({"iterations", _TOTAL, _TIME}, (_CYCLES, *_SPREADS), _BY_OPERATION, _speed, _OF_SPEED),
    *(
        _Layout({*columns, "extheap"}, ("intits",), _BY_OPERATION, _memory, _OF_MEMORY)
        for columns in (_MEMORY, _OLD_MEMORY)
    ),
    _Layout({"keygen", "keygen/s"}, (*_RATES, *_RATES.values()), ("algorithm",), _openssl_speed, _OF_OPENSSL),
    *(
        _Layout(
            {_RATE, _CONNECTIONS, _USER_TIME},
            (*_OF_REAL_TIME, _RUNS, "total runs"),
            (*naming, _REUSED),
            _handshakes,
            _OF_HANDSHAKES,
        )
        for naming in (("kem algorithm", "signing algorithm"), ("ciphersuite", "classic algorithm"))
    ),
)
_DIALECT = Dialect(
    "algorithm",
    lambda columns: any(each.needed.union(each.naming) <= set(columns) for each in _LAYOUTS),
    fraction=_TOTAL,
)
