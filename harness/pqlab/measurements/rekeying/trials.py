"""The trials of rapid rekeying through a real tunnel."""

import contextlib
import re
import time
from dataclasses import replace

from pqlab.ipsec.keying.rapid import RapidKeying
from pqlab.ipsec.outcome import DisprovenError, Reading, judged
from pqlab.ipsec.rapid.gateway.kernel import PORT
from pqlab.ipsec.testbeds import wiring
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.traffic.base import LoadError
from pqlab.traffic.ping import command

_PER_SECOND = 100  # from each host
_SUMMARY = re.compile(r"(\d+) packets transmitted, (\d+) received")
_CHECK = "recovered"


class Pings(Measure):
    """Pings from both hosts at once, and how many return. Unlike iperf3, they need no path to start."""

    operation, metric, words = "ping", "returned", ("ping",)
    is_in_all = False
    generator = "ping"

    def trial(self, stack: TunnelStack) -> None:
        context, seconds = stack.context, self.options.seconds
        a, b = context.layout.endpoints
        stack.up()
        with stack.watched(one_in=64), stack.observed(seconds) as others, contextlib.ExitStack() as running:
            pings = {}
            for flow, source, target in (("forward", a, b), ("reverse", b, a)):
                argv = [*command(source, target, 1 / _PER_SECOND), "-q", "-c", str(seconds * _PER_SECOND)]
                pings[flow] = running.enter_context(source.host.start(argv))
            # ping waits for a timer's tick, which on some kernels doubles its interval.
            printed = {flow: ping.finish(3 * seconds + 60, check=False).text for flow, ping in pings.items()}
        for flow, text in printed.items():
            context.keep(f"ping-{flow}.txt", text.encode())
            if not (summary := _SUMMARY.search(text)):
                raise LoadError(f"ping gave no summary of the {flow} direction.")
            sent, returned = map(int, summary.groups())
            details = {"sent": sent, "returned": returned}
            reading = Reading("ping", "returned", returned / sent, {"flow": flow}, details=details)
            stack.outcome.readings.append(reading)
        others = [reading for reading in others if reading.metric != "data_per_key_bit"]  # It needs a load.
        context.outcome.readings += [replace(r, params={**r.params, "under": self.operation}) for r in others]


class Recovery(Measure):
    """Whether the tunnel comes back by itself, after its link was down and after a peer's crash."""

    operation, metric, words = "recovery", "time", ("recovery",)
    is_in_all = False
    generator = "ping"
    needs_layers = True

    def trial(self, stack: TunnelStack) -> None:
        context, keying = stack.context, stack.keyings[0]
        if not isinstance(keying, RapidKeying):
            raise UnavailableError('recovery needs a layer with "rapid", as in the scenario rapid-rekey.')
        stack.up()
        with stack.watched():
            self._recover(context, keying, "outage", self._cut_link(context))
            crashed = time.monotonic()
            keying.supply.restart(1)
            self._recover(context, keying, "restart", crashed)

    def _cut_link(self, context: TrialContext) -> float:
        """Neither data nor control messages pass, for the trial's seconds. Returns when they could again."""
        span, mends = context.layout.spans[0], []
        rule = ["ip", wiring.FAMILIES[context.layout.family], "rule"]
        for end, node in enumerate(span.nodes):
            data = ["to", span.inner.points[1 - end].address]
            control = ["to", span.outer.points[1 - end].address, "ipproto", "17", "dport", str(PORT)]
            for traffic in (data, control):
                words = ["priority", wiring.FIRST, *traffic, "unreachable"]
                wiring.add(context.changes(node), context.layout.family, "rule", words)
                mends.append((context.changes(node), [*rule, "delete", *words]))
        time.sleep(self.options.seconds)
        for changes, mend in mends:
            mended = time.monotonic()
            changes.make(mend)
        return mended

    def _recover(self, context: TrialContext, keying: RapidKeying, event: str, since: float) -> None:
        """The time is an upper bound, as the controller has to ask."""
        try:
            keying.supply.wait_until_in_step()
            took = time.monotonic() - since
            if not context.answers(context.layout.levels[-1]):
                raise PqlabError("both ends are in step, but no ping returns.")
        except PqlabError as error:
            raise DisprovenError(_CHECK, f"after the {event}, {error}") from None
        resets = sum(end["resets"] for end in keying.supply.counts())
        context.outcome.checks.append(judged(_CHECK, [], "both ends came back into step, and pings return"))
        details = {"resets_so_far": resets, "outage_seconds": self.options.seconds}
        context.outcome.readings.append(Reading("recovery", "time", took, {"event": event}, details=details))


TRIALS = (Pings, Recovery)
