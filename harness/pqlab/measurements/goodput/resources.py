"""What a load cost the hosts."""

from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.hosts.base import Host
from pqlab.ipsec.outcome import Reading, not_made
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.ipsec.trial.usage import Usage
from pqlab.model.groups import grouped

_NOTABLE_CORES = 0.15  # Less other work than this is pqlab's own, and the error of counting in ticks.


@dataclass(frozen=True)
class MachineLoad:
    """What one kernel, which several hosts may share, did during a load."""

    name: str
    nodes: list[Node]
    spent: CpuTime
    own: float  # the CPU seconds of the generator and the daemons
    memory: int

    @property
    def other_work(self) -> float:
        """The least share of its CPU time that other programs took. Interrupts are taken to be ours."""
        cores = sum(self.spent.busy_shares) - (self.own + self.spent.interrupts) / self.spent.seconds
        return cores / len(self.spent.busy) if cores > _NOTABLE_CORES else 0.0

    def tunnel_seconds(self, *, esp_in_processes: bool) -> float | None:
        """The kernel's ESP runs in interrupts, whose time is charged to whatever they interrupt, or to none.

        So its cost is all that the machine did, which is known only if the machine did nothing else.
        """
        if esp_in_processes:
            return self.own
        if self.other_work:
            return None
        seconds = min(sum(self.spent.busy_shares) * self.spent.seconds, self.own + self.spent.interrupts)
        return max(seconds, self.own)


def machines(
    before: Mapping[Node, Usage],
    after: Mapping[Node, Usage],
    generator: Mapping[Host, float],
    in_turns: CpuTime | None,
) -> list[MachineLoad]:
    """`generator` has its CPU seconds on each host. `in_turns` is the time that was this load's alone."""
    sharing = grouped(after, lambda node: after[node].machine)
    found = []
    for nodes in sharing.values():
        name = "all" if len(sharing) == 1 else " and ".join(node.name for node in nodes)
        own = sum(after[n].own_busy - before[n].own_busy + generator.get(n.tools, 0) for n in nodes)
        spent = in_turns or after[nodes[0]].cpu - before[nodes[0]].cpu
        found.append(MachineLoad(name, nodes, spent, own, after[nodes[0]].memory))
    return found


@dataclass(frozen=True)
class Costs:
    """Of one load, which carried `payload` bytes."""

    context: TrialContext
    operation: str
    payload: float

    def of_machine(self, machine: MachineLoad) -> None:
        is_ours = not any(span.is_users for span in self.context.layout.spans)
        in_kernel = any(self.context.planes[node].in_kernel for node in machine.nodes)
        seconds = machine.tunnel_seconds(esp_in_processes=is_ours and not in_kernel)
        if seconds is None:
            why = "other programs ran, and their CPU time cannot be told from that of the tunnel"
            self.context.outcome.checks.append(not_made("cpu-per-byte", why))
        self._add({"host": machine.name}, sum(machine.spent.busy_shares), seconds, machine.memory)

    def of_daemon(self, node: Node, before: Usage, after: Usage, seconds: float) -> None:
        if after.daemon_busy is not None and before.daemon_busy is not None and after.daemon_memory:
            params = {"host": node.name, "process": self.context.daemons[node].process}
            busy = after.daemon_busy - before.daemon_busy
            self._add(params, busy / seconds, busy, after.daemon_memory)

    def _add(self, params: dict[str, str], cores: float, seconds: float | None, memory: int) -> None:
        per_byte = None if seconds is None else seconds / self.payload
        for metric, value in (("cpu", cores), ("cpu_per_byte", per_byte), ("memory", memory)):
            if value is not None:
                reading = Reading(
                    self.operation, metric, value, params, follows_clock=metric == "cpu_per_byte"
                )
                self.context.outcome.readings.append(reading)
