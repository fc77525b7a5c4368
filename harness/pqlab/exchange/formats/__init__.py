"""Reads what other tools wrote, and tells their formats apart by content. Each format is a file here."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pqlab.config import reading
from pqlab.exchange.formats import (
    go_benchmark,
    google_benchmark,
    google_benchmark_csv,
    iperf3,
    iperf3_text,
    liboqs_speed,
    logs,
    openssl_speed,
    pqc_leo,
    pqm4,
    runs,
    supercop,
    table,
    wolfssl,
)
from pqlab.exchange.formats.base import MAX_NAME_CHARACTERS, MAX_RESULTS, Batch, Decimal, ImportFile
from pqlab.exchange.formats.runs import WholeRun
from pqlab.files.outputs import SQLITE_HEADER
from pqlab.model.errors import InputError
from pqlab.model.records import Result

_JSON_FORMATS: tuple[Any, ...] = (iperf3, google_benchmark, runs)
_TEXT_FORMATS: tuple[Any, ...] = (
    iperf3_text,
    liboqs_speed,
    openssl_speed,
    google_benchmark_csv,
    go_benchmark,
    pqc_leo,
    pqm4,
    supercop,
    wolfssl,
)
_BINARY = {
    b"PK\3\4": "this is a workbook or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "this is an Excel workbook. Save the sheet as CSV",
}
_FORMATS = (
    "iperf3's JSON and text, Google Benchmark's JSON and CSV, the text of liboqs's speed_kem and "
    "speed_sig, of openssl speed, of wolfSSL's benchmark and of go test -bench, SUPERCOP's data, the CSVs "
    f"of pqm4 and PQC-LEO, CSV with the columns {', '.join(table.REQUIRED)}, "
    "and pqlab's own databases, bundles and exports"
)


def is_database(path: Path) -> bool:
    try:
        if not path.is_file():  # A pipe can be read only once.
            return False
        with path.open("rb") as file:
            head = file.read(len(SQLITE_HEADER))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    for magic, remedy in _BINARY.items():
        if head.startswith(magic):
            raise InputError(f"{path}: {remedy}.")
    return head == SQLITE_HEADER


def read(path: Path, decimal: Decimal | None = None) -> tuple[ImportFile, list[Batch | WholeRun]]:
    """All that a text file has, or an error."""
    source = ImportFile(path, reading.read_data(path), decimal)
    return source, parse(source)


def parse(source: ImportFile) -> list[Batch | WholeRun]:
    found: list[Batch | WholeRun] = []
    count = 0
    for part in _parts(source):
        results = part.results if isinstance(part, Batch) else part.records.results
        if (count := count + len(results)) > MAX_RESULTS:
            raise source.error("", f"the file is over the limit of {MAX_RESULTS:,} results")
        check_names(source.path, results)
        if results or isinstance(part, WholeRun):
            found.append(part)
    if not found:
        raise source.error("", "it has no results")
    return found


def _parts(source: ImportFile) -> Iterator[Batch | WholeRun]:
    """One log may have the output of several tools."""
    log = logs.split(source.path, source.text)
    is_known = False
    for json_format in _JSON_FORMATS:
        if documents := list(filter(json_format.recognises, log.documents)):
            is_known = True
            yield from json_format.read(source, documents)
    for text_format in _TEXT_FORMATS:
        if text_format.recognises(log.text):
            is_known = True
            yield from text_format.read(replace(source, text=log.text))
    if is_known:
        return
    if batch := table.read(source):
        yield batch
    else:
        raise log.fault or source.error("", f"pqlab does not know its format. It imports {_FORMATS}")


def check_names(place: object, results: Sequence[Result]) -> None:
    """A name is shown in terminals, so it has no control characters."""
    for r in results:
        where = (r.platform, r.testbed, r.data_plane, r.generator, r.library, r.variant, r.counter)
        for name in (r.subject, r.operation, r.metric, r.unit, *(name for name in where if name is not None)):
            check_name(place, name)
        try:
            json.dumps(dict(r.params), allow_nan=False)
        except ValueError:
            raise InputError(f"{place}: one of the params of {r.subject} is not a number.") from None


def check_name(place: object, name: str) -> None:
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(
            f"{place}: the name {name!r:.40} is over the limit of {MAX_NAME_CHARACTERS} characters."
        )
    if not name.strip() or any(char < " " or "\x7f" <= char <= "\x9f" for char in name):
        raise InputError(f"{place}: the name {name!r:.60} is empty, or has a control character.")
