"""Holds each layout of a build to an answer of the executable that passed the conformance checks."""

from dataclasses import dataclass
from typing import Any

from typing_extensions import Self

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.implementations import Implementation
from pqlab.microbench.tasks import Task

_SEED = 1


@dataclass(frozen=True)
class LayoutWitness:
    request: str
    reply: dict[str, Any]
    is_repeatable: bool  # A library with randomness of its own is held to its round trips alone.

    @classmethod
    def of(cls, implementation: Implementation, task: Task) -> Self:
        """Asked twice: the second is warm, and differs only if the library has randomness of its own."""
        request = task.prepare(implementation.algorithm, seed=_SEED, inputs=1, keys=1)
        with implementation.driver as driver:
            first, second = driver.ask_all([request] * 2)
        return cls(request, second, first["fingerprint"] == second["fingerprint"])

    def hold(self, reply: dict[str, Any], layout: int) -> None:
        if self.is_repeatable and reply["fingerprint"] != self.reply["fingerprint"]:
            raise WrongAnswerError(f"it gives another answer in layout {layout}")
