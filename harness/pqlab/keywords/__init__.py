"""Robot Framework keywords for measuring what post-quantum security costs.

Import them with ``Library    pqlab.keywords``. Under ``pqlab run``, all that they measure goes into that
run. Under plain ``robot``, they begin a run of their own in ``${PQLAB_DB}``, by default ``results.db``.
"""

from pqlab.keywords.claims import (
    claims_should_hold,
    goodput_should_be_at_least,
    goodput_should_be_within,
    nothing_should_regress,
    result_should_be_at_least,
    result_should_be_at_most,
    result_should_be_within,
    result_should_not_regress,
)
from pqlab.keywords.conformance import check_conformance, mark_scenarios_against_policy
from pqlab.keywords.micro import (
    add_up_operations,
    build_should_not_be_slower,
    get_builds_of_every_variant,
    get_builds_that_have,
    get_real_platforms,
    measure_algorithms,
)
from pqlab.keywords.rekeying import simulate_rapid_rekeying
from pqlab.keywords.studies import begin_study, judge_study
from pqlab.keywords.tls import get_builds_that_have_tls, measure_tls_handshakes
from pqlab.keywords.tunnels import measure_tunnels_in_alternation

ROBOT_LIBRARY_SCOPE = "GLOBAL"

__all__: list[str] = [
    "add_up_operations",
    "begin_study",
    "build_should_not_be_slower",
    "check_conformance",
    "claims_should_hold",
    "get_builds_of_every_variant",
    "get_builds_that_have",
    "get_builds_that_have_tls",
    "get_real_platforms",
    "goodput_should_be_at_least",
    "goodput_should_be_within",
    "judge_study",
    "mark_scenarios_against_policy",
    "measure_algorithms",
    "measure_tls_handshakes",
    "measure_tunnels_in_alternation",
    "nothing_should_regress",
    "result_should_be_at_least",
    "result_should_be_at_most",
    "result_should_be_within",
    "result_should_not_regress",
    "simulate_rapid_rekeying",
]
