"""Holds each layout of a build to an answer of the executable that passed the conformance checks."""

from dataclasses import dataclass
from typing import Any, Self

from pqlab.builds.driver import Driver, WrongAnswerError
from pqlab.builds.lineup import Entrant
from pqlab.builds.platform import Platform
from pqlab.microbench.tasks import Task

_SEED = 1


@dataclass(frozen=True)
class Witness:
    request: str
    reply: dict[str, Any]
    is_repeatable: bool  # A library with randomness of its own is held to its round trips alone.

    @classmethod
    def of(cls, platform: Platform, entrant: Entrant, task: Task) -> Self:
        """Asked twice: the second is warm, and differs only if the library has randomness of its own."""
        request = task.prepare(entrant.algorithm, seed=_SEED, inputs=1, keys=1)
        with Driver(platform, entrant.build.executable) as driver:
            first, second = driver.ask_all([request] * 2)
        return cls(request, second, first["fingerprint"] == second["fingerprint"])

    def examine(self, driver: Driver, layout: int) -> None:
        self.hold(driver.ask_all([self.request])[0], layout)

    def hold(self, reply: dict[str, Any], layout: int) -> None:
        if self.is_repeatable and reply["fingerprint"] != self.reply["fingerprint"]:
            raise WrongAnswerError(f"it gives another answer in layout {layout}")
