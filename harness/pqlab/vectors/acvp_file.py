"""ACVP's JSON: a prompt, its expected results, or both in one (the internal projection)."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pqlab.model.errors import InputError
from pqlab.vectors.fields import CaseId

_HEADER = ("vsId", "algorithm", "mode", "revision", "isSample")
_ANSWERS = {
    "keyGen": ("ek", "dk", "pk", "sk"),
    "encapDecap": ("k", "testPassed"),
    "sigGen": ("signature",),
    "sigVer": ("testPassed",),
}


@dataclass(frozen=True, eq=False)
class AcvpFile:
    """One vector set of a file."""

    path: Path
    sha256: str  # of the file. NIST issues new data under the same vsId, so only this names a set.
    part: str  # such as `set 2`, in a file that has several
    header: Mapping[str, Any]
    version: Mapping[str, Any] | None  # the first element of the server's array wrapper
    tests: Mapping[CaseId, Mapping[str, Any]]  # each with its group's fields: older layouts keep a key there
    flaws: Mapping[CaseId, str]  # of the cases that have no number of their own

    def __str__(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)

    @cached_property
    def asks(self) -> bool:
        """A file of expected results has only the ids and the answers."""
        return any("testType" in test or "parameterSet" in test for test in self.tests.values())

    @property
    def has_answers(self) -> bool:
        names = _ANSWERS[self.header["mode"]]
        return any(name in test for test in self.tests.values() for name in names)

    def disagreement(self, answers: "AcvpFile") -> str | None:
        """Why these cannot be the answers to this prompt. They may leave out some of its cases."""
        for name in ("algorithm", "mode", "revision", "vsId"):
            ours, theirs = self.header.get(name), answers.header.get(name)
            if None not in (ours, theirs) and ours != theirs:
                return f"its {name} is {theirs}, not {ours}"
        if self.tests.keys().isdisjoint(answers.tests):
            return "it answers none of the cases"
        names = _ANSWERS.get(str(self.header.get("mode")))
        if names and not any(name in test for test in answers.tests.values() for name in names):
            return f'none of its cases has "{names[0]}"'
        return None

    def response(self, answers: Mapping[CaseId, Mapping[str, bytes | bool]]) -> str:
        """The response to this prompt, wrapped as the prompt is."""
        groups: dict[int, list[dict[str, Any]]] = {}
        for (group, case), fields in sorted(answers.items()):
            written = {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in fields.items()}
            groups.setdefault(group, []).append({"tcId": case, **written})
        body = {**self.header, "testGroups": [{"tgId": id_, "tests": tests} for id_, tests in groups.items()]}
        return json.dumps([self.version, body] if self.version else body, indent=2) + "\n"


def sets_in(path: Path, sha256: str, parts: Sequence[Mapping[str, Any]]) -> list[AcvpFile]:
    """`parts` are the objects at the top of the file. Those with no `testGroups` describe the session."""
    version = next(({"acvVersion": part["acvVersion"]} for part in parts if "acvVersion" in part), None)
    bodies = [part for part in parts if "testGroups" in part]
    found = []
    for number, body in enumerate(bodies, 1):
        part = f"set {number}" if len(bodies) > 1 else ""
        tests, flaws = _tests(f"{path}, {part}" if part else str(path), body)
        header = {name: body[name] for name in _HEADER if name in body}
        found.append(AcvpFile(path, sha256, part, header, version, tests, flaws))
    return found


def _tests(place: str, body: Mapping[str, Any]) -> tuple[dict[CaseId, dict[str, Any]], dict[CaseId, str]]:
    tests: dict[CaseId, dict[str, Any]] = {}
    flaws: dict[CaseId, str] = {}
    groups = body["testGroups"]
    if not isinstance(groups, list) or not all(_number(group, "tgId") is not None for group in groups):
        raise InputError(f'{place}: "testGroups" must be a list of objects, each with a number "tgId".')
    for group in groups:
        if not isinstance(group.get("tests"), list):
            raise InputError(f'{place}, group {group["tgId"]}: "tests" must be a list.')
        shared = {name: value for name, value in group.items() if name != "tests"}
        for position, fields in enumerate(group["tests"], 1):
            case = _number(fields, "tcId")
            key = group["tgId"], -position if case is None else case
            if case is None:
                flaws[key] = 'it has no number "tcId"'
            elif key in tests:
                flaws[key] = "it is there twice"
            tests[key] = shared if case is None else shared | fields
    return tests, flaws


def _number(member: object, name: str) -> int | None:
    value = member.get(name) if isinstance(member, dict) else None
    return value if type(value) is int else None
