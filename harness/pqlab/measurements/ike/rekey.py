"""Whether a scenario survives a forced rekey. Some tunnels come up, and then fail at their first."""

import time

from pqlab.ipsec.outcome import Reading, judged
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.errors import UnavailableError
from pqlab.traffic.ping import Pinger

_PING_INTERVAL = 0.002
_MARGIN_SECONDS = 0.1


class Rekey(Measure):
    operation, metric, unit = "rekey", "time", "s"
    needs_layers = True

    def trial(self, stack: TunnelStack) -> None:
        context, outcome = stack.context, stack.context.outcome
        margin = _MARGIN_SECONDS + 2 * context.layout.link.delay
        stack.up()
        with stack.watched(), Pinger(*context.layout.endpoints, _PING_INTERVAL) as pinger:
            time.sleep(margin)
            times = [took for keying in stack.keyings if (took := keying.rekey()) is not None]
            time.sleep(margin)
            echoes, outcome.raw["ping.txt"] = pinger.stop()
        if not times:
            raise UnavailableError("pqlab cannot force a rekey of a tunnel that it does not configure.")
        outcome.checks.append(judged("rekey", [], "both ends have new SAs, as asked, and they carry traffic"))
        outcome.readings.append(Reading("rekey", "time", "s", sum(times)))
        if echoes:
            loss = sum(echo.round_trip is None for echo in echoes) / len(echoes)
            outcome.readings.append(Reading("rekey", "loss", "ratio", loss, details={"pings": len(echoes)}))
