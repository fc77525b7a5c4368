"""The kinds of trial. A new one is a file, a row here, and its name in `options.MEASURES`."""

from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.measurements.frames.trials import Offer, Sweep
from pqlab.measurements.goodput.trials import Tcp, Udp
from pqlab.measurements.ike.handshake import Handshake
from pqlab.measurements.ike.rekey import Rekey
from pqlab.measurements.rekeying.pings import Pings
from pqlab.measurements.rekeying.recovery import Recovery

# Latency and resources are not here: they are read during a load.
TRIALS: dict[str, type[Measure]] = {
    "tcp": Tcp,
    "udp": Udp,
    "handshake": Handshake,
    "rekey": Rekey,
    "ping": Pings,
    "recovery": Recovery,
    "sweep": Sweep,
    "offer": Offer,
}


def chosen(options: TrialOptions) -> list[Measure]:
    kinds = [TRIALS[name] for name in options.measures if name in TRIALS]
    return [measure for kind in kinds for measure in kind.variants(options)]
