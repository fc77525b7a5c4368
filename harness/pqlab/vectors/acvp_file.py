"""ACVP's JSON: a prompt, its expected results, or both in one (the internal projection)."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqlab.config import reading
from pqlab.model.errors import InputError

CaseId = tuple[int, int]  # tgId and tcId
_HEADER = ("vsId", "algorithm", "mode", "revision", "isSample")


@dataclass(frozen=True)
class AcvpTest:
    """One case's fields, with those of its group: older layouts keep a key there."""

    path: Path
    key: CaseId
    fields: Mapping[str, Any]

    def error(self, what: str) -> InputError:
        return InputError(f"{self.path}, group {self.key[0]}, case {self.key[1]}: {what}.")

    def word(self, name: str, otherwise: str | None = None) -> str:
        value = self._get(name, otherwise)
        if not isinstance(value, str):
            raise self.error(f'"{name}" must be text')
        return value

    def flag(self, name: str, otherwise: bool | None = None) -> bool:
        value = self._get(name, otherwise)
        if not isinstance(value, bool):
            raise self.error(f'"{name}" must be true or false')
        return value

    def hex(self, name: str, otherwise: str | None = None) -> bytes:
        try:
            return bytes.fromhex(self.word(name, otherwise))
        except ValueError:
            raise self.error(f'"{name}" is not hexadecimal, two digits a byte') from None

    def _get(self, name: str, otherwise: object) -> object:
        value = self.fields.get(name)
        if value is None and otherwise is None:
            raise self.error(f'"{name}" is missing')
        return otherwise if value is None else value


@dataclass(frozen=True)
class AcvpFile:
    path: Path
    sha256: str  # NIST issues new data under the same vsId, so only this names a set
    header: Mapping[str, Any]
    version: Mapping[str, Any] | None  # the first element of the server's array wrapper
    tests: Mapping[CaseId, AcvpTest]

    @property
    def asks(self) -> bool:
        """A file of expected results has only the ids and the answers."""
        return any("testType" in test.fields or "parameterSet" in test.fields for test in self.tests.values())

    def disagreement(self, answers: "AcvpFile") -> str | None:
        """Why these cannot be the answers to this prompt."""
        for name in ("algorithm", "mode", "revision", "vsId"):
            ours, theirs = self.header.get(name), answers.header.get(name)
            if None not in (ours, theirs) and ours != theirs:
                return f"its {name} is {theirs}, not {ours}"
        for what, keys in (
            ("has no answer to", self.tests.keys() - answers.tests.keys()),
            ("answers what is not asked:", answers.tests.keys() - self.tests.keys()),
        ):
            if keys:
                group, case = min(keys)
                more = f", and {len(keys) - 1} more" if len(keys) > 1 else ""
                return f"it {what} group {group}, case {case}{more}"
        return None

    def response(self, answers: Mapping[CaseId, Mapping[str, bytes | bool]]) -> str:
        """The response to this prompt, wrapped as the prompt is."""
        groups: dict[int, list[dict[str, Any]]] = {}
        for (group, case), fields in sorted(answers.items()):
            written = {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in fields.items()}
            groups.setdefault(group, []).append({"tcId": case, **written})
        body = {**self.header, "testGroups": [{"tgId": id_, "tests": tests} for id_, tests in groups.items()]}
        return json.dumps([self.version, body] if self.version else body, indent=2) + "\n"


def read(path: Path) -> AcvpFile | None:
    """None if it is some other JSON, such as a registration."""
    text = reading.read_data(path)
    document = reading.parse_json(path, text)
    elements = document if isinstance(document, list) else [document]
    parts = [part for part in elements if isinstance(part, dict)]
    bodies = [part for part in parts if "testGroups" in part]
    if not bodies:
        return None
    if len(bodies) > 1:
        raise InputError(f"{path}: it holds {len(bodies)} vector sets.", "Save each in a file of its own.")
    tests: dict[CaseId, AcvpTest] = {}
    for group in _members(path, bodies[0], "testGroups", "tgId"):
        shared = {name: value for name, value in group.items() if name != "tests"}
        for fields in _members(path, group, "tests", "tcId"):
            test = AcvpTest(path, (group["tgId"], fields["tcId"]), shared | fields)
            if tests.setdefault(test.key, test) is not test:
                raise test.error("it is there twice")
    if not tests:
        raise InputError(f"{path}: it has no cases.")
    return AcvpFile(
        path,
        hashlib.sha256(text.encode()).hexdigest(),
        {name: bodies[0][name] for name in _HEADER if name in bodies[0]},
        next(({"acvVersion": part["acvVersion"]} for part in parts if "acvVersion" in part), None),
        tests,
    )


def _members(path: Path, parent: Mapping[str, Any], name: str, id_name: str) -> list[dict[str, Any]]:
    members = parent.get(name)
    if not isinstance(members, list) or not all(
        isinstance(member, dict) and isinstance(member.get(id_name), int) for member in members
    ):
        place = f", group {parent['tgId']}" if "tgId" in parent else ""
        shape = f'a list of objects, each with a number "{id_name}"'
        raise InputError(f'{path}{place}: "{name}" must be {shape}.')
    return members
