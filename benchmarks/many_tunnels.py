"""How the time to bring tunnels up grows with their number, and what share of it is pqlab's own.

With --kills, it instead kills runs of many tunnels in the middle, and looks for what they left behind.
"""

import argparse
import contextlib
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import kills
from pqlab import measurements
from pqlab.ipsec.trial import alternation
from pqlab.model import metrics
from pqlab.model.records import Result

FEW, MANY, MOST_TIMES, MOST_OWN_SHARE = 100, 1000, 12, 0.1
SHOWN = ("time", "responder_time", "memory_per_tunnel", "retransmissions", "packet_rate", "loss")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="classical")
    parser.add_argument("--tunnels", type=int, nargs="+", default=[FEW, MANY])
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--testbed", default="namespaces", help="guest has the kernel's ESP")
    parser.add_argument("--kills", type=int, default=0, help="how many runs to kill")
    args = parser.parse_args()
    if args.kills:
        left = [fault for seed in range(args.kills) for fault in kill(args.scenario, max(args.tunnels), seed)]
        common.conclude({f"{args.kills} kills leave nothing behind {left or ''}": not left})
    print(common.describe_machine())
    found = {count: measure(args, count) for count in args.tunnels}
    targets = {f"{count:,} tunnels come up and carry load": bool(its) for count, its in found.items()}
    if found.get(FEW) and found.get(MANY):
        few, many = found[FEW], found[MANY]
        times = many["time"].number / few["time"].number
        in_cpu = MANY * many["responder_time"].number / (FEW * few["responder_time"].number)
        share = many["time"].details["pqlab_share"]
        said = f"({times:.1f} times; {in_cpu:.1f} times in the responder's CPU time)"
        targets[f"{MANY:,} take at most {MOST_TIMES} times as long as {FEW} {said}"] = times <= MOST_TIMES
        targets[f"pqlab's own share is under {MOST_OWN_SHARE:.0%} ({share:.1%})"] = share < MOST_OWN_SHARE
    common.conclude(targets)


def measure(args: argparse.Namespace, count: int) -> dict[str, Result]:
    """The results of bringing them up, by metric. It is empty if any part of a trial failed."""
    where = {"scenarios": [args.scenario], "testbeds": [args.testbed]}
    job = measurements.plan("tunnel", **where, tunnels=count, trials=args.trials, seconds=1)
    with contextlib.closing(alternation.measure(job, seed=1)) as records:
        results = [record for record in records if isinstance(record, Result)]
    if results[0].status != "ok":
        print(f"{count:,} tunnels: {results[0].status}: {results[0].reason}")
        return {}
    print(f"{count:,} tunnels, {', '.join([str(results[0].data_plane), *results[0].marks])}")
    for result in (each for each in results if each.metric in SHOWN):
        print(f"  {result.operation:10} {result.metric:18} {metrics.estimate(result)}")
    return {result.metric: result for result in results if result.operation == "bring-up"}


def kill(scenario: str, count: int, seed: int) -> list[str]:
    """At some moment after the daemons have started. Returns what is wrong afterwards."""
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        lab = kills.Lab(Path(folder))
        command = [*lab.marked, sys.executable, "-m", "pqlab", "tunnel", scenario, "--tunnels", str(count)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, "--trials", "1000"], cwd=folder, env=lab.env, **quiet) as run:
            while run.poll() is None and "charon" not in lab.processes().values():
                time.sleep(0.1)
            time.sleep(chance.uniform(0, 1 + count / 100))
            faults = ["it ended before the kill"] * (run.poll() is not None)
            run.send_signal(signal.SIGTERM if seed % 2 else signal.SIGKILL)
        # Namespaces, with their SAs and routes, last only while a process is in them.
        return faults + lab.faults([], patience=60)


if __name__ == "__main__":
    main()
