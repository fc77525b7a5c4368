"""Goodput under TCP or UDP, and what goes with it: loss, latency, resources and the rotation of keys."""

import contextlib
import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.trial import cpu, evidence, usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.ipsec.trial.turns import Player
from pqlab.measurements.goodput import resources
from pqlab.model.errors import InputError
from pqlab.model.groups import grouped
from pqlab.model.records import Bound, Facts
from pqlab.traffic import GENERATORS, frames
from pqlab.traffic.base import Flow, Load
from pqlab.traffic.ping import Echo, Pinger

_NEAR = 0.97  # A result this near to a limit was held by it.
_STALL_SECONDS = 0.1  # A sender that is held up at the end of a trial cannot catch up.
_SAMPLED_PACKETS = 200
_FASTEST_GUESS = 10e9  # bit/s, to choose how thinly to sample a link whose rate is not known
_PING_SHARE = 0.002  # of a shaped link, at most
_PING_BITS = 2000
_SAFE_DATAGRAM = 1200  # where a layer's overhead is not known
_SMALLEST_DATAGRAM = 16  # iperf3's own header
_UNSHAPED_LOAD = 50e6


class _Loaded(Measure):
    operation: Literal["tcp", "udp"]
    metric, words = "goodput", ("tcp", "udp", "latency", "resources")
    own: tuple[str, ...] = ()  # the options that only this protocol has

    def __init__(self, options: TrialOptions, frame: int | None = None) -> None:
        super().__init__(options)
        self.frame, self.generator = frame, options.generator or "iperf3"

    @classmethod
    def asked(cls, options: TrialOptions) -> list[Measure]:
        """Latency and resources are read during a load, which is TCP unless a rate to offer is given."""
        is_asked = options.asks_for(cls.operation)
        if not options.asks_for("tcp", "udp"):
            needs_load = not options.measure or options.asks_for("latency", "resources")
            is_asked = needs_load and cls.operation == ("udp" if options.load else "tcp")
        return [cls(options)] if is_asked and not options.sends_frames else []

    @property
    def params(self) -> Facts:
        params = self.options.model_dump(include={"load", "streams", "tos", *self.own}, exclude_defaults=True)
        if self.options.direction != "forward":
            params["direction"] = self.options.direction
        return params | ({"frame": self.frame} if self.frame else {})

    def trial(self, stack: TunnelStack) -> None:
        context, outcome = stack.context, stack.outcome
        load = self._load(context)
        with stack.carrying(one_in=_one_in(load)) as delivered:
            with stack.observed(load.seconds + load.omit) as of_keys:
                before = usage.read(context)
                if context.turns:
                    (flows, in_turns), echoes = _in_turns(context, load, str(self.generator)), list[Echo]()
                else:
                    (flows, echoes), in_turns = self._offer(stack, load), None
                after = usage.read(context)
            delivered.update({flow.direction: flow.received for flow in flows})
        generator = dict(zip((end.host for end in context.layout.endpoints), flows[0].busy, strict=True))
        machines = resources.machines(before, after, generator, in_turns)
        is_cpu_bound = cpu.is_cpu_bound((m.spent for m in machines), has_link_limit=bool(load.line_rate))
        overflows = sum(after[node].overflows - before[node].overflows for node in after)
        for flow in flows:
            outcome.readings += self._readings(context, load, flow, overflows, is_cpu_bound=is_cpu_bound)
        outcome.stolen = max(machine.spent.stolen_share for machine in machines)
        # On a user's machines, what looks like other work may be their own tunnel.
        if not any(span.is_users and span.nodes[0].shared for span in context.layout.spans):
            outcome.other_work = max(machine.other_work for machine in machines)
        self._fragments(context, load, flows, sum(after[n].fragments - before[n].fragments for n in after))
        if self.options.asks_for("latency"):
            outcome.readings += self._latency(echoes)
        if self.options.asks_for("resources"):
            # The CPU time is also that of the seconds which the receiver's count omits.
            payload = delivered.total() * (1 + load.omit / load.seconds)
            costs = resources.Costs(context, self.operation, payload)
            for machine in machines:
                costs.of_machine(machine)
            for machine in machines:
                for node in machine.nodes:
                    costs.of_daemon(node, before[node], after[node], machine.spent.seconds)
        of_keys += [reading for rotator in stack.rotators for reading in rotator.readings(echoes)]
        outcome.readings += [replace(r, params={**r.params, "under": self.operation}) for r in of_keys]

    def _load(self, context: TrialContext) -> Load:
        return Load(
            protocol=self.operation,
            directions=self.options.directions,
            offered=self.options.load,
            line_rate=context.rate,
            **self.options.model_dump(include={"seconds", "streams", "tos", *self.own}),
        )

    def _offer(self, stack: TunnelStack, load: Load) -> tuple[list[Flow], list[Echo]]:
        (a, b), keep = stack.context.layout.endpoints, stack.context.keep
        is_pinged = stack.rotators or self.options.asks_for("latency")
        interval = max(0.01, load.seconds / 30_000, _PING_BITS / _PING_SHARE / (load.line_rate or math.inf))
        with Pinger(a, b, min(interval, 0.2)) if is_pinged else contextlib.nullcontext() as pinger:
            with stack.rotating():
                flows = GENERATORS[str(self.generator)]().run(a, b, load, keep)
            return flows, pinger.echoes(keep) if pinger else []

    def _readings(
        self, context: TrialContext, load: Load, flow: Flow, overflows: int, *, is_cpu_bound: bool
    ) -> list[Reading]:
        rate = load.line_rate
        wire, capacity = context.layout.model, None
        if wire and rate and load.datagram:
            capacity = wire.udp_goodput(rate, load.datagram)
        elif wire and rate:
            capacity = wire.tcp_goodput(rate, load.mss, both_ways=len(load.directions) > 1)
        expected = min(filter(None, [capacity, load.offered]), default=None)
        if expected and load.datagram:
            expected *= 1 - context.layout.link.loss
        bound: Bound | None = None
        short_rate = _short_rate(load, flow)
        if capacity and flow.goodput >= _NEAR * capacity:
            bound = "link"
        elif load.offered and flow.goodput >= _NEAR * (short_rate or load.offered):
            bound = "generator"
        elif is_cpu_bound:
            bound = "cpu"
        params = {"flow": flow.direction} if len(load.directions) > 1 else {}
        details = {
            **flow.details,
            "short_rate": short_rate,
            "lower_bound": True if short_rate and bound == "generator" else None,
            "seconds": load.seconds,
            "link_rate": rate,
            "mtus": [level.mtu for level in context.layout.levels],
            "offered": load.offered,
            "datagram": load.datagram,
            "socket_overflows": overflows,
            "in_turns": context.turns and context.turns.count,
        }
        details = {name: value for name, value in details.items() if value is not None}
        goodput = Reading(self.operation, "goodput", flow.goodput, params, flow.series, expected, bound)
        is_paced = bound == "generator" or context.layout.link.is_shaped
        found = [replace(goodput, details=details, follows_clock=not is_paced)]
        for metric, value in (("loss", flow.loss), ("jitter", flow.jitter)):
            if value is not None and not short_rate:  # They would be those of a lower load.
                found.append(Reading(self.operation, metric, value, params))
        return found

    def _fragments(self, context: TrialContext, load: Load, flows: Sequence[Flow], fragments: int) -> None:
        wire = context.layout.model
        packet = context.layout.levels[-1].mtu
        if wire:
            packet = wire.udp_packet(load.datagram) if load.datagram else wire.tcp_packet(load.mss)
        predicted = not wire or len(wire.packets(packet)) > 1
        packets = sum(flow.received for flow in flows) / packet
        context.outcome.checks.append(evidence.fragmented(fragments, packets, predicted=predicted))
        if (wire and predicted) or not context.layout.levels[0].fitted:
            rate = fragments / (load.seconds + load.omit)
            context.outcome.readings.append(Reading(self.operation, "fragment_rate", rate))

    def _latency(self, echoes: Sequence[Echo]) -> list[Reading]:
        """Round trips beside the load. The series has each second's median."""
        answered = [(echo.sent - echoes[0].sent, echo.round_trip) for echo in echoes if echo.round_trip]
        if len(answered) < 2:
            return []
        seconds = grouped(answered, lambda each: int(each[0]) + 1.0)
        series = [(second, statistics.median(time for _, time in its)) for second, its in seconds.items()]
        percentiles = statistics.quantiles([time for _, time in answered], n=100, method="inclusive")
        return [
            Reading(self.operation, "latency", percentiles[49], series=series),
            Reading(self.operation, "latency_p99", percentiles[98], details={"pings": len(echoes)}),
        ]


class Tcp(_Loaded):
    operation, own = "tcp", ("mss", "omit", "congestion")

    @property
    def can_take_turns(self) -> bool:
        return not self.options.load and not self.options.asks_for("latency")


class Udp(_Loaded):
    operation = "udp"

    @classmethod
    def asked(cls, options: TrialOptions) -> list[Measure]:
        plain = super().asked(options)
        if options.sends_frames or not options.frames:
            return plain
        if "imix" in options.frames or not (options.load and plain):
            raise InputError(
                "with --frames, iperf3 needs a UDP load, and it cannot send imix.", "Use tcpreplay or trex."
            )
        return [cls(options, int(frame)) for frame in options.frames]

    @property
    def title(self) -> str:
        return f"udp-{self.frame}" if self.frame else "udp"

    def _load(self, context: TrialContext) -> Load:
        """With no load given, it offers half of the link's rate."""
        layout = context.layout
        datagram = layout.model.largest_datagram if layout.model else _SAFE_DATAGRAM
        if self.frame:
            datagram = self.frame - frames.headers(layout.family)
            if datagram < _SMALLEST_DATAGRAM:
                smallest = frames.headers(layout.family) + _SMALLEST_DATAGRAM
                raise InputError(f"a frame needs {smallest} B or more in {layout.family}.")
        offered = self.options.load or (context.rate / 2 if context.rate else _UNSHAPED_LOAD)
        return replace(super()._load(context), datagram=datagram, offered=offered)


def _short_rate(load: Load, flow: Flow) -> float | None:
    """The rate that a UDP sender made, if that is not the one that it was asked for."""
    if load.protocol != "udp" or not (load.offered and flow.sent_rate):
        return None
    least = load.offered * min(_NEAR, 1 - _STALL_SECONDS / load.seconds)
    return flow.sent_rate if flow.sent_rate < least else None


def _in_turns(context: TrialContext, load: Load, generator: str) -> tuple[list[Flow], CpuTime | None]:
    """The flows by the time that was their own, and what the machine did in that time."""
    assert context.turns
    turns, count = context.turns, context.turns.count
    stretched = replace(load, seconds=load.seconds * count, omit=load.omit * count)
    in_kernel = not context.daemons or any(context.planes[node].in_kernel for node in context.daemons)
    draining = context.topology.gateways[0] if in_kernel else None
    players = []

    def pace(client: int, server: int) -> None:
        a, b = context.topology.hosts
        daemons = [(node, daemon.service.pid) for node, daemon in context.daemons.items()]
        players.append(Player((a, client), [(b, server), *daemons], draining))
        turns.play(players[0], stretched.seconds + stretched.omit)
        context.keep("turns.csv", players[0].table())

    flows = GENERATORS[generator]().run(*context.layout.endpoints, stretched, context.keep, pace)
    return [_by_own_time(flow, players[0].share, load.seconds) for flow in flows], players[0].spent


def _by_own_time(flow: Flow, share: float, seconds: int) -> Flow:
    """A generator that is stopped now and then reports at uneven times, so its series is cut anew."""
    ends, totals = np.cumsum([(0, 0), *flow.arrivals], axis=0).T
    marks, step = np.linspace(0, ends[-1], seconds + 1, retstep=True)
    arrived = np.diff(np.interp(marks, ends, totals)).tolist() if step else []
    series = tuple((float(n), float(count * 8 / step / share)) for n, count in enumerate(arrived, start=1))
    return replace(flow, seconds=flow.seconds * share, series=series)


def _one_in(load: Load) -> int:
    rate = min(load.line_rate or _FASTEST_GUESS, load.offered or math.inf)
    packets = rate * (load.seconds + load.omit) / 8 / (load.datagram or load.mss or 1400)
    return 1 << max(int(packets / _SAMPLED_PACKETS).bit_length(), 1)


TRIALS = (Tcp, Udp)
