"""Does the search take at most half the trial time of a plain bisection, at the same width and duration?

The bisection is RFC 2544's, once for NDR and once for PDR: full load, then halves. A second figure lets the
PDR's bisection reuse the NDR's trials. Both run on simulated devices, and as root on a real tunnel.
"""

import argparse
import contextlib
import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import common
from pqlab import measurements
from pqlab.hosts import locks
from pqlab.ipsec.outcome import Outcome
from pqlab.ipsec.trial.prepared import OpenTestbed
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.frames.search import LOSS, PRESETS, WIDTH, RunTrial, Search
from pqlab.measurements.frames.trials import Sweep
from pqlab.traffic.frames import Count, Trial

QUICK = PRESETS["quick"]
DEVICES = 200


@dataclass(frozen=True)
class Race:
    """Seconds of trials, and how far the two PDRs are apart."""

    search: float
    bisection: float
    reusing: float
    difference: float


def bisect(run: RunTrial, highest: Trial, allowed: float) -> float:
    low, high, load, received = 0.0, highest.rate, highest.rate, 0.0
    while high - low > WIDTH * high:
        count = run(replace(highest, rate=load))
        if count.loss <= allowed:
            low, received = load, count.received_rate
        else:
            high = load
        load = (low + high) / 2
    return received


def race(run: RunTrial, highest: Trial) -> Race:
    trials: list[Trial] = []

    def counted(trial: Trial) -> Count:
        trials.append(trial)
        return run(trial)

    found = Search(counted, highest, QUICK).find()["pdr"].rate
    searched = len(trials)
    bisected = {name: bisect(counted, highest, allowed) for name, allowed in LOSS.items()}
    groups = trials[:searched], trials[searched:], set(trials[searched:])
    search, bisection, reusing = (sum(trial.seconds for trial in group) for group in groups)
    return Race(search, bisection, reusing, found / bisected["pdr"] - 1)


def simulated(seed: int) -> Race:
    """A device of 5% to 95% of the line rate, with a queue of up to 40 ms, that stalls once in 10 trials."""
    chance = random.Random(seed)
    highest = Trial(frame=64, rate=1e6, seconds=QUICK.seconds)
    capacity, queue = highest.rate * chance.uniform(0.05, 0.95), chance.uniform(0, 0.04)

    def run(trial: Trial) -> Count:
        sent = math.ceil(trial.rate * trial.seconds)
        stall = chance.expovariate(1 / 0.015) if chance.random() < 0.1 else 0
        arrived = int(min(sent, capacity * (trial.seconds + queue)) - stall * trial.rate)
        return Count(trial=trial, sent=sent, arrived={"forward": arrived}, seconds=trial.seconds)

    return race(run, highest)


def real(scenario: str, frame: int, rate: str) -> Race:
    races = []

    class Racing(Sweep):
        def trial(self, stack: TunnelStack) -> None:
            with self._session.loading(stack, self._trial):
                races.append(race(self._session.run, self._trial))

    job = measurements.plan("tunnel", scenarios=[scenario], frames=str(frame), rate=rate)
    (testbed,), (loaded,) = job.testbeds, job.scenarios
    measure = Racing(job.options, frame)
    measure.generator_on(testbed)
    with locks.hold(testbed.locks), testbed.open() as topology, contextlib.ExitStack() as lasting:
        OpenTestbed.on(topology).prepare(loaded, job.link_of(loaded), lasting).trial(measure, Outcome())
    return races[0]


def show(title: str, races: Sequence[Race]) -> float:
    search, bisection, reusing = (
        statistics.fmean(getattr(one, name) for one in races) for name in ("search", "bisection", "reusing")
    )
    apart = statistics.median(abs(one.difference) for one in races)
    print(
        f"{title}: search {search:.0f} s, bisection {bisection:.0f} s (ratio {search / bisection:.2f}), "
        f"reusing trials {reusing:.0f} s (ratio {search / reusing:.2f}); PDRs {apart:.2%} apart"
    )
    return search / bisection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulated-only", action="store_true", help="needs no root, and takes seconds")
    ratios = {"simulated": show(f"{DEVICES} simulated devices", [simulated(seed) for seed in range(DEVICES)])}
    if not parser.parse_args().simulated_only:
        print(common.describe_machine())
        ratios["real"] = show("classical, 512 B, 20 Mbit/s", [real("classical", 512, "20Mbit/s")])
    common.conclude({f"{name}: at most half the trial time": ratio <= 0.5 for name, ratio in ratios.items()})


if __name__ == "__main__":
    main()
