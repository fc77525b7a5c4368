"""A scenario against a copy of itself on an unshaped link, where the true ratio is 1.

Each run is a `pqlab tunnel` of its own. With --db, the runs are kept there, and the figures are of all that
it holds with these settings, so the 30 runs can be taken in pieces.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import common
from pqlab.config import scenario
from pqlab.model.records import Result
from pqlab.stats import ratios
from pqlab.stats.intervals import Interval
from pqlab.store import queries
from pqlab.store.database import Database

RUNS, MOST_EXCLUDING, MARGIN, SECONDS = 30, 3, 0.02, 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="classical")
    parser.add_argument("--runs", type=int, default=RUNS, help="how many to take now")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--db", type=Path, help="where the runs are kept")
    args = parser.parse_args()
    label = f"{Path(args.scenario).stem}-{args.trials}x{args.seconds}s"
    with tempfile.TemporaryDirectory() as folder:
        db = args.db or Path(folder, "results.db")
        copy = shutil.copy(scenario.load(args.scenario).path, Path(folder, "copy.toml"))
        command = [sys.executable, "-m", "pqlab", "tunnel", args.scenario, copy, "--measure", "tcp,resources"]
        command += ["--trials", args.trials, "--seconds", args.seconds, "--label", label, "--db", db]
        for _ in range(args.runs):
            if (done := subprocess.run(list(map(str, command)), capture_output=True, text=True)).returncode:
                sys.exit(done.stdout + done.stderr)
        goodput, cost = (pairs(db, label, metric) for metric in ("goodput", "cpu_per_byte"))
    if not goodput:
        sys.exit(f"{db} has no run of {label}.")
    load = 2 * args.trials * args.seconds
    print(f"{common.describe_machine()}; {goodput[0][0].data_plane}; {load} s of load a run")
    for top, bottom in goodput:
        ratio, note = ratios.of_results(top, bottom), ", disturbed" * top.is_disturbed
        print(f"{top.value / 1e6:6.0f} Mbit/s: {ratio.value:.4f} ({ratio.low:.4f} to {ratio.high:.4f}){note}")
    found = summarise("goodput", goodput)
    summarise("CPU per byte", cost)
    excluding = sum(map(excludes_one, found))
    common.conclude(
        {
            f"at most {MOST_EXCLUDING} of {RUNS} runs exclude no change ({excluding} of {len(found)})": (
                len(found) >= RUNS and excluding / len(found) <= MOST_EXCLUDING / RUNS
            ),
            f"{SECONDS} s give the median run a ratio within ±{MARGIN:.0%}": (
                load <= SECONDS and statistics.median(ratio.relative_margin for ratio in found) <= MARGIN
            ),
        }
    )


def pairs(path: Path, label: str, metric: str) -> list[tuple[Result, Result]]:
    """Of each run, the copy's result and the scenario's."""
    found = defaultdict(dict)
    with Database(path) as db:
        for run in queries.runs(db):
            if run.label == label and run.state == "complete":
                for result in queries.load_run(db, run).results:
                    if result.metric == metric and result.status == "ok" and "process" not in result.params:
                        found[run.run_id][result.subject == "copy"] = result
    return [(run[True], run[False]) for _, run in sorted(found.items()) if len(run) == 2]


def excludes_one(ratio: Interval) -> bool:
    return not ratio.low <= 1 <= ratio.high


def summarise(what: str, results: list[tuple[Result, Result]]) -> list[Interval]:
    found = [ratios.of_results(*pair) for pair in results]
    if found:
        values, margins = [ratio.value for ratio in found], [ratio.relative_margin for ratio in found]
        print(
            f"{what}: ratios from {min(values):.4f} to {max(values):.4f}; {sum(map(excludes_one, found))} of "
            f"{len(found)} exclude 1; margin ±{statistics.median(margins):.2%} in the median run, "
            f"±{max(margins):.2%} in the worst"
        )
    return found


if __name__ == "__main__":
    main()
