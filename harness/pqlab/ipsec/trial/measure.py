"""What every measure offers."""

from abc import ABC, abstractmethod

from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.records import Facts


class Measure(ABC):
    """One kind of trial."""

    operation: str
    metric: str  # of its main result, which stands for all its results when a trial yields none
    unit: str
    generator: str | None = None
    needs_layers = False

    def __init__(self, options: TrialOptions) -> None:
        self.options = options

    @classmethod
    def variants(cls, options: TrialOptions) -> list["Measure"]:
        """Each takes its own turn in the alternation."""
        return [cls(options)]

    @property
    def title(self) -> str:
        return self.operation

    @property
    def params(self) -> Facts:
        """What tells its results from others of the same scenario. Defaults are left out."""
        return {}

    @property
    def can_take_turns(self) -> bool:
        """Whether its load may be stopped and resumed, which nothing that keeps to a clock can be."""
        return False

    def generator_on(self, testbed: Testbed) -> str | None:
        """Asked once, before the first trial."""
        return self.generator

    def begin(self, context: TrialContext) -> None:  # noqa: B027
        """What comes first in each trial, while the testbed still carries plain traffic."""

    @abstractmethod
    def trial(self, stack: TunnelStack) -> None:
        """Bring the prepared stack up, and add what is found to its context's outcome."""
