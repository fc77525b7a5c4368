"""A load that is spread evenly over many tunnels. Each frame comes from the address of the next tunnel."""

import io
import random
from collections.abc import Callable
from dataclasses import replace

from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.network import link
from pqlab.ipsec.testbeds import wiring
from pqlab.ipsec.trial.context import TrialContext
from pqlab.measurements.frames.attached import ATTACHERS
from pqlab.measurements.frames.path import FramePath
from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count, Frame, Trial
from pqlab.traffic.tcpreplay import Tcpreplay

_CYCLE = 2048  # frames. In a fixed order, a queue that drops every tenth could starve one tunnel of ten.
_FIRST_RATE = 2000  # packet/s
_STEP_SECONDS = 0.5
_OVERLOAD = 1.2
_ICMP = {"ipv4": "1", "ipv6": "58"}


class SpreadLoad:
    def __init__(self, context: TrialContext, frame: Frame) -> None:
        self._context, self._output = context, io.BytesIO()
        self.path = FramePath(context.layout, frame, context.rate)
        self.path.check(min(link.mtu_of(node, node.interface) for node in context.topology.hosts))
        context.undo.callback(lambda: context.keep("tcpreplay.log", self._output.getvalue()))
        attached = ATTACHERS["tcpreplay"](context, self._output.write)
        assert isinstance(attached.generator, Tcpreplay)
        self._generator, self.version = attached.generator, attached.version

    def aim_at(self, bulk: Bulk) -> None:
        self._route(bulk.network)
        self._tunnels, sources, chance = len(bulk.addresses), list[str](), random.Random(0)
        while len(sources) < _CYCLE:
            sources += chance.sample(bulk.addresses, self._tunnels)
        delay = self._context.layout.link.delay + self._context.layout.link.jitter
        self._trial = Trial(frame=self.path.frame, rate=0, seconds=0, delay=delay, sources=sources)

    def send(self, rate: float, seconds: float, *, rounds: int = 0) -> Count:
        """It lasts longer if that is what it takes to send each tunnel a frame in each of the rounds."""
        seconds = max(seconds, rounds * self._tunnels / rate)
        return self._generator.run(replace(self._trial, rate=rate, seconds=seconds))

    def gently(self, rate: float) -> Count:
        """Two frames for each tunnel, at a rate at which few should be lost."""
        rate = min(rate, _FIRST_RATE, (self.path.capacity or rate) / 2)
        return self.send(rate, 0.1, rounds=2)

    def during(self, rate: float, work: Callable[[], object]) -> Count:
        return self._generator.during(replace(self._trial, rate=rate), work)

    def overload(self) -> float:
        """A little more than the tunnels carry. It doubles the rate until they or the generator give out."""
        rate, most = min(_FIRST_RATE, (self.path.capacity or _FIRST_RATE) / 2), 0.0
        while True:
            # One short step may meet a hiccup, so only two in a row that fall short end the climb.
            steps = [self.send(rate, _STEP_SECONDS)]
            steps += [self.send(rate, _STEP_SECONDS)] if _fell_short(steps[0]) else []
            most = max(most, *(count.received_rate for count in steps))
            if all(map(_fell_short, steps)):
                break
            rate *= 2
        if not most:
            raise LoadError("the tunnels are up, but none of the generator's frames arrived.")
        # A shaper's bucket and queue let a short step through faster than the link's rate.
        return _OVERLOAD * min(most, self.path.capacity or most)

    def _route(self, network: str) -> None:
        """Nothing is sent to these addresses. But a strict host drops packets that it could not answer."""
        context, family = self._context, self._context.layout.family
        (gateway_a, gateway_b), host_b = context.topology.gateways, context.topology.hosts[1]
        device = context.planes[gateway_b].device
        for node, way in [
            (gateway_a, ["dev", str(gateway_a.inward)]),
            (gateway_b, ["dev", device] if device else gateway_b.way_out(family)),
            (host_b, host_b.way_out(family)),
        ]:
            wiring.add(context.changes(node), family, "route", [network, "table", wiring.OURS, *way])
        # Host B would tell each address that nothing listens, which would be a load of its own.
        silence = ["priority", wiring.FIRST, "to", network, "ipproto", _ICMP[family], "blackhole"]
        if not host_b.shared:
            wiring.add(context.changes(host_b), family, "rule", silence)


def _fell_short(count: Count) -> bool:
    return count.received_rate < count.trial.rate / _OVERLOAD
