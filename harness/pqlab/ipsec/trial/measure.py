"""What every measure offers."""

from abc import ABC, abstractmethod

from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.records import Facts


class Measure(ABC):
    """One kind of trial. A measurement's folder lists its own as `TRIALS`, in its `trials.py`."""

    operation: str
    metric: str  # of its main result, which stands for all its results when a trial yields none
    generator: str | None = None
    needs_layers = False
    words: tuple[str, ...] = ()  # of `--measure`, that it answers to
    is_in_all = True  # whether `--measure all` asks for it
    own_options: tuple[str, ...] = ()  # that are refused unless a measure that takes them is asked for
    has_many_tunnels = False  # With `--tunnels`, only such measures are taken.

    def __init__(self, options: TrialOptions) -> None:
        self.options = options

    @classmethod
    def asked(cls, options: TrialOptions) -> list["Measure"]:
        """Those that the options ask for, if any. Each takes its own turn in the alternation."""
        is_asked = options.asks_for(*cls.words) if cls.is_in_all else cls.operation in options.measure
        return [cls(options)] if is_asked else []

    @property
    def title(self) -> str:
        return self.operation

    @property
    def params(self) -> Facts:
        """What tells its results from others of the same scenario. Defaults are left out."""
        return {}

    @property
    def can_take_turns(self) -> bool:
        """Whether its work may be stopped and resumed, which nothing that keeps to a clock can be."""
        return False

    def generator_on(self, testbed: Testbed) -> str | None:
        """Asked once, before the first trial."""
        return self.generator

    def begin(self, context: TrialContext) -> None:  # noqa: B027
        """What comes first in each trial, while the testbed still carries plain traffic."""

    @abstractmethod
    def trial(self, stack: TunnelStack) -> None:
        """Bring the prepared stack up, and add what is found to its outcome."""
