"""Whether the machines' CPUs set the pace of a part of a trial, and whether other programs had a share."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

from pqlab.ipsec.trial import cpu, usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.measurements.goodput import resources

_SHORTEST_SECONDS = 0.5  # In less time, the kernel's ticks of 10 ms would pass for other work.


@dataclass
class WatchedMachines:
    is_busy: bool = False


@contextlib.contextmanager
def watched(context: TrialContext) -> Iterator[WatchedMachines]:
    """At the end of the block, it notes in the trial's outcome what other programs took."""
    found, outcome, host_a = WatchedMachines(), context.outcome, context.topology.hosts[0]
    own, before = _own_seconds(), usage.read(context)
    yield found
    after = usage.read(context)
    machines = resources.machines(before, after, {host_a.tools: _own_seconds() - own}, None)
    found.is_busy = cpu.is_cpu_bound((each.spent for each in machines), has_link_limit=bool(context.rate))
    # The generator's CPU time is known only where it is a child of pqlab's.
    is_known = after[host_a].machine == usage.this_machine()
    for machine in machines:
        if machine.spent.seconds >= _SHORTEST_SECONDS:
            outcome.stolen = max(outcome.stolen, machine.spent.stolen_share)
            if is_known or host_a not in machine.nodes:
                outcome.other_work = max(outcome.other_work, machine.other_work)


def _own_seconds() -> float:
    """Of pqlab, and of its children that have ended."""
    return sum(os.times()[:4])
