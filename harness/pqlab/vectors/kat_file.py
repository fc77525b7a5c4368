"""A KAT file (`.rsp`), as NIST's PQCgenKAT programs write it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.config import algorithms, reading
from pqlab.model.errors import InputError
from pqlab.vectors import versions
from pqlab.vectors.generators import SEED_BYTES
from pqlab.vectors.versions import Version

_FIELDS = {
    "kem": ("count", "seed", "pk", "sk", "ct", "ss"),
    "signature": ("count", "seed", "mlen", "msg", "pk", "sk", "smlen", "sm"),
}
_NUMBERS = ("count", "mlen", "smlen")
_Lines = dict[str, tuple[int, str]]  # a record's values, each with its line's number


@dataclass(frozen=True)
class KatFile:
    name: str
    algorithm: str
    kind: str
    version: Version | None  # the known version that wrote it, by its first record
    records: Sequence[tuple[int, Mapping[str, bytes]]]  # each with its count

    @property
    def algorithms(self) -> list[str]:
        return [self.algorithm]


def read(path: Path, named: Sequence[str]) -> KatFile:
    """`named` are the algorithms that the user named. If there is one, a file that names none is its."""
    title, written = _split(path)
    kind = "signature" if written[0].keys() & {"msg", "sm"} else "kem"
    _require_whole(path, written, _FIELDS[kind])
    first = "".join(f"{name} = {written[0][name][1].upper()}\n" for name in _FIELDS[kind])
    version = versions.identify([hashlib.sha256(first.encode()).hexdigest()])
    hints = [version.algorithm if version else "", title, reading.plain_name(path).removesuffix(".rsp")]
    names = [name for name in map(algorithms.canonical, hints) if name in (*algorithms.STANDARD, *named)]
    if not names and len(named) != 1:
        raise InputError(f"{path}: it does not say which algorithm it is of.", "Name that one algorithm.")
    records = [_decode(path, record, _FIELDS[kind]) for record in written]
    return KatFile(str(path), (names or named)[0], kind, version, records)


def _split(path: Path) -> tuple[str, list[_Lines]]:
    """The first comment, and the records."""
    title = ""
    records: list[_Lines] = []
    lines = reading.read_data(path).rstrip().splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        name = name.casefold()
        if not line or line.startswith("#"):
            title = title or line.lstrip("# ")
        elif not equals and records and number == len(lines):
            raise reading.truncated(path, f"it breaks off on line {number}")
        elif not equals or not (records or name == "count"):
            raise InputError(f'{path}, line {number}: expected "{"name" if records else "count"} = value".')
        elif name == "count":
            records.append({name: (number, value)})
        elif records[-1].setdefault(name, (number, value))[0] != number:
            raise InputError(f'{path}, line {number}: the record has "{name}" twice.')
    if not records:
        raise InputError(f"{path}: it has no records.")
    return title, records


def _require_whole(path: Path, records: Sequence[_Lines], names: Sequence[str]) -> None:
    for record in records:
        for name in names:
            if not record.get(name, (0, ""))[1] and (name != "msg" or name not in record):
                if record is records[-1]:
                    raise reading.truncated(path, f'its last record has no "{name}"')
                raise InputError(f'{path}, line {record["count"][0]}: the record has no "{name}".')
    last = records[-1]
    line, digits = last[names[-1]]
    whole = 2 * _number(path, last, "smlen") if "sm" in names else len(records[0]["ss"][1])
    if len(digits) < whole or len(digits) % 2:
        raise reading.truncated(path, f"it breaks off on line {line}")


def _number(path: Path, record: _Lines, name: str) -> int:
    line, value = record[name]
    if not re.fullmatch("[0-9]{1,12}", value):
        raise InputError(f'{path}, line {line}: "{name}" is not a number.')
    return int(value)


def _decode(path: Path, record: _Lines, names: Sequence[str]) -> tuple[int, dict[str, bytes]]:
    lengths = {"seed": SEED_BYTES}
    if "sm" in names:
        lengths |= {"msg": _number(path, record, "mlen"), "sm": _number(path, record, "smlen")}
    fields = {}
    for name in (name for name in names if name not in _NUMBERS):
        line, digits = record[name]
        field = f'{path}, line {line}: "{name}"'
        try:
            fields[name] = bytes.fromhex(digits)
        except ValueError:
            raise InputError(f"{field} is not hexadecimal, two digits a byte.") from None
        if len(fields[name]) != lengths.get(name, len(fields[name])):
            raise InputError(f"{field} has {len(fields[name])} bytes, not {lengths[name]}.")
    return _number(path, record, "count"), fields
