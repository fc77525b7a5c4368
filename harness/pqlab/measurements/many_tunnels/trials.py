"""One trial of many tunnels: bring them up, load them all, and rekey them all at once under load."""

import time
from collections.abc import Sequence
from dataclasses import replace

from pqlab.ipsec.daemons.base import HANDSHAKE_SECONDS
from pqlab.ipsec.daemons.bulk import Burst
from pqlab.ipsec.keying.base import COUNTER_LAG_SECONDS
from pqlab.ipsec.keying.bulk import Bulk, TunnelEnds
from pqlab.ipsec.outcome import DisprovenError, Reading, judged
from pqlab.ipsec.trial import evidence
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.frames import search
from pqlab.measurements.ike import batches
from pqlab.measurements.many_tunnels import machine_load, shares
from pqlab.measurements.many_tunnels.spread import SpreadLoad
from pqlab.model.errors import InputError, PqlabError, UnavailableError
from pqlab.model.records import Bound, Facts
from pqlab.traffic import frames
from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count

_FRAME = 1024
_ATTEMPTS = 3
_NEAR = 0.97  # A result this near to the link's capacity was held by it.
_REKEY_SHARE = 0.5  # of what the tunnels carried, which is the load while they rekey
_SHAPED_SECONDS = 5  # A shaper's queue and bucket hide 3% of the load in 1 s.
_SHORT = 0.99  # of the rate asked for, which the generator must reach


class ManyTunnels(Measure):
    operation, metric, generator = "bring-up", "time", "tcpreplay"
    needs_layers = has_many_tunnels = True
    own_options = ("concurrency",)

    def __init__(self, options: TrialOptions, frame: int) -> None:
        super().__init__(options)
        assert options.tunnels
        self._count, self._frame = options.tunnels, frame

    @classmethod
    def asked(cls, options: TrialOptions) -> list[Measure]:
        if options.generator not in (None, cls.generator) or options.direction != "forward":
            raise InputError("--tunnels takes its load from tcpreplay, and only in the direction forward.")
        if "imix" in options.frames:
            raise InputError("--tunnels takes frames of one size at a time, and no imix.")
        return [cls(options, int(frame)) for frame in options.frames or [_FRAME]]

    @property
    def title(self) -> str:
        return f"frames-{self._frame}"

    @property
    def params(self) -> Facts:
        given = self.options.model_dump(include={"tunnels", "concurrency", "load"}, exclude_none=True)
        return {**given, "frame": self._frame}

    def begin(self, context: TrialContext) -> None:
        spans = context.layout.spans
        if len(spans) > 1 or spans[0].nodes != context.topology.gateways:
            raise UnavailableError("--tunnels needs one layer, between the gateways.")
        if spans[0].layer.ppk and spans[0].layer.ppk.rotate:
            raise UnavailableError("--tunnels cannot rotate a PPK.", 'Leave "rotate" out of the scenario.')
        self._payload = self._frame - frames.headers(context.layout.family)
        if self._payload < 1:
            raise InputError(f"frames of {self._frame} B have no payload in {context.layout.family}.")

    def trial(self, stack: TunnelStack) -> None:
        spread = SpreadLoad(stack.context, self._frame)
        stack.up()
        with stack.watched():
            pass
        bulk = stack.keyings[0].in_bulk(self._count)
        spread.aim_at(bulk)
        burst = self._bring_up(stack, bulk)
        rate = self.options.load / 8 / self._payload if self.options.load else spread.overload()
        with stack.capturing("tunnels") as packets:
            spread.gently(rate if self.options.load else rate * _REKEY_SHARE)
        tunnels = bulk.proven(burst)
        if stack.context.topology.tap or not stack.keyings[0].clear_at_gateway:
            # The load goes one way, and the counters say which SAs carried it.
            stack.outcome.checks.append(evidence.on_link(stack.context.layout, packets, None, is_esp=False))
        carried = self._load(stack, bulk, spread, tunnels, rate)
        self._rekey(stack, bulk, spread, tunnels, rate if self.options.load else carried * _REKEY_SHARE)

    def _bring_up(self, stack: TunnelStack, bulk: Bulk) -> Burst:
        outcome = stack.outcome
        with machine_load.watched(stack.context) as machines:
            batch = batches.set_up(stack.context, bulk, self.options.concurrency or batches.USUAL_CONCURRENCY)
        burst = batch.burst
        if burst.done < burst.asked:
            how_far = f"{burst.done:,} of {burst.asked:,} tunnels came up, in {burst.seconds:.1f} s"
            raise PqlabError(f"only {how_far}: {bulk.complaints()}")
        details = {"pqlab_share": burst.own_seconds / burst.seconds}
        bound: Bound | None = "cpu" if machines.is_busy else None
        took = Reading("bring-up", "time", burst.seconds, bound=bound, details=details)
        outcome.readings.append(replace(took, follows_clock=not stack.context.layout.link.is_shaped))
        batches.add_responder_time(outcome, "bring-up", [batch])
        memory = max(batch.responder.memory, 0) / burst.done
        outcome.readings.append(Reading("bring-up", "memory_per_tunnel", memory))
        outcome.readings += [
            each for each in batches.setbacks("bring-up", [batch]) if each.metric != "failures"
        ]
        return burst

    def _load(
        self, stack: TunnelStack, bulk: Bulk, spread: SpreadLoad, tunnels: Sequence[TunnelEnds], rate: float
    ) -> float:
        """Returns the packets a second that arrived."""
        context, outcome, capacity = stack.context, stack.outcome, spread.path.capacity
        is_shaped = context.layout.link.rate and (not capacity or rate > capacity)
        seconds = max(self.options.seconds, _SHAPED_SECONDS if is_shaped else 0)
        with machine_load.watched(context) as machines:
            count = spread.send(rate, seconds, rounds=2)
        _judge_shares(stack, bulk, spread, tunnels, count)
        if self.options.load and count.sent_rate < _SHORT * rate:
            raise LoadError(f"tcpreplay could not make this trial: {search.fault(count)}.", "Offer less.")
        bound = _bound(count, capacity, is_busy=machines.is_busy)
        details: Facts = {"offered": rate, "seconds": count.seconds, "generator_version": spread.version}
        if bound == "generator" and not self.options.load:
            details = {**details, "lower_bound": True}
        expected = min(capacity, rate) if capacity and self.options.load else capacity
        for metric, scale in (("packet_rate", 1), ("goodput", 8 * self._payload)):
            value, model = count.received_rate * scale, expected and expected * scale
            outcome.readings.append(Reading("spread", metric, value, {}, (), model, bound, details))
        if self.options.load:
            outcome.readings.append(Reading("spread", "loss", count.loss))
        return count.received_rate

    def _rekey(
        self, stack: TunnelStack, bulk: Bulk, spread: SpreadLoad, old: Sequence[TunnelEnds], rate: float
    ) -> None:
        bursts, earlier = [], bulk.setbacks()

        def rekey() -> None:
            bursts.append(bulk.rekey_all())
            # End A sends on its old SAs until it has been told to delete them.
            time.sleep(0.05 + 2 * stack.context.layout.link.delay)
            bulk.wait_until_idle()

        count, (burst,) = spread.during(rate, rekey), bursts
        if burst.done < len(old):
            done = f"only {burst.done:,} of {len(old):,} tunnels were rekeyed: {bulk.complaints()}"
            raise DisprovenError("rekey", done)
        new = _renewed(bulk, old)
        bulk.judge(new, rekeyed=True)
        _judge_shares(stack, bulk, spread, new, spread.gently(rate))
        stack.outcome.checks.append(judged("rekey", [], "each tunnel has new SAs, and they carry traffic"))
        lost = max(count.sent - count.received - count.late, 0)
        again = bulk.setbacks().retransmissions - earlier.retransmissions
        details = {"offered": rate, "sent": count.sent, "lost": lost}
        stack.outcome.readings += [
            Reading(
                "rekey-all", "time", burst.seconds, follows_clock=not stack.context.layout.link.is_shaped
            ),
            Reading("rekey-all", "loss", lost / count.sent, details=details),
            Reading("rekey-all", "retransmissions", again / len(old), details={"count": again}),
        ]


def _judge_shares(
    stack: TunnelStack, bulk: Bulk, spread: SpreadLoad, before: Sequence[TunnelEnds], count: Count
) -> None:
    """It may send more: a tunnel's few frames can all be lost by chance, and a NIC's counters be late."""
    earlier, counts = {tunnel.spi: tunnel.b.received for tunnel in before}, [count]
    while True:
        sent, arrived = sum(each.sent for each in counts), sum(each.received + each.late for each in counts)
        check = shares.check(earlier, bulk.received(), sent, arrived)
        if check.verdict == "pass" or len(counts) == _ATTEMPTS:
            break
        counts.append(spread.gently(counts[-1].trial.rate / 2))
        time.sleep(COUNTER_LAG_SECONDS if stack.keyings[0].span.layer.offload else 0)
    stack.outcome.checks.append(check)
    if check.verdict == "fail":
        raise PqlabError(check.detail)


def _renewed(bulk: Bulk, old: Sequence[TunnelEnds]) -> list[TunnelEnds]:
    """The deletion of an old SA may have been lost, and then comes again after some seconds."""
    spis, deadline = {tunnel.spi for tunnel in old}, time.monotonic() + HANDSHAKE_SECONDS
    while True:
        new = [tunnel for tunnel in bulk.held() if tunnel.spi not in spis and tunnel.is_settled]
        if len(new) == len(old):
            return new
        if time.monotonic() > deadline:
            raise DisprovenError("rekey", f"only {len(new):,} of {len(old):,} tunnels have new SAs")
        time.sleep(1)


def _bound(count: Count, capacity: float | None, *, is_busy: bool) -> Bound | None:
    if capacity and count.received_rate >= _NEAR * capacity:
        return "link"
    if count.loss <= search.LOSS["pdr"] and count.received_rate >= _NEAR * count.sent_rate:
        return "generator"
    return "cpu" if is_busy else None


TRIALS = (ManyTunnels,)
