"""The trials of a scenario's handshakes, and of its rekeys."""

import functools
import time

from pqlab.ipsec.daemons.bulk import Burst
from pqlab.ipsec.outcome import Reading, judged, not_made
from pqlab.ipsec.trial import daemon_usage
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.ike import batches
from pqlab.measurements.ike.capacity import Capacity
from pqlab.model.errors import UnavailableError
from pqlab.traffic.ping import Pinger

_MOST_SECONDS = 3  # The tunnels stay up to be counted, and thousands of them slow the daemon.
_BATCH = 128
_IN_A_TURN = 4  # set-ups, which take about 10 ms
_PING_INTERVAL = 0.002
_MARGIN_SECONDS = 0.1


class Handshake(Measure):
    """What it takes to bring the layers up: time, bytes, fragments and the responder's CPU."""

    operation, metric, words = "handshake", "time", ("handshake",)
    needs_layers = True

    @property
    def can_take_turns(self) -> bool:
        return True

    def trial(self, stack: TunnelStack) -> None:
        outcome, unshaped = stack.outcome, not stack.context.layout.link.is_shaped
        with stack.capturing("handshake") as captured:
            took = stack.up()
            # A capture is in order, so one that has this ping has all that came before it.
            stack.context.answers(stack.context.layout.levels[0])
        pings = [packet for packet in captured if packet.shows_payload]
        packets = [packet for packet in captured if not packet.shows_payload]
        with stack.watched():
            pass
        outcome.readings.append(Reading("handshake", "time", took, follows_clock=unshaped))
        if len({ping.source for ping in pings}) < 2:
            outcome.checks.append(not_made("handshake-captured", "the capture may lack its last packets"))
        elif packets:
            outcome.readings += [
                Reading("handshake", "bytes", sum(packet.length for packet in packets)),
                Reading("handshake", "frames", len(packets)),
                Reading("handshake", "fragments", sum(packet.is_fragment for packet in packets)),
            ]
        _responder_time(stack)
        innermost = stack.keyings[-1]
        if rate := innermost.set_up_rate(min(self.options.seconds, _MOST_SECONDS)):
            outcome.checks.append(judged("set-ups", [], "both ends hold each tunnel that was counted"))
            details = {"layer": innermost.span.number}
            reading = Reading("handshake", "set_up_rate", rate, details=details, follows_clock=unshaped)
            outcome.readings.append(reading)


def _responder_time(stack: TunnelStack) -> None:
    """Of the innermost layer, whose first tunnel has already made the daemon load all that it needs."""
    context, bursts = stack.context, list[Burst]()
    try:
        bulk = stack.keyings[-1].in_bulk(_BATCH)
    except UnavailableError as error:
        stack.outcome.checks.append(not_made("responder-time", str(error)))
        return

    def set_up(first: int) -> None:
        bursts.append(bulk.set_up(_IN_A_TURN, slice(first, first + _IN_A_TURN)))

    pieces = [functools.partial(set_up, first) for first in range(0, _BATCH, _IN_A_TURN)]
    responder = context.layout.spans[-1].nodes[1]
    before = daemon_usage.read(context, responder)
    if context.turns:
        context.turns.share(pieces)
    else:
        for piece in pieces:
            piece()
    spent = daemon_usage.read(context, responder) - before
    done = len(bulk.proven(*bursts))
    bulk.drop_all()
    batches.add_time_for_each(stack.outcome, "handshake", spent, done)


class Rekey(Measure):
    """Whether the layers survive a forced rekey. Some tunnels come up, and then fail at their first."""

    operation, metric, words = "rekey", "time", ("rekey",)
    needs_layers = True

    def trial(self, stack: TunnelStack) -> None:
        context, outcome = stack.context, stack.outcome
        margin = _MARGIN_SECONDS + 2 * context.layout.link.delay
        stack.up()
        with stack.watched(), Pinger(*context.layout.endpoints, _PING_INTERVAL) as pinger:
            time.sleep(margin)
            times = [took for keying in stack.keyings if (took := keying.rekey()) is not None]
            time.sleep(margin)
            echoes = pinger.echoes(context.keep)
        if not times:
            raise UnavailableError("pqlab cannot force a rekey of a tunnel that it does not configure.")
        outcome.checks.append(judged("rekey", [], "both ends have new SAs, as asked, and they carry traffic"))
        unshaped = not context.layout.link.is_shaped
        outcome.readings.append(Reading("rekey", "time", sum(times), follows_clock=unshaped))
        if echoes:
            loss = sum(echo.round_trip is None for echo in echoes) / len(echoes)
            outcome.readings.append(Reading("rekey", "loss", loss, details={"pings": len(echoes)}))


TRIALS = (Handshake, Rekey, Capacity)
