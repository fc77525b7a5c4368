"""Goodput under TCP or UDP, and what goes with it: loss, latency, resources and the rotation of keys."""

import contextlib
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from pqlab.ipsec import wire as model
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial import evidence, usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.rotation import Rotator
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.ipsec.trial.turns import Player
from pqlab.ipsec.trial.usage import Usage
from pqlab.measurements.goodput import resources
from pqlab.model.errors import InputError
from pqlab.model.records import Bound, Facts
from pqlab.traffic import GENERATORS
from pqlab.traffic.base import Flow, Load
from pqlab.traffic.ping import Echo, Pinger

_NEAR = 0.97  # A result this near to a limit was held by it.
_SAMPLED_PACKETS = 200
_FASTEST_GUESS = 10e9  # bit/s, to choose how thinly to sample a link whose rate is not known
_PING_SHARE = 0.002  # of a shaped link, at most
_PING_BITS = 2000
_SAFE_DATAGRAM = 1200  # where a layer's overhead is not known
_SMALLEST_DATAGRAM = 16  # iperf3's own header
_UNSHAPED_LOAD = 50e6


class _Loaded(Measure):
    operation: Literal["tcp", "udp"]
    metric, unit = "goodput", "bit/s"
    frame: int | None = None

    def __init__(self, options: TrialOptions) -> None:
        super().__init__(options)
        self.generator = options.generator or "iperf3"

    @property
    def params(self) -> Facts:
        names = {"load", "streams", "tos"} | (
            {"mss", "omit", "congestion"} if self.operation == "tcp" else set()
        )
        params = self.options.model_dump(include=names, exclude_defaults=True)
        if self.options.direction != "forward":
            params["direction"] = self.options.direction
        return params | ({"frame": self.frame} if self.frame else {})

    def trial(self, stack: TunnelStack) -> None:
        context, outcome = stack.context, stack.context.outcome
        rate = context.layout.link.rate or context.topology.line_rate
        load = self._load(context.layout, rate)
        rotators = [Rotator(keying) for keying in stack.keyings if keying.rotates]
        stack.up()
        with stack.watched(one_in=_one_in(load, rate)):
            counters = stack.counters()
            with stack.observed(load.seconds + load.omit) as of_keys:
                before = usage.read(context)
                if context.turns:
                    (flows, in_turns), echoes = _in_turns(context, load, str(self.generator)), list[Echo]()
                else:
                    (flows, echoes), in_turns = self._offer(context, load, rotators, rate), None
                after = usage.read(context)
            delivered = {flow.direction: flow.received for flow in flows}
            stack.account_for(delivered, counters)
            for rotator in rotators:
                rotator.judge(outcome)
        generator = {
            end.host: busy for end, busy in zip(context.layout.endpoints, flows[0].busy, strict=True)
        }
        machines = resources.machines(before, after, generator, in_turns)
        is_cpu_bound = resources.is_cpu_bound((m.spent for m in machines), has_link_limit=bool(rate))
        overflows = sum(after[node].overflows - before[node].overflows for node in after)
        for flow in flows:
            outcome.readings += self._readings(context, load, flow, overflows, is_cpu_bound=is_cpu_bound)
        outcome.stolen = max(machine.spent.stolen_share for machine in machines)
        # On a user's machines, what looks like other work may be their own tunnel.
        if not any(span.layer.commands and span.nodes[0].shared for span in context.layout.spans):
            outcome.other_work = max(machine.other_work for machine in machines)
        self._fragments(context, load, flows, sum(after[n].fragments - before[n].fragments for n in after))
        if "latency" in self.options.measures:
            outcome.readings += self._latency(echoes)
        if "resources" in self.options.measures:
            # The CPU time is also that of the seconds which the receiver's count omits.
            payload = sum(delivered.values()) * (1 + load.omit / load.seconds)
            self._resources(context, machines, before, after, payload)
        of_keys += [reading for rotator in rotators for reading in rotator.readings(echoes)]
        outcome.readings += [replace(r, params={**r.params, "under": self.operation}) for r in of_keys]

    def _load(self, layout: Layout, rate: float | None) -> Load:
        options = self.options
        return Load(
            protocol=self.operation,
            seconds=options.seconds,
            directions=options.directions,
            streams=options.streams,
            offered=options.load,
            tos=options.tos,
            line_rate=rate,
        )

    def _offer(
        self, context: TrialContext, load: Load, rotators: Sequence[Rotator], rate: float | None
    ) -> tuple[list[Flow], list[Echo]]:
        a, b = context.layout.endpoints
        with contextlib.ExitStack() as pinging:
            pinger, echoes = None, list[Echo]()
            if rotators or "latency" in self.options.measures:
                interval = max(0.01, load.seconds / 30_000, _PING_BITS / _PING_SHARE / (rate or math.inf))
                pinger = pinging.enter_context(Pinger(a, b, min(interval, 0.2)))
            with contextlib.ExitStack() as rotating:
                for rotator in rotators:
                    rotating.enter_context(rotator)
                flows = GENERATORS[str(self.generator)]().run(a, b, load, context.keep)
            if pinger:
                echoes, context.outcome.raw["ping.txt"] = pinger.stop()
        return flows, echoes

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
        if capacity and flow.goodput >= _NEAR * capacity:
            bound = "link"
        elif load.offered and flow.goodput >= _NEAR * load.offered:
            bound = "generator"
        elif is_cpu_bound:
            bound = "cpu"
        params = {"flow": flow.direction} if len(load.directions) > 1 else {}
        details = {
            **flow.details,
            "seconds": load.seconds,
            "link_rate": rate,
            "mtus": [level.mtu for level in context.layout.levels],
            "offered": load.offered,
            "datagram": load.datagram,
            "socket_overflows": overflows,
            "in_turns": context.turns and context.turns.count,
        }
        details = {name: value for name, value in details.items() if value is not None}
        others = [("loss", "ratio", flow.loss), ("jitter", "s", flow.jitter)]
        return [
            Reading(
                self.operation,
                "goodput",
                "bit/s",
                flow.goodput,
                params,
                flow.series,
                expected,
                bound,
                details,
            ),
            *(
                Reading(self.operation, m, unit, value, params)
                for m, unit, value in others
                if value is not None
            ),
        ]

    def _resources(
        self,
        context: TrialContext,
        machines: Sequence[resources.MachineLoad],
        before: Mapping[Node, Usage],
        after: Mapping[Node, Usage],
        payload: float,
    ) -> None:
        costs = resources.Costs(self.operation, payload, context.outcome)
        is_ours = not any(span.layer.commands for span in context.layout.spans)
        for machine in machines:
            in_processes = is_ours and not any(context.planes[node].in_kernel for node in machine.nodes)
            costs.of_machine(machine, after[machine.nodes[0]].memory, esp_in_processes=in_processes)
        for machine in machines:
            for node in machine.nodes:
                costs.of_daemon(node, before[node], after[node], machine.spent.seconds)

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
            context.outcome.readings.append(Reading(self.operation, "fragment_rate", "packet/s", rate))

    def _latency(self, echoes: Sequence[Echo]) -> list[Reading]:
        """Round trips beside the load. The series has each second's median."""
        answered = [(echo.sent - echoes[0].sent, echo.round_trip) for echo in echoes if echo.round_trip]
        if len(answered) < 2:
            return []
        seconds: dict[int, list[float]] = {}
        for at, round_trip in answered:
            seconds.setdefault(int(at) + 1, []).append(round_trip)
        series = [(float(second), statistics.median(times)) for second, times in seconds.items()]
        percentiles = statistics.quantiles([time for _, time in answered], n=100, method="inclusive")
        return [
            Reading(self.operation, "latency", "s", percentiles[49], series=series),
            Reading(self.operation, "latency_p99", "s", percentiles[98], details={"pings": len(echoes)}),
        ]


class Tcp(_Loaded):
    operation = "tcp"

    @property
    def can_take_turns(self) -> bool:
        return not self.options.load and "latency" not in self.options.measures

    def _load(self, layout: Layout, rate: float | None) -> Load:
        options = self.options
        load = super()._load(layout, rate)
        return replace(load, omit=options.omit, mss=options.mss, congestion=options.congestion)


class Udp(_Loaded):
    operation = "udp"

    def __init__(self, options: TrialOptions, frame: int | None = None) -> None:
        super().__init__(options)
        self.frame = frame

    @classmethod
    def variants(cls, options: TrialOptions) -> list[Measure]:
        return [cls(options, int(frame)) for frame in options.frames] or [cls(options)]

    @property
    def title(self) -> str:
        return f"udp-{self.frame}" if self.frame else "udp"

    def _load(self, layout: Layout, rate: float | None) -> Load:
        """With no load given, it offers half of the link's rate."""
        datagram = layout.model.largest_datagram if layout.model else _SAFE_DATAGRAM
        if self.frame:
            headers = model.ETHERNET_HEADER + model.FCS + model.IP_HEADER[layout.family] + model.UDP_HEADER
            datagram = self.frame - headers
            if datagram < _SMALLEST_DATAGRAM:
                raise InputError(
                    f"a frame needs {headers + _SMALLEST_DATAGRAM} B or more in {layout.family}."
                )
        offered = self.options.load or (rate / 2 if rate else _UNSHAPED_LOAD)
        return replace(super()._load(layout, rate), datagram=datagram, offered=offered)


def _in_turns(context: TrialContext, load: Load, generator: str) -> tuple[list[Flow], CpuTime | None]:
    """The flows by the time that was their own, and what the machine did in that time."""
    assert context.turns
    turns, count = context.turns, context.turns.count
    stretched = replace(load, seconds=load.seconds * count, omit=load.omit * count)
    in_kernel = not context.daemons or any(context.planes[node].in_kernel for node in context.daemons)
    players = []

    def pace(client: int, server: int) -> None:
        a, b = context.topology.hosts
        daemons = [(node, daemon.service.pid) for node, daemon in context.daemons.items()]
        players.append(
            Player((a, client), [(b, server), *daemons], context.topology.gateways[0] if in_kernel else None)
        )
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


def _one_in(load: Load, rate: float | None) -> int:
    bits = min(filter(None, [rate, load.offered, _FASTEST_GUESS * (not rate)])) * (load.seconds + load.omit)
    packets = bits / 8 / (load.datagram or load.mss or 1400)
    return 1 << max(int(packets / _SAMPLED_PACKETS).bit_length(), 1)
