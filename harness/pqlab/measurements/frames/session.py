"""One generator on one scenario for one sample. It runs the trials, and keeps their evidence."""

import contextlib
import csv
import io
import json
import time
from collections.abc import Iterator
from dataclasses import replace

from pqlab.config.scenario import Link
from pqlab.ipsec.keying.base import COUNTER_LAG_SECONDS
from pqlab.ipsec.network import changes_until, link
from pqlab.ipsec.trial import cpu, evidence, usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.frames import search
from pqlab.measurements.frames.attached import ATTACHERS
from pqlab.measurements.frames.path import FramePath
from pqlab.model.errors import UnavailableError
from pqlab.traffic import frames
from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count, Trial

_SAMPLED_PACKETS = 100  # of a trial at the highest load
_COLUMNS = "phase,frame,packet/s,seconds,took,tail,sent,received,late,missed,fault\r\n"


class GeneratorSession:
    """Make it while the testbed is still plain. The trial's end undoes it."""

    def __init__(self, context: TrialContext, generator: str, path: FramePath) -> None:
        self._context, self._path = context, path
        self._table, self._output = io.StringIO(), io.BytesIO()
        self._sent = 0
        self._busy: list[Count] = []
        self._phase = "calibration"
        if any(set(span.nodes) - set(context.topology.gateways) for span in context.layout.spans):
            raise UnavailableError(
                f"{generator} cannot encrypt, so it cannot load a layer between the hosts.",
                "Put the layer between the gateways, or give a --load for iperf3.",
            )
        self._widen()
        path.check(min(link.mtu_of(node, node.interface) for node in context.topology.hosts))
        self._table.write(_COLUMNS)
        context.undo.callback(lambda: context.keep("trials.csv", self._table.getvalue().encode()))
        context.undo.callback(lambda: context.keep(f"{generator}.log", self._output.getvalue()))
        self.attached = ATTACHERS[generator](context, self._output.write)

    def calibrate(self, trial: Trial) -> float:
        with self._context.plain_path(), self.attached.receiving():
            self._warm_up(trial)
            return search.calibrate(self._run_and_count_forwarded, trial)

    @contextlib.contextmanager
    def loading(self, stack: TunnelStack, highest: Trial) -> Iterator[None]:
        """Bring the stack up for `run`, and judge afterwards whether it carried what arrived."""
        self._phase = "load"
        one_in = 1 << max(int(highest.rate * highest.seconds / _SAMPLED_PACKETS).bit_length(), 1)
        with stack.carrying(one_in=one_in) as self._delivered:
            before = usage.read(self._context)
            with self.attached.receiving(), stack.rotating():
                if not self._warm_up(highest).received:
                    raise LoadError("the hosts reach each other, but none of the generator's frames arrived.")
                yield
            after = usage.read(self._context)
        pieces = sum(after[node].fragments - before[node].fragments for node in after)
        check = evidence.fragmented(pieces, self._sent, predicted=self._path.may_fragment)
        stack.outcome.checks.append(check)
        stack.outcome.stolen = max((after[node].cpu - before[node].cpu).stolen_share for node in after)

    def run(self, trial: Trial) -> Count:
        before = usage.read(self._context)
        count = self._run(trial)
        after = usage.read(self._context)
        # The drain is idle, and must not thin the share of the time that a core was busy.
        spent = [replace(after[node].cpu - before[node].cpu, seconds=count.seconds) for node in after]
        gateways = self._context.topology.gateways
        overflowed = any(after[node].overflows > before[node].overflows for node in gateways)
        if overflowed or cpu.is_cpu_bound(spent, has_link_limit=bool(self._path.rate)):
            self._busy.append(count)
        payload = min(frames.sizes(trial.frame)) - frames.headers(self._context.layout.family)
        self._delivered.update({way: arrived * payload for way, arrived in count.arrived.items()})
        self._sent += count.sent
        return count

    def was_busy(self, count: Count) -> bool:
        """Whether a core was saturated in that trial, or a gateway's program left its socket to overflow."""
        return any(count is busy for busy in self._busy)

    def _run_and_count_forwarded(self, trial: Trial) -> Count:
        """Some NICs bring their counters up to date only every second or two."""
        before = self._forwarded(trial)
        count = self._run(trial)
        deadline = time.monotonic() + COUNTER_LAG_SECONDS
        while (forwarded := self._forwarded(trial) - before) < count.received:
            if time.monotonic() > deadline:
                return count
            time.sleep(0.1)
        return replace(count, forwarded=forwarded)

    def _forwarded(self, trial: Trial) -> int:
        """The frames that the gateways have ever sent to the generator's receiving ports."""
        total = 0
        for _, end in map(frames.ends, trial.directions):
            show = ["ip", "-json", "-stats", "link", "show", "dev", self.attached.interfaces[end]]
            [shown] = json.loads(self._context.topology.gateways[end].run(*show))
            total += shown["stats64"]["tx"]["packets"]
        return total

    def _warm_up(self, like: Trial) -> Count:
        """It fills the neighbour tables, and its payload is long enough for a capture to tell clear text."""
        trial = Trial(frame=256, rate=100, seconds=0.2, directions=like.directions, delay=like.delay)
        return self._run(trial)

    def _run(self, trial: Trial) -> Count:
        count = self.attached.generator.run(trial)
        took = f"{count.seconds:.4f}", f"{count.tail:.3f}"
        asked = (self._phase, trial.frame, f"{trial.rate:.1f}", trial.seconds, *took)
        counted = (count.sent, count.received, count.late, count.missed, search.fault(count))
        csv.writer(self._table).writerow([*asked, *counted])
        return count

    def _widen(self) -> None:
        """Jumbo frames must cross the plain path too."""
        topology, mtu = self._context.topology, self._context.layout.link.mtu
        if mtu and mtu > min(link.mtu_of(*port) for port in link.ports(topology)):
            link.shape(topology, Link(mtu=mtu), mtu, 1, changes_until(self._context.undo))
