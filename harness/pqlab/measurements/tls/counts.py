"""Instruction counts under QEMU, in place of timings.

They are not exactly the same in two runs, since each run has new certificates and TLS reads the clock.
"""

import itertools

from pqlab.builds.platform import COUNTED, Platform
from pqlab.measurements.counts import counting
from pqlab.measurements.counts.tracing import tracing
from pqlab.measurements.tls.cases import HandshakeCase
from pqlab.measurements.tls.setups import SIDES, Side
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.model.records import Result

_SEED = 1
_HANDSHAKES, _WITH_RETRYING_SIGNATURES = 16, 128
_SECONDS_A_HANDSHAKE = 60
# A chain's own signatures and keys are the same in all of a run's handshakes, and differ in the next run's.
_MARGIN_OF_THE_CHAIN = 0.005


def of_side(platform: Platform, case: HandshakeCase, side: Side, inputs: int | None) -> Result:
    assert case.build
    setup = case.setup
    signs = setup.handshake != "resumed" and (side == "server" or bool(setup.client_chain))
    retries = signs and setup.chain.algorithm.startswith("ML-DSA")
    inputs = inputs or (_WITH_RETRYING_SIGNATURES if retries else _HANDSHAKES)
    with tracing(platform, case.build.executable) as (driver, traces):
        words = {"side": side, "seed": _SEED, "inputs": inputs, **setup.words(*SIDES)}
        turns = driver.ask("tls-count", timeout=_SECONDS_A_HANDSHAKE * (inputs + 5), **words)["turns"]
    if len(traces) != sum(turns):
        raise PqlabError(f"QEMU's plugin counted {len(traces)} turns of {sum(turns)}.")
    each_turn = (trace.total for trace in traces)
    totals = [sum(itertools.islice(each_turn, count)) for count in turns]
    details = {"inputs": inputs, "work": None, "unseen_margin": _MARGIN_OF_THE_CHAIN}
    return case.measured(side, "instructions", counting.by_input(totals), counter=COUNTED, details=details)


def of_primitive(found: CheckedImplementation, task: Task, inputs: int | None) -> Result:
    try:
        return counting.count(found, task, inputs).cost
    except PqlabError as error:
        return found.failed(task, "instructions", error, counter=COUNTED)
