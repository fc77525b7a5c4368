"""Talks to a build's executable on its platform. docs/protocol.md has the protocol."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from typing_extensions import Self

from pqlab.builds.platform import Platform
from pqlab.hosts.process import CommandError, CommandTimeoutError, Process
from pqlab.model.errors import PqlabError

PROTOCOL_VERSION = 2
DEFAULT_SECONDS = 120.0  # The slowest single operation, a hash-based signature under an emulator, takes tens.
_MOST_HANGS = 3  # of one operation; each costs a whole deadline
Value = str | int | bytes | None


class WrongAnswerError(PqlabError):
    """The library failed a round trip on a valid input."""


@dataclass(frozen=True)
class Case:
    """One question to a library."""

    operation: str
    inputs: Mapping[str, Value]


@dataclass(frozen=True)
class Answer:
    """`rejected` is the library's own no; `unsupported` means that its API cannot say the case."""

    status: Literal["ok", "rejected", "unsupported", "crashed"]
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    draws: Sequence[int] = ()  # the length of each draw of randomness
    reason: str = ""
    from_system: bool = False  # It drew by getrandom() or the like, and not through the library's hook.


def request(verb: str, **values: Value) -> str:
    words = (f"{k}={v.hex() if isinstance(v, bytes) else v}" for k, v in values.items() if v is not None)
    return " ".join([verb, *words])


class Driver:
    """One process, launched at the first request, and again after a crash. A `with` ends it."""

    def __init__(self, platform: Platform, executable: Path) -> None:
        self._platform, self._executable = platform, executable
        self._process: Process | None = None
        self._hangs: dict[str, Counter[str]] = defaultdict(Counter)  # by algorithm and operation

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        self._hangs.clear()

    def _close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def ask(self, verb: str, *, timeout: float = DEFAULT_SECONDS, **values: Value) -> dict[str, Any]:
        return self.ask_all([request(verb, **values)], timeout=timeout)[0]

    def ask_all(self, requests: Sequence[str], *, timeout: float = DEFAULT_SECONDS) -> list[dict[str, Any]]:
        """Sends them at once, so that they cost one round trip. `timeout` is for each reply."""
        replies = list(self._replies(requests, timeout))
        for reply in replies:
            if "error" in reply:
                raise (WrongAnswerError if reply.get("wrong_answer") else PqlabError)(reply["error"])
        return replies

    def describe(self) -> list[dict[str, Any]]:
        """The algorithms that the executable really has, which may be fewer than its source offered."""
        reply = self.ask("describe")
        if (version := reply["protocol"]) != PROTOCOL_VERSION:
            raise PqlabError(f"{self._executable} speaks protocol {version}, not {PROTOCOL_VERSION}.")
        return list(reply["algorithms"])

    def cases(self, algorithm: str, cases: Sequence[Case], timeout: float = DEFAULT_SECONDS) -> list[Answer]:
        """In one round trip. A crash or a hang is that case's answer, and a new process takes up the rest."""
        answers: dict[int, Answer] = {}
        hangs = self._hangs[algorithm]
        while waiting := {
            index: request("case", algorithm=algorithm, operation=case.operation, **case.inputs)
            for index, case in enumerate(cases)
            if index not in answers and hangs[case.operation] < _MOST_HANGS
        }:
            if not self._process:
                self.describe()  # So that a slow launch, or a lost machine, is not held against the library.
            replies = self._replies(list(waiting.values()), timeout)
            try:
                for index in waiting:
                    answers[index] = _answer(next(replies))
            except CommandError as error:
                answers[index] = Answer("crashed", reason=f"the executable {error.what}")
                if isinstance(error, CommandTimeoutError):
                    hangs[cases[index].operation] += 1
        return [
            answers.get(index) or Answer("unsupported", reason=f"{case.operation} hung {_MOST_HANGS} times")
            for index, case in enumerate(cases)
        ]

    def _replies(self, requests: Sequence[str], timeout: float) -> Iterator[dict[str, Any]]:
        host = self._platform.host
        if not self._process:
            self._process = host.start([*self._platform.launcher, host.copy(self._executable, timeout=600)])
        try:
            self._process.send("".join(f"{line}\n" for line in requests).encode())
            for _ in requests:
                yield json.loads(self._process.read_line(timeout))
        except CommandError:
            self._close()
            raise


def _answer(reply: dict[str, Any]) -> Answer:
    if "error" in reply:
        return Answer("crashed", reason=f"the executable raised an error: {reply['error']}")
    status, draws, reason = reply.pop("status"), reply.pop("draws", ()), reply.pop("reason", "")
    from_system = reply.pop("from_system", False)
    outputs = {name: bytes.fromhex(value) for name, value in reply.items()}
    return Answer(status, outputs, draws, reason, from_system)
