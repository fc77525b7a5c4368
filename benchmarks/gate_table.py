"""How often each gate says "slower" of ML-KEM-768 decapsulation, with and without a planted slowdown.

Trials go round several pairs of binaries that differ as a pull request's do. Every method gets the same time.
It needs x86 with AVX2.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import common
from gates import revisions, rivals
from pqlab.builds.layouts import Layouts
from pqlab.measurements.compare.paired import PairedComparison, Terms
from pqlab.microbench.calibration import calibrate
from pqlab.microbench.tasks import Task
from pqlab.model import units
from pqlab.stats.paired import MOST_LAUNCHES


def cell(history: list[revisions.Revision], planted: float, given: argparse.Namespace) -> Counter[str]:
    counts: Counter[str] = Counter()
    seconds, ratios = [], []
    iterations = rivals.iterations_for(history[0].usual, given.seconds) if given.rivals else 0
    calibration = calibrate(common.HERE, history[0].implementation.build)
    for trial in range(given.trials):
        base, new = history[trial % given.pairs :][:2]
        os.environ["PLANTED"] = f"{new.number} {planted}"
        terms = Terms(threshold=given.size, time_limit=given.seconds)
        started = time.monotonic()
        comparison = PairedComparison(
            (base.implementation, new.implementation), Task("decaps"), calibration, terms, given.seed + trial
        )
        judgement = comparison.run()
        seconds.append(time.monotonic() - started)
        ratios.append(judgement.ratio.value)
        counts[judgement.verdict] += 1
        if given.rivals:
            with tempfile.TemporaryDirectory() as scratch:
                counts.update(rivals.judge([base.usual, new.usual], iterations, Path(scratch)))
    del os.environ["PLANTED"]
    print(
        *(f"{name} {count}" for name, count in sorted(counts.items())),
        f"pqlab's ratio {statistics.fmean(ratios):.4f} (σ {statistics.stdev(ratios):.4f})",
        f"its time {statistics.fmean(seconds):.2f} s (longest {max(seconds):.2f} s)",
        sep="; ",
        flush=True,
    )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=lambda text: units.parse_quantity(text, "ratio"), default="1%")
    parser.add_argument("--seconds", type=float, default=1.0, help="for one trial of one method")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--load", choices=["idle", "hog"], nargs="+", default=["idle", "hog"])
    parser.add_argument("--rivals", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with ThreadPoolExecutor(2) as pool:
        history = list(pool.map(revisions.revision, range(min(given.pairs, given.trials) + 1)))
    for revision in history:  # Linking is part of building, and is not timed.
        Layouts(revision.implementation.build).executables(range(MOST_LAUNCHES + 16))  # Retries may run over.

    print(f"{common.describe_machine()}; {given.trials} trials a cell, of {given.seconds} s")
    targets = {}
    for load in given.load:
        with common.hogs() if load == "hog" else contextlib.nullcontext():
            print(f"{load}, no change: ", end="")
            unchanged = cell(history, 0, given)
            print(f"{load}, {given.size:.2%} slower: ", end="")
            slowed = cell(history, given.size, given)
        false_alarms = unchanged["slower"] + unchanged["faster"]
        targets[f"{load}: at most 1% false alarms"] = false_alarms <= 0.01 * given.trials
        targets[f"{load}: at least 95% caught"] = slowed["slower"] >= 0.95 * given.trials
    common.conclude(targets)


if __name__ == "__main__":
    main()
