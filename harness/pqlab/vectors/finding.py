"""Turns the paths that a user gave into sets of vectors. Each file is read, refused or named in a warning."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pqlab.config import reading
from pqlab.model.errors import InputError
from pqlab.vectors import acvp_file, acvp_set, documents, kat_file, pairing, wycheproof
from pqlab.vectors.acvp_file import AcvpFile
from pqlab.vectors.kat_file import KatFile
from pqlab.vectors.questions import QuestionSet

log = logging.getLogger(__name__)

Vectors = QuestionSet | KatFile
_SUFFIXES = (".json", ".rsp")
_JSON = re.compile(r'\s*(\{|\[\s*([\[{\]"]|$))')  # A KAT file may begin with a title in brackets.
_KAT = re.compile(r"^[ \t]*count[ \t]*=", re.IGNORECASE | re.MULTILINE)
_NO_VECTORS = "this is no ACVP vector set and no file of Wycheproof: it has no testGroups"


def find(
    paths: Sequence[Path], named: Sequence[str] = (), warn: Callable[[str], None] = log.warning
) -> list[Vectors]:
    """`named` are the algorithms that the user named. `warn` hears of all that is left out."""
    reader = _Reader(named, warn)
    for path, was_given in _files(paths, warn).items():
        reader.read(path, was_given)
    found = [*reader.found, *pairing.pair(reader.acvp, reader.foreign, warn)]
    if not found:
        raise InputError(f"{', '.join(map(str, paths))}: there are no vectors there that pqlab can run.")
    for fault in (fault for vectors in found for fault in vectors.faults()):
        warn(f"Skipped: {fault}")
    return found


@dataclass
class _Reader:
    named: Sequence[str]
    warn: Callable[[str], None]
    found: list[Vectors] = field(default_factory=list)
    acvp: list[AcvpFile] = field(default_factory=list)
    foreign: list[AcvpFile] = field(default_factory=list)  # prompts of other algorithms

    def read(self, path: Path, was_given: bool) -> None:
        """By its content, whatever its name. A file that was given by name must have something to run."""
        text, name = reading.read_data(path), reading.plain_name(path)
        if not _JSON.match(text) and (name.endswith(".rsp") or _KAT.search(text)):
            self.found += kat_file.read(path, text, self.named)
            return
        if _JSON.match(text) or name.endswith(".json"):
            reasons = list(self._read_json(path, *documents.parse(path, text)))
        else:
            reasons = [(str(path), 'it is neither JSON nor a KAT file, whose records begin "count ="')]
        left_out = [(place, why) for place, why in reasons if why]
        if was_given and len(left_out) == len(reasons):
            raise InputError("{}: {}.".format(*left_out[0]))
        for place, why in left_out:
            self.warn(f"{place} is left out: {why}.")

    def _read_json(
        self, path: Path, sha256: str, parts: list[dict[str, Any]]
    ) -> Iterator[tuple[str, str | None]]:
        """Each set's place, and why it is left out if it is."""
        theirs = [part for part in parts if wycheproof.is_one(part)]
        for number, body in enumerate(theirs, 1):
            place = f"{path}, set {number}" if len(theirs) > 1 else str(path)
            if not (why := wycheproof.why_unknown(body)):
                self._add_wycheproof(place, sha256 + place.removeprefix(str(path)), body)
            yield place, why
        files = acvp_file.sets_in(path, sha256, [part for part in parts if not wycheproof.is_one(part)])
        for file in files:
            why = acvp_set.why_unknown(file) if file.tests else "it has no cases"
            if not why:
                self.acvp.append(file)
            elif file.asks:
                self.foreign.append(file)
            yield str(file), why
        if not (theirs or files):
            yield str(path), _NO_VECTORS

    def _add_wycheproof(self, place: str, sha256: str, body: dict[str, Any]) -> None:
        tests = wycheproof.tests_in(place, body)
        self.found.append(wycheproof.make(place, sha256, body, tests))
        if (stated := body.get("numberOfTests")) not in (None, len(tests), str(len(tests))):
            self.warn(f'{place}: its "numberOfTests" is {stated!s:.20}, and it has {len(tests):,}.')


def _files(paths: Sequence[Path], warn: Callable[[str], None]) -> dict[Path, bool]:
    """Each file once, and whether it was given by name. A prompt brings the answers beside it."""
    files: dict[Path, tuple[Path, bool]] = {}
    others: dict[Path, str] = {}
    for path in paths:
        if path.is_dir():
            brought = list(_walk(path, others, set()))
        elif path.is_file():
            files[path.resolve()] = path, True
            beside = sorted(path.parent.iterdir())
            brought = [other for other in beside if pairing.is_named_for(other, path) and other.is_file()]
        else:
            raise InputError(f"{path}: there is no such file or folder.")
        for other in brought:
            files.setdefault(other.resolve(), (other, False))
    given = {path for path, _ in files.values()}
    for path, why in others.items():
        if path not in given:
            warn(f"{path} is left out: {why}.")
    return dict(files.values())


def _walk(folder: Path, others: dict[Path, str], seen: set[Path]) -> Iterator[Path]:
    """The files that may have vectors. It adds the rest to `others`, each with the reason."""
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    for path in entries:
        name = reading.plain_name(path)
        is_only_packed = name != path.name.casefold() and "." not in name  # as acvptool's ML-KEM.bz2 is
        if name.startswith("."):
            others[path] = "it is hidden"
        elif path.is_dir():
            if path.resolve() not in seen:
                yield from _walk(path, others, seen)
        elif not path.is_file():
            others[path] = "it is no regular file"
        elif name.endswith(_SUFFIXES) or is_only_packed:
            yield path
        else:
            others[path] = "its name does not end in .json or .rsp. If it has vectors, give it by name"
