"""One figure that a tool prints in several rounded forms, such as a time and a rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_SLACK = 0.01  # for a tool that computes in single precision


@dataclass(frozen=True)
class Rounded:
    value: float
    step: float = 0.0  # of its last digit: by so much it may be off

    def per(self, other: "Rounded") -> "Rounded":
        """Their quotient. It says nothing if the divisor may be 0."""
        if other.value <= other.step:
            return Rounded(0.0, math.inf)
        value = self.value / other.value
        return Rounded(value, (self.value + self.step) / (other.value - other.step) - value)

    def agrees_with(self, other: "Rounded") -> bool:
        return abs(self.value - other.value) <= self.step + other.step + _SLACK * max(self.value, other.value)


def finest(forms: Sequence[Rounded]) -> float | None:
    """The value with the most digits. None if another form contradicts it, or if none has a digit."""
    best = min(forms, key=lambda form: form.step)
    return best.value if best.value and all(map(best.agrees_with, forms)) else None
