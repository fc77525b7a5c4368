"""What `pqlab doctor` says of one thing."""

from dataclasses import dataclass

from pqlab.model.errors import PqlabError


@dataclass(frozen=True)
class Diagnosis:
    what: str
    state: str
    remedy: str | None = None  # only where something is in the way

    @classmethod
    def of_error(cls, what: str, error: PqlabError, machine: str) -> "Diagnosis":
        state = error.problem.removeprefix(f"{machine}: ").removesuffix(".")
        return cls(what, state, error.remedy or "Mend that, and run `pqlab doctor` again.")
