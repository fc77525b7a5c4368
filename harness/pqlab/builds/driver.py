"""Talks to a build's executable on its platform. docs/protocol.md has the protocol."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pqlab.builds.platform import Platform
from pqlab.config.algorithms import AlgorithmKind
from pqlab.hosts.process import CommandError, Process
from pqlab.model.errors import PqlabError

PROTOCOL_VERSION = 2
DEFAULT_SECONDS = 120.0  # The slowest single operation, a hash-based signature under an emulator, takes tens.
Value = str | int | bytes | None


class WrongAnswerError(PqlabError):
    """The library failed a round trip on a valid input."""


@dataclass(frozen=True)
class Described:
    kind: AlgorithmKind
    features: Sequence[str]  # of: context, internal, mu, any-length, prepared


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
    """One process, launched at the first request, and again after a crash. Use it in a `with`."""

    def __init__(self, platform: Platform, executable: Path) -> None:
        self._platform, self._executable = platform, executable
        self._process: Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def ask(self, verb: str, *, timeout: float = DEFAULT_SECONDS, **values: Value) -> dict[str, Any]:
        return self.ask_all([request(verb, **values)], timeout=timeout)[0]

    def ask_all(self, requests: Sequence[str], *, timeout: float = DEFAULT_SECONDS) -> list[dict[str, Any]]:
        """Sends them at once, so that they cost one round trip. `timeout` is for each reply."""
        host = self._platform.host
        if not self._process:
            self._process = host.start([*self._platform.launcher, host.copy(self._executable, timeout=600)])
        try:
            self._process.send("".join(f"{line}\n" for line in requests).encode())
            replies = [json.loads(self._process.read_line(timeout)) for _ in requests]
        except CommandError:
            self.close()
            raise
        for reply in replies:
            if "error" in reply:
                raise (WrongAnswerError if reply.get("wrong_answer") else PqlabError)(reply["error"])
        return replies

    def describe(self) -> dict[str, Described]:
        """What the executable really has, which may be less than its source offered."""
        reply = self.ask("describe")
        if reply["protocol"] != PROTOCOL_VERSION:
            raise PqlabError(
                f"{self._executable} speaks protocol {reply['protocol']}, not {PROTOCOL_VERSION}."
            )
        return {entry["name"]: Described(entry["kind"], entry["features"]) for entry in reply["algorithms"]}

    def case(
        self, algorithm: str, operation: str, *, timeout: float = DEFAULT_SECONDS, **inputs: Value
    ) -> Answer:
        """One operation. A crash or a hang is an answer too."""
        try:
            reply = self.ask("case", timeout=timeout, algorithm=algorithm, operation=operation, **inputs)
        except CommandError as error:
            return Answer("crashed", reason=f"the executable {error.what}")
        return _answer(reply)

    def cases(self, requests: Sequence[str], *, timeout: float = DEFAULT_SECONDS) -> list[Answer]:
        """Many `case` requests in one round trip. The answers end early, with the crash, if there is one."""
        if not self._process:
            self.describe()  # So that a slow launch, or a lost machine, is not held against the library.
        assert self._process
        answers = []
        try:
            self._process.send("".join(f"{line}\n" for line in requests).encode())
            for _ in requests:
                answers.append(_answer(json.loads(self._process.read_line(timeout))))
        except CommandError as error:
            self.close()
            answers.append(Answer("crashed", reason=f"the executable {error.what}"))
        return answers


def _answer(reply: dict[str, Any]) -> Answer:
    if "error" in reply:
        return Answer("crashed", reason=f"the executable raised an error: {reply['error']}")
    status, draws, reason = reply.pop("status"), reply.pop("draws", ()), reply.pop("reason", "")
    from_system = reply.pop("from_system", False)
    outputs = {name: bytes.fromhex(value) for name, value in reply.items()}
    return Answer(status, outputs, draws, reason, from_system)
