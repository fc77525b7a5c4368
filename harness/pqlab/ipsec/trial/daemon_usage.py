"""The CPU time and the memory of an IKE daemon's own process."""

from dataclasses import dataclass

from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.errors import PqlabError
from pqlab.traffic.base import TICK, cpu_seconds

_FEWEST_TICKS = 50
# Each thread's schedstat begins with its nanoseconds on a core. Not every kernel has that file.
_READ = 'cd "/proc/$0" && grep VmRSS status && cat stat && echo / && cat task/*/schedstat 2>/dev/null; :'


@dataclass(frozen=True)
class DaemonUsage:
    """Since the daemon started, or the sum or the difference of such readings."""

    busy: float  # seconds, in the daemon and in the kernel on its behalf
    memory: int  # resident
    is_in_ticks: bool

    def __add__(self, other: "DaemonUsage") -> "DaemonUsage":
        return DaemonUsage(self.busy + other.busy, self.memory + other.memory, self.is_in_ticks)

    def __sub__(self, other: "DaemonUsage") -> "DaemonUsage":
        return DaemonUsage(self.busy - other.busy, self.memory - other.memory, self.is_in_ticks)

    @property
    def is_precise(self) -> bool:
        """Whether the kernel's steps are small beside this much CPU time."""
        return not self.is_in_ticks or self.busy >= _FEWEST_TICKS * TICK


def read(context: TrialContext, node: Node) -> DaemonUsage:
    said = context.changes(node).make(["sh", "-c", _READ, str(context.daemons[node].service.pid)])
    if not said:
        raise PqlabError(f"the IKE daemon on {node.name} is gone.")
    status, _, threads = said.rpartition(" /")
    nanoseconds = sum(map(int, threads.split()[::3]))
    busy = nanoseconds / 1e9 if nanoseconds else cpu_seconds(status)
    return DaemonUsage(busy, int(status.split()[1]) * 1024, is_in_ticks=not nanoseconds)
