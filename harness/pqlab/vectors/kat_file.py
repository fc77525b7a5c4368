"""A KAT file (`.rsp`), as NIST's PQCgenKAT programs write it, or with the fields that later ones add."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.config import algorithms, reading
from pqlab.model.errors import InputError
from pqlab.vectors import generators, standards, versions
from pqlab.vectors.fields import MalformedCaseError, UnaskableCaseError
from pqlab.vectors.generators import SEED_BYTES
from pqlab.vectors.versions import Version

_FIELDS = {
    "kem": ("count", "seed", "pk", "sk", "ct", "ss"),
    "signature": ("count", "seed", "mlen", "msg", "pk", "sk", "smlen", "sm"),
}
# The randomness itself, an invalid ciphertext with its secret, and a context.
_FURTHER = {"kem": ("d", "z", "m", "ct_n", "ss_n"), "signature": ("xi", "rnd", "ctx")}
_SPELLINGS = {"kem": {"msg": "m"}, "signature": {"rng": "rnd", "context": "ctx"}}
_TOGETHER = {"d": ("z", "m"), "z": ("d",), "m": ("d",), "ct_n": ("ss_n",), "ss_n": ("ct_n",), "rnd": ("xi",)}
_NUMBERS = ("count", "mlen", "smlen")
_IN_A_NAME = re.compile(r"ml[-_ ]?(kem|dsa)[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class KatFile:
    name: str
    algorithm: str
    kind: str
    version: Version | None  # the known version that wrote it, by its first record
    records: Sequence[tuple[int, Mapping[str, bytes]]]  # each with its count
    unusable: Sequence[str] = ()  # each other record's place, and why it is skipped
    malformed: Sequence[str] = ()

    @property
    def algorithms(self) -> list[str]:
        return [self.algorithm]

    def faults(self) -> Iterator[str]:
        return (f"{fault}." for fault in self.malformed)


@dataclass
class _Record:
    line: int
    values: dict[str, str] = field(default_factory=dict)
    flaw: str = ""


def read(path: Path, text: str, named: Sequence[str]) -> list[KatFile]:
    """One for each algorithm that a title in it names. `named` are the algorithms that the user named."""
    sections = _split(path, text)
    _require_whole(path, sections[-1][1])
    return [_section(path, title, records, named) for title, records in sections]


def _split(path: Path, text: str) -> list[tuple[str, list[_Record]]]:
    """The records under each title. After the first, only the name of another algorithm is a title."""
    sections: list[tuple[str, list[_Record]]] = [("", [])]
    lines = text.rstrip().splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        title, records = sections[-1]
        name, equals, value = (part.strip() for part in line.partition("="))
        name = name.casefold()
        if not line:
            continue
        if line.startswith(("#", "[")) or not (equals or records):
            words = algorithms.canonical(line.strip("#[] "))
            if not records and (not title or words in algorithms.STANDARD):
                sections[-1] = words, records
            elif words in algorithms.STANDARD and words != title:
                sections.append((words, []))
        elif name == "count" and equals:
            records.append(_Record(number, {name: value}))
        elif not records:
            raise InputError(f'{path}, line {number}: expected "count = value".')
        elif not equals and number == len(lines):
            raise reading.truncated(path, f"it breaks off on line {number}")
        elif not equals or name in records[-1].values:
            records[-1].flaw = (
                f'it has "{name:.40}" twice' if equals else f'line {number} is not "name = value"'
            )
        else:
            records[-1].values[name] = value
    if not (sections := [section for section in sections if section[1]]):
        raise InputError(f"{path}: it has no records.")
    return sections


def _kind(records: Sequence[_Record]) -> str:
    names = {name for record in records for name in record.values}
    return "signature" if names & {"mlen", "sm"} or ("msg" in names and not names & {"ct", "ss"}) else "kem"


def _require_whole(path: Path, records: Sequence[_Record]) -> None:
    """The last record may not be a beginning of the first, or lack what every record has."""
    first, last = records[0].values, records[-1].values
    *_, (name, digits) = last.items()
    is_cut = list(last) == list(first)[: len(last)]
    wanted = first if len(records) > 1 else [one for one in _FIELDS[_kind(records)] if one != "seed"]
    if is_cut and (missing := next((one for one in wanted if one not in last), None)):
        raise reading.truncated(path, f'its last record has no "{missing:.40}"')
    whole = 0
    if name == "sm" and re.fullmatch("[0-9]{1,12}", last.get("smlen", "")):
        whole = 2 * int(last["smlen"])
    elif name in ("ss", "ss_n"):
        whole = len(first.get("ss", "")) or 1
    elif name == "ctx" and len(lengths := {len(one.values.get(name, "")) for one in records[:-1]}) == 1:
        whole = lengths.pop() if len(records) > 2 else 0
    if name not in _NUMBERS and (len(digits) < whole or len(digits) % 2):
        raise reading.truncated(path, f'it breaks off in the "{name:.40}" of its last record')


def _section(path: Path, title: str, written: Sequence[_Record], named: Sequence[str]) -> KatFile:
    kind = _kind(written)
    records, unusable, malformed = [], [], []
    for record in written:
        place = f"{path}, count {record.values['count']:.12} (line {record.line})"
        try:
            records.append(_decode(record, kind))
        except UnaskableCaseError as error:
            unusable.append(f"{place}: {error}")
        except MalformedCaseError as error:
            malformed.append(f"{place}: {error}")
    if not (records or unusable):
        raise InputError(f"{malformed[0]}.")
    first = written[0].values
    text = "".join(f"{name} = {first.get(name, '').upper()}\n" for name in _FIELDS[kind])
    version = versions.identify([hashlib.sha256(text.encode()).hexdigest()])
    stem = reading.plain_name(path).removesuffix(".rsp")
    hints = [version.algorithm if version else "", title, stem, *_by_length(f"{title} {stem}", first)]
    names = [name for name in map(algorithms.canonical, hints) if name in (*algorithms.STANDARD, *named)]
    if not names and len(named) != 1:
        raise InputError(f"{path}: it does not say which algorithm it is of.", "Name that one algorithm.")
    return KatFile(str(path), (names or named)[0], kind, version, records, unusable, malformed)


def _by_length(words: str, first: Mapping[str, str]) -> Iterator[str]:
    """ML-KEM or ML-DSA, if a name mentions it or only it has such fields, and the key has its length."""
    lengths = {**standards.ML_DSA_PUBLIC_BYTES, **{name: own[0] for name, own in standards.KEM_BYTES.items()}}
    mentioned = [algorithms.canonical(match.group()) for match in _IN_A_NAME.finditer(words)]
    if first.keys() & {"xi", "ctx"}:
        mentioned += standards.ML_DSA_PUBLIC_BYTES
    return (name for name in mentioned if 2 * lengths.get(name, -1) == len(first.get("pk", "")))


def _decode(record: _Record, kind: str) -> tuple[int, dict[str, bytes]]:
    values = {_SPELLINGS[kind].get(name, name): value for name, value in record.values.items()}
    if record.flaw or len(values) < len(record.values):
        raise MalformedCaseError(record.flaw or "it has one field under two names")
    known = (*_FIELDS[kind], *_FURTHER[kind])
    if (strange := next((name for name in values if name not in known), None)) is not None:
        raise UnaskableCaseError(f'pqlab has no use for the field "{strange:.40}" in such a record')
    needed = [name for name in _FIELDS[kind] if name != "seed" or not values.keys() & {"d", "xi"}]
    for name in (*needed, *(other for given in values for other in _TOGETHER.get(given, ()))):
        if name not in values or not (values[name] or name == "msg"):
            raise MalformedCaseError(f'it has no "{name}"')
    lengths = {"seed": SEED_BYTES, **dict.fromkeys(("d", "z", "m", "xi", "rnd"), 32)}
    if kind == "signature":
        lengths |= {"msg": _number(values, "mlen"), "sm": _number(values, "smlen")}
        if not lengths["msg"] and values["msg"] == "00":  # PQCgenKAT writes an empty string so.
            values["msg"] = ""
    fields = {
        name: _bytes(values, name, lengths) for name in known if name in values and name not in _NUMBERS
    }
    if len(fields.get("ctx", b"")) > standards.MOST_CONTEXT_BYTES:
        raise MalformedCaseError(f"a context has at most {standards.MOST_CONTEXT_BYTES} bytes")
    drawn = [fields[name] for name in ("d", "z", "xi") if name in fields]
    if drawn and "seed" in fields and generators.CtrDrbg.seeded(fields["seed"]).draw(32)[0] not in drawn:
        raise MalformedCaseError('its "seed" does not give the randomness that it has for the key')
    return _number(values, "count"), fields


def _number(values: Mapping[str, str], name: str) -> int:
    if not re.fullmatch("[0-9]{1,12}", values[name]):
        raise MalformedCaseError(f'"{name}" is not a number')
    return int(values[name])


def _bytes(values: Mapping[str, str], name: str, lengths: Mapping[str, int]) -> bytes:
    try:
        value = bytes.fromhex(values[name])
    except ValueError:
        raise MalformedCaseError(f'"{name}" is not hexadecimal, two digits a byte') from None
    if len(value) != lengths.get(name, len(value)):
        raise MalformedCaseError(f'"{name}" has {len(value)} bytes, not {lengths[name]}')
    return value
