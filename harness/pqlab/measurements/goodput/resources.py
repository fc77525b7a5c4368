"""What a load cost the hosts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pqlab.hosts.base import Host
from pqlab.ipsec.outcome import Outcome, Reading, not_made
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.ipsec.trial.usage import Usage

_SATURATED = 0.85  # of the time between two readings, which has the generator's start and end in it too
_NOTABLE_CORES = 0.15  # Less other work than this is pqlab's own, and the error of counting in ticks.


def is_cpu_bound(spent: Iterable[CpuTime], *, has_link_limit: bool) -> bool:
    """A core was saturated. Or, with no link to wait for, a core's worth of work moved between several."""
    measure = max if has_link_limit else sum
    return any(measure(machine.busy_shares) >= _SATURATED for machine in spent)


@dataclass(frozen=True)
class MachineLoad:
    """What one kernel, which several hosts may share, did during a load."""

    name: str
    nodes: list[Node]
    spent: CpuTime
    own: float  # the CPU seconds of the generator and the daemons

    @property
    def other_work(self) -> float:
        """The least share of its CPU time that other programs took. Interrupts are taken to be ours."""
        cores = sum(self.spent.busy_shares) - (self.own + self.spent.interrupts) / self.spent.seconds
        return cores / len(self.spent.busy) if cores > _NOTABLE_CORES else 0.0


def machines(
    before: Mapping[Node, Usage],
    after: Mapping[Node, Usage],
    generator: Mapping[Host, float],
    in_turns: CpuTime | None,
) -> list[MachineLoad]:
    """`generator` has its CPU seconds on each host. `in_turns` is the time that was this load's alone."""
    sharing: dict[str, list[Node]] = {}
    for node, usage in after.items():
        sharing.setdefault(usage.machine, []).append(node)
    found = []
    for nodes in sharing.values():
        name = "all" if len(sharing) == 1 else " and ".join(node.name for node in nodes)
        own = sum(after[n].own_busy - before[n].own_busy + generator.get(n.tools, 0) for n in nodes)
        found.append(MachineLoad(name, nodes, in_turns or after[nodes[0]].cpu - before[nodes[0]].cpu, own))
    return found


@dataclass(frozen=True)
class Costs:
    """Of one load, which carried `payload` bytes."""

    operation: str
    payload: float
    outcome: Outcome

    def of_machine(self, machine: MachineLoad, memory: int, *, esp_in_processes: bool) -> None:
        """The kernel's ESP runs in interrupts, whose time is charged to whatever they interrupt, or to none.

        So its cost is all that the machine did, which is known only if the machine did nothing else.
        """
        params, cores = {"host": machine.name}, sum(machine.spent.busy_shares)
        self._add("cpu", "cores", cores, params)
        if esp_in_processes:
            self._add("cpu_per_byte", "s/B", machine.own / self.payload, params)
        elif machine.other_work:
            why = "other programs ran, and their CPU time cannot be told from that of the tunnel"
            self.outcome.checks.append(not_made("cpu-per-byte", why))
        else:
            seconds = min(cores * machine.spent.seconds, machine.own + machine.spent.interrupts)
            self._add("cpu_per_byte", "s/B", max(seconds, machine.own) / self.payload, params)
        self._add("memory", "B", memory, params)

    def of_daemon(self, node: Node, before: Usage, after: Usage, seconds: float) -> None:
        if after.daemon_busy is None or before.daemon_busy is None or not after.daemon_memory:
            return
        params, busy = {"host": node.name, "process": "charon"}, after.daemon_busy - before.daemon_busy
        self._add("cpu", "cores", busy / seconds, params)
        self._add("cpu_per_byte", "s/B", busy / self.payload, params)
        self._add("memory", "B", after.daemon_memory, params)

    def _add(self, metric: str, unit: str, value: float, params: dict[str, str]) -> None:
        self.outcome.readings.append(Reading(self.operation, metric, unit, value, params))
