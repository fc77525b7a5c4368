"""One build's code for one algorithm, as the checks see it: cases in, answers out."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from pqlab.builds.driver import DEFAULT_SECONDS, Answer, Driver, Value, request
from pqlab.builds.lineup import Entrant
from pqlab.builds.platform import Platform
from pqlab.config import algorithms
from pqlab.vectors.case import Case

OWN_RANDOMNESS = "the library makes its own randomness, so its answers cannot be replayed"
_QUICK_FAMILIES = ("ML-KEM", "Kyber", "ML-DSA", "Dilithium")  # under a millisecond an operation
_QUICK_SECONDS = 10.0
_MOST_HANGS = 3  # of one operation; each costs a whole deadline


class Party(Protocol):
    """Either side of an exchange."""

    def __str__(self) -> str: ...

    def ask(self, operation: str, **inputs: Value) -> Answer: ...


class Candidate:
    def __init__(
        self, platform: Platform, entrant: Entrant, driver: Driver, seconds: float | None = None
    ) -> None:
        """`seconds` is how long one case may take before it is a hang."""
        self.platform, self.build, self.driver = platform, entrant.build, driver
        self.algorithm, self.family = entrant.algorithm, algorithms.family(entrant.algorithm)
        self.kind, self.features = entrant.described.kind, entrant.described.features
        self.is_quick, self.is_emulated = self.family in _QUICK_FAMILIES, platform.origin != "measured"
        is_prompt = self.is_quick and not self.is_emulated
        self.seconds = seconds or (_QUICK_SECONDS if is_prompt else DEFAULT_SECONDS)
        self._hangs: Counter[str] = Counter()

    def __str__(self) -> str:
        return str(self.build)

    def ask(self, operation: str, **inputs: Value) -> Answer:
        return self.ask_all([Case(operation, inputs)])[0]

    def ask_all(self, cases: Sequence[Case]) -> list[Answer]:
        """A crash or a hang is that case's answer, and a new process takes up the rest."""
        answers: dict[int, Answer] = {}
        while waiting := [
            index
            for index, case in enumerate(cases)
            if index not in answers and self._hangs[case.operation] < _MOST_HANGS
        ]:
            replies = self.driver.cases([self._request(cases[i]) for i in waiting], timeout=self.seconds)
            answers.update(zip(waiting, replies, strict=False))
            if "gave no answer" in replies[-1].reason:
                self._hangs[cases[waiting[len(replies) - 1]].operation] += 1
        return [
            answers.get(index) or Answer("unsupported", reason=f"{case.operation} hung {_MOST_HANGS} times")
            for index, case in enumerate(cases)
        ]

    def _request(self, case: Case) -> str:
        return request("case", algorithm=self.algorithm, operation=case.operation, **case.inputs)
