"""A machine's CPU time, as /proc/stat counts it. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pqlab.traffic.base import TICK

_IDLE, _IOWAIT, _IRQ, _SOFTIRQ, _STEAL = 4, 5, 6, 7, 8  # columns, after the core's name
_SATURATED = 0.85  # of the time between two readings, which has the generator's start and end in it too


@dataclass(frozen=True)
class CpuTime:
    """Since the machine started, or the difference of two such readings. All is in seconds."""

    seconds: float
    busy: tuple[float, ...]  # of each core
    interrupts: float  # the part of that, over all cores, which the kernel spent serving them
    stolen: float  # by a hypervisor, of the mean core

    @classmethod
    def read(cls, rows: Sequence[Sequence[str]], seconds: float) -> "CpuTime":
        """From the words of /proc/stat's lines, and the time at which they were read."""
        cores = [row for row in rows if row[0].startswith("cpu") and row[0] != "cpu"]

        def of_each(*columns: int) -> list[float]:
            return [sum(int(core[column]) for column in columns) * TICK for core in cores]

        # Busy is what is left of the time after idle, iowait and steal. A kernel without ticks times those
        # exactly, but only samples the rest, and so misses work that comes in short bursts.
        busy = tuple(seconds - rest for rest in of_each(_IDLE, _IOWAIT, _STEAL))
        return cls(seconds, busy, sum(of_each(_IRQ, _SOFTIRQ)), sum(of_each(_STEAL)) / len(cores))

    def __add__(self, other: "CpuTime") -> "CpuTime":
        return self._plus(other, 1)

    def __sub__(self, other: "CpuTime") -> "CpuTime":
        return self._plus(other, -1)

    def _plus(self, other: "CpuTime", sign: int) -> "CpuTime":
        return CpuTime(
            self.seconds + sign * other.seconds,
            tuple(own + sign * its for own, its in zip(self.busy, other.busy, strict=False)),
            self.interrupts + sign * other.interrupts,
            self.stolen + sign * other.stolen,
        )

    @property
    def busy_shares(self) -> list[float]:
        """Of each core, from 0 to 1."""
        return [min(max(seconds / self.seconds, 0), 1) for seconds in self.busy]

    @property
    def stolen_share(self) -> float:
        return self.stolen / self.seconds


def is_cpu_bound(spent: Iterable[CpuTime], *, has_link_limit: bool) -> bool:
    """A core was saturated. Or, with no link to wait for, a core's worth of work moved between several."""
    measure = max if has_link_limit else sum
    return any(measure(machine.busy_shares) >= _SATURATED for machine in spent)
