"""Keywords for tunnels."""

from pqlab.keywords import current
from pqlab.model.records import Result


def measure_tunnels_in_alternation(*scenarios: str, testbeds: str = "", **options: str) -> list[Result]:
    """Bring each scenario up, load it and prove it, in rounds of one trial each. Returns the results.

    A scenario is a shipped one's name, or the path of a file. The options are those of ``pqlab tunnel``:
    ``seconds``, ``trials``, ``rate``, ``load``, ``measure``, ``tunnels`` and the rest. An empty one
    has its default.
    ``testbeds`` are separated by commas; left out, they are those of ``pqlab run --testbed``.

    Two ``swanctl.conf`` files in a row are one scenario, with the initiator's first. The scenario
    ``existing`` loads the tunnel that is already up on a testbed with ``end_a`` and ``end_b``.
    ``daemons`` are separated by commas too, and ``peer`` is another daemon for end B.

    The test fails if a tunnel or one of its checks does. It is skipped, with the remedy, if this user or
    machine cannot make tunnels.

    | Measure Tunnels In Alternation | classical | ppk | rate=100Mbit/s | seconds=3 | trials=5 |
    | Measure Tunnels In Alternation | existing | testbeds=vpn |
    | Measure Tunnels In Alternation | left/swanctl.conf | right/swanctl.conf |
    | Measure Tunnels In Alternation | ppk | daemons=strongswan, strongswan@system |
    """
    where = testbeds or current.listed("TESTBEDS")
    results = list(
        current.measure("tunnel", scenarios=current.names(scenarios), testbeds=where, **options).results
    )
    current.judge(results)
    return results
