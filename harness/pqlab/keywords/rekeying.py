"""Keywords for rapid rekeying."""

from pqlab.keywords import current
from pqlab.model.records import Result


def simulate_rapid_rekeying(**options: str) -> list[Result]:
    """Run the protocol in virtual time for each window, period and load. Returns the results.

    The options are those of ``pqlab simulate``, and an empty one has its default.

    | Simulate Rapid Rekeying | preset=paper |
    | Simulate Rapid Rekeying | window=4,8,16 | rotate=20ms | load=1Mbit/s | delay=50ms | jitter=40ms |
    """
    results = list(current.measure("simulate", **options).results)
    current.judge(results)
    return results
