"""What pqlab reads for routines whose cost in cycles is known, idle and beside a CPU hog on each core.

It needs x86. The long loop is timed as Falcon's key generation is, and is held to its interval.
"""

import argparse
import contextlib
import statistics

import common
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort
from pqlab.microbench.self_test import KNOWN_CYCLES, known_routine

SHORT_CYCLES, LONG_CYCLES = KNOWN_CYCLES, 20_000_000
ROUTINES = {
    "keygen": ("dependent chain", SHORT_CYCLES),
    "encaps": ("throughput-bound loop", SHORT_CYCLES),
    "decaps": ("long loop", LONG_CYCLES),
}


def routines() -> CheckedImplementation:
    multipliers = 3 if "cpu family 26" in common.HERE.model else 1  # Zen 5 has three.
    flags = [f"-DMULTIPLIERS={multipliers}", f"-DLONG_CYCLES={LONG_CYCLES}"]
    # It is no KEM, so its verdict is ignored.
    return CheckedImplementation.of(known_routine(common.HERE, flags))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="idle, and as many beside the hogs")
    given = parser.parse_args()
    implementation, targets = routines(), {}
    print(common.describe_machine())
    for load in ("idle", "hog"):
        with common.hogs() if load == "hog" else contextlib.nullcontext():
            runs = [common.cells(implementation, Effort(time_limit=3), seed) for seed in range(given.runs)]
        for operation, (name, known) in ROUTINES.items():
            costs = [run[operation].interval for run in runs]
            errors = [cost.value / known - 1 for cost in costs]
            covered = sum(cost.low is not None and cost.may_be(known) for cost in costs)
            disturbed = sum(run[operation].is_disturbed for run in runs)
            print(
                f"{load}, {name}: median {statistics.median(errors):+.2%}, from {min(errors):+.2%} to"
                f" {max(errors):+.2%}; {covered} of {len(costs)} intervals cover the known cost;"
                f" {disturbed} disturbed"
            )
            if known == SHORT_CYCLES:
                targets[f"{load}: the {name} reads within 1%"] = max(map(abs, errors)) <= 0.01
            else:
                targets[f"{load}: the {name}'s intervals cover its cost"] = covered >= 0.9 * len(costs)
            if load == "idle":  # Its own work must not slow the probes, and so look like a neighbour.
                targets[f"idle: the {name} is seldom marked disturbed"] = disturbed <= 0.2 * len(runs)
    common.conclude(targets)


if __name__ == "__main__":
    main()
