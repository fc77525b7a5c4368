"""Gives a responder cores of its own, and keeps the initiator and pqlab off them."""

import contextlib
import os
import re
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial import turns, usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.errors import UnavailableError

_TURN_SECONDS = 0.008  # so short that 24 set-ups, too few to draw cookies, give work for a whole turn
_FEWEST_TIMES_THE_CORES = 2  # An initiator with fewer cores than this cannot outrun its responder.
_THREADS = "cd /sys/devices/system/cpu && grep . cpu[0-9]*/topology/thread_siblings 2>/dev/null; :"


@dataclass(frozen=True)
class Placement:
    cores: list[int]  # the responder's
    is_apart: bool  # whether the initiator runs on others
    needs_turns: bool


class Halftime(contextlib.AbstractContextManager["Halftime"]):
    """Stops the responder half of the time. Meanwhile, the initiator gives it work for the other half."""

    def __init__(self, context: TrialContext, node: Node) -> None:
        self._folder = turns.proc_of(node) / str(context.daemons[node].service.pid)
        self._pauses: list[tuple[float, float]] = []
        self._end = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Halftime":
        self._process = turns.HeldProcess(self._folder)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._end.set()
            self._thread.join()

    def paused(self, start: float, end: float) -> float:
        """The seconds between these two times for which the responder was stopped."""
        return sum(max(min(end, until) - max(start, since), 0) for since, until in self._pauses)

    def _run(self) -> None:
        while not self._end.wait(_TURN_SECONDS):
            self._process.signal(signal.SIGSTOP)
            since = time.monotonic()
            self._end.wait(_TURN_SECONDS)
            self._pauses.append((since, time.monotonic()))
            self._process.signal(signal.SIGCONT)


@contextlib.contextmanager
def placed(context: TrialContext, count: int) -> Iterator[Placement]:
    """The daemons end with the trial, so only pqlab's own place is put back."""
    initiator, responder = context.layout.spans[-1].nodes
    machines = {node: found.machine for node, found in usage.read(context).items()}
    is_shared = machines[initiator] == machines[responder]
    allowed = _cores(context, responder)
    if count > len(allowed):
        raise UnavailableError(f"--cores asks for {count}, and {responder.name} has {len(allowed)}.")
    threads = _threads(responder)
    own, rest = divided(allowed, threads, count)
    _pin(context, responder, own)
    if is_shared and rest:
        _pin(context, initiator, rest)
    is_here = machines[responder] == usage.this_machine()
    link = context.layout.link
    can_stop = is_here and not responder.shared and not link.is_shaped
    physical = {min(threads.get(core, [core])) for core in rest}
    is_short = is_shared and 0 < len(physical) < _FEWEST_TIMES_THE_CORES * count
    with contextlib.ExitStack() as undo:
        ours = os.sched_getaffinity(0)
        if is_here and (others := ours & set(rest)):
            undo.callback(os.sched_setaffinity, 0, ours)
            os.sched_setaffinity(0, others)
        yield Placement(own, bool(rest) or not is_shared, is_short and can_stop and turns.are_possible())


def divided(
    allowed: Sequence[int], threads: Mapping[int, Sequence[int]], count: int
) -> tuple[list[int], list[int]]:
    """The responder's cores, and those for all other work. `threads` has each one's hardware threads.

    A busy thread slows the others of its physical core. So they stay idle, if the machine has any others.
    """
    own, beside = list[int](), set[int]()
    for _ in range(count):
        free = [core for core in allowed if core not in own]
        own.append(max(free, key=lambda core: (core not in beside, core)))
        beside.update(threads.get(own[-1], ()))
    rest = [core for core in allowed if core not in own]
    return sorted(own), [core for core in rest if core not in beside] or rest


def _threads(node: Node) -> dict[int, list[int]]:
    found = re.findall(r"cpu(\d+)/\S+:(\S+)", node.run("sh", "-c", _THREADS))
    return {int(core): _in_mask(mask) for core, mask in found}


def _cores(context: TrialContext, node: Node) -> list[int]:
    """From `pid 7's current affinity mask: ff,ffffffff`."""
    shown = node.run("taskset", "--pid", str(context.daemons[node].service.pid))
    return _in_mask(shown.split()[-1])


def _in_mask(written: str) -> list[int]:
    mask = int(written.replace(",", ""), 16)
    return [core for core in range(mask.bit_length()) if mask >> core & 1]


def _pin(context: TrialContext, node: Node, cores: list[int]) -> None:
    pid = str(context.daemons[node].service.pid)
    node.run("taskset", "--all-tasks", "--cpu-list", "--pid", ",".join(map(str, cores)), pid)
