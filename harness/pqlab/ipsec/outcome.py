"""What one trial found. It is filled in as the trial goes, so that a failure keeps what came before it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.model.errors import PqlabError
from pqlab.model.records import Bound, Check, Evidence, Facts

EVIDENCE: tuple[Evidence, ...] = ("none", "partial", "full")  # by how many of capture and counters there are


class DisprovenError(PqlabError):
    """A check failed so badly that the trial cannot go on."""

    def __init__(self, name: str, detail: str) -> None:
        super().__init__(detail)
        self.check = judged(name, [detail], "")


@dataclass(frozen=True)
class Reading:
    """One trial's sample of one result."""

    operation: str
    metric: str  # a row of `model.metrics`, which has its unit
    value: float
    params: Facts = field(default_factory=dict)
    series: Sequence[tuple[float, float]] = ()
    expected: float | None = None
    bound: Bound | None = None
    details: Facts = field(default_factory=dict)
    follows_clock: bool = False  # A faster CPU would change it in proportion, unless the link is its bound.


@dataclass
class Outcome:
    readings: list[Reading] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    raw: dict[str, bytes] = field(default_factory=dict)
    evidence: Evidence = "none"
    drops: Counter[str] = field(default_factory=Counter)  # packets, by the node and its kernel's counter
    stolen: float = 0  # the share of CPU time that a hypervisor kept back during the load
    other_work: float = 0  # and the least share that other programs took, on the machine where they took most


def judged(name: str, faults: Sequence[str], otherwise: str) -> Check:
    """One case, which passes if nothing is wrong with it."""
    if faults:
        return Check(name=name, verdict="fail", passed=0, total=1, detail="; ".join(dict.fromkeys(faults)))
    return Check(name=name, verdict="pass", passed=1, total=1, detail=otherwise)


def not_made(name: str, why: str) -> Check:
    return Check(name=name, verdict="skip", passed=0, total=0, detail=why)
