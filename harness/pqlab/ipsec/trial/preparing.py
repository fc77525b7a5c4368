"""Makes a scenario ready on an open testbed. A user's own tunnel is looked at first, to learn what it is."""

import contextlib
from dataclasses import replace

from pqlab.config.scenario import Link, Scenario
from pqlab.ipsec.keying.swanctl import SwanctlKeying
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.trial import existing
from pqlab.ipsec.trial.chosen_daemons import DaemonPair
from pqlab.ipsec.trial.prepared import OpenTestbed, PreparedScenario
from pqlab.ipsec.trial.stack import TunnelStack


def prepare(
    opened: OpenTestbed, scenario: Scenario, link: Link, daemons: DaemonPair, lasting: contextlib.ExitStack
) -> PreparedScenario:
    if opened.topology.existing:
        return existing.prepare(opened, scenario, lasting)
    prepared = opened.prepare(scenario, link, lasting, daemons)
    keying = prepared.keyings[0] if prepared.keyings else None
    if not isinstance(keying, SwanctlKeying):
        return prepared
    # The MTUs and the wire model depend on the cipher, and only a handshake tells which the files agree on.
    context = prepared.context(Outcome())
    with context.undo:
        stack = TunnelStack(context, [keying])
        stack.prepare(seconds=1)
        stack.up()
        layer, has_ppk = keying.negotiated()
    known = replace(scenario, file=scenario.file.model_copy(update={"layers": (layer,)}))
    seen = f"IKE {layer.ike} {'with' if has_ppk else 'without'} a PPK, and ESP {layer.esp}"
    return replace(opened.prepare(known, link, lasting, daemons), details={"algorithms": seen})
