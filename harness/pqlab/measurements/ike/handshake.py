"""What it takes to bring a scenario's layers up: time, bytes and fragments, and tunnels a second."""

from pqlab.ipsec.outcome import Reading, judged, not_made
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack

_MOST_SECONDS = 3  # The tunnels stay up to be counted, and thousands of them slow the daemon.


class Handshake(Measure):
    operation, metric, unit = "handshake", "time", "s"
    needs_layers = True

    def trial(self, stack: TunnelStack) -> None:
        outcome = stack.context.outcome
        with stack.capturing("handshake") as captured:
            took = stack.up()
            # A capture is in order, so one that has this ping has all that came before it.
            stack.context.answers(stack.context.layout.levels[0])
        pings = [packet for packet in captured if packet.shows_payload]
        packets = [packet for packet in captured if not packet.shows_payload]
        with stack.watched():
            pass
        outcome.readings.append(Reading("handshake", "time", "s", took))
        if len({ping.source for ping in pings}) < 2:
            outcome.checks.append(not_made("handshake-captured", "the capture may lack its last packets"))
        elif packets:
            outcome.readings += [
                Reading("handshake", "bytes", "B", sum(packet.length for packet in packets)),
                Reading("handshake", "frames", "frames", len(packets)),
                Reading("handshake", "fragments", "frames", sum(packet.is_fragment for packet in packets)),
            ]
        innermost = stack.keyings[-1]
        if rate := innermost.set_up_rate(min(self.options.seconds, _MOST_SECONDS)):
            outcome.checks.append(judged("set-ups", [], "the responder holds each tunnel that was counted"))
            details = {"layer": innermost.span.number}
            outcome.readings.append(Reading("handshake", "set_up_rate", "tunnel/s", rate, details=details))
