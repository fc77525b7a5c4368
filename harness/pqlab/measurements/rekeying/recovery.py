"""Whether a rapidly rekeyed tunnel comes back by itself, after its link was down and after a peer's crash."""

import time

from pqlab.ipsec.keying.rapid import RapidKeying
from pqlab.ipsec.outcome import DisprovenError, Reading, judged
from pqlab.ipsec.rapid.gateway.kernel import PORT
from pqlab.ipsec.testbeds import wiring
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.errors import PqlabError, UnavailableError

_CHECK = "recovered"


class Recovery(Measure):
    operation, metric, unit = "recovery", "time", "s"
    generator = "ping"
    needs_layers = True

    def trial(self, stack: TunnelStack) -> None:
        context, keying = stack.context, stack.keyings[0]
        if not isinstance(keying, RapidKeying):
            raise UnavailableError(
                'recovery is measured of a layer with "rapid", such as that of rapid-rekey.'
            )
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
                context.changes(node).make([*rule, "add", *words], [*rule, "delete", *words])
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
        context.outcome.readings.append(
            Reading("recovery", "time", "s", took, {"event": event}, details=details)
        )
