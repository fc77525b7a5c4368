"""How many set-ups a second a responder takes, when its own cores are the limit."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.trial import usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.ike import batches, placement
from pqlab.measurements.ike.batches import SetUpBatch
from pqlab.measurements.ike.placement import Halftime, Placement
from pqlab.model.records import Bound, Facts
from pqlab.traffic.base import TICK

# A daemon slows as it holds more tunnels. In batches of one size, each scenario meets that alike.
BATCH = 256
_IN_A_BATCH = 4  # times the concurrency, at least
_CONCURRENCIES = (8, 24, 64, 128)
_SATURATED = 0.9


@dataclass(frozen=True)
class LoadedBatch:
    """One batch, with shares of the time that the responder's cores had for it."""

    batch: SetUpBatch
    seconds: float  # of its steady part, less those for which the responder was stopped
    busy: float  # in the responder
    other_work: float
    link: float  # the share of the link's rate, in the fuller direction

    @property
    def is_saturated(self) -> bool:
        return self.busy + self.other_work >= _SATURATED


class Capacity(Measure):
    operation, metric, words = "capacity", "capacity", ("capacity",)
    needs_layers, is_in_all = True, False
    own_options = ("concurrency", "cores")

    @property
    def params(self) -> Facts:
        given = self.options.model_dump(include=set(self.own_options), exclude_none=True)
        return {name: value for name, value in given.items() if (name, value) != ("cores", 1)}

    def trial(self, stack: TunnelStack) -> None:
        context, outcome = stack.context, stack.outcome
        stack.up()
        with stack.watched():
            pass
        bulk = stack.keyings[-1].in_bulk(max(BATCH, _IN_A_BATCH * (self.options.concurrency or 1)))
        with placement.placed(context, self.options.cores or 1) as place:
            concurrency = self.options.concurrency or _raised(context, bulk, place)
            loads, deadline = list[LoadedBatch](), time.monotonic() + self.options.seconds
            while not loads or time.monotonic() < deadline:
                loads.append(_batch(context, bulk, place, concurrency))
        whole = _summed(loads)
        bound = bound_of(whole, is_apart=place.is_apart)
        details = {
            "concurrency": concurrency,
            "responder_cores": len(place.cores),
            "responder_busy": whole.busy,
            "in_turns": place.needs_turns,
            **({"lower_bound": True} if bound != "cpu" else {}),
        }
        every = [load.batch for load in loads]
        rate = sum(batch.steady.done for batch in every) / whole.seconds
        capacity = Reading("capacity", "capacity", rate, bound=bound, details=details, follows_clock=True)
        outcome.readings.append(capacity)
        batches.add_responder_time(outcome, "capacity", every)
        outcome.readings += batches.setbacks("capacity", every)
        outcome.other_work = whole.other_work


def bound_of(load: LoadedBatch, *, is_apart: bool) -> Bound:
    """The initiator is the generator. On the responder's own cores, its work would pass for others'."""
    if load.is_saturated and is_apart:
        return "cpu"
    return "link" if load.link >= _SATURATED else "generator"


def _raised(context: TrialContext, bulk: Bulk, place: Placement) -> int:
    """The lowest concurrency that keeps the responder busy, or else the highest that does not overrun it."""
    chosen = _CONCURRENCIES[0]
    for concurrency in _CONCURRENCIES:
        load = _batch(context, bulk, place, concurrency)
        if load.batch.is_overrun and not context.layout.link.loss:
            break
        chosen = concurrency
        # With some to spare, so that the batches which count are saturated too.
        if load.busy + load.other_work >= (1 + _SATURATED) / 2 or load.link >= _SATURATED:
            break
    return chosen


def _batch(context: TrialContext, bulk: Bulk, place: Placement, concurrency: int) -> LoadedBatch:
    responder = context.layout.spans[-1].nodes[1]
    before = usage.read(context)[responder]
    with Halftime(context, responder) if place.needs_turns else contextlib.nullcontext() as halftime:
        batch = batches.set_up(context, bulk, concurrency)
    after = usage.read(context)[responder]
    bulk.proven(batch.burst)
    bulk.drop_all()
    steady = batch.steady
    seconds = steady.seconds - (halftime.paused(steady.start, steady.end) if halftime else 0)
    share = steady.done / batch.burst.done  # of the batch's work that was done in those seconds
    spent, cores = after.cpu - before.cpu, len(place.cores)
    if halftime:  # A signal to stop takes a while to reach every thread, and they work on meanwhile.
        seconds = max(seconds, share * batch.responder.busy / cores)
    of_cores = sum(spent.busy[core] for core in place.cores if core < len(spent.busy))
    # The readings themselves, and a tick at each end, may have fallen on those cores.
    unsure = (spent.seconds - batch.burst.seconds + 2 * TICK) * cores
    others = max(of_cores - batch.responder.busy - unsure, 0) / batch.burst.seconds / cores
    sent, received = after.interface.sent, after.interface.received
    bits = 8 * max(sent - before.interface.sent, received - before.interface.received)
    link = share * bits / steady.seconds / context.rate if context.rate else 0
    return LoadedBatch(batch, seconds, share * batch.responder.busy / seconds / cores, others, link)


def _summed(loads: Sequence[LoadedBatch]) -> LoadedBatch:
    seconds = sum(load.seconds for load in loads)

    def mean(share: str) -> float:
        return float(sum(getattr(load, share) * load.seconds for load in loads) / seconds)

    return LoadedBatch(loads[-1].batch, seconds, mean("busy"), mean("other_work"), mean("link"))
