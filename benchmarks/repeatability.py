"""Do separate default runs of `pqlab bench` agree, and do their intervals cover the median of them all?

Every other run has a CPU hog on each core. The runs go into a database, so that `--runs` can be reached in
several sittings.
"""

import argparse
import contextlib
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import common

ALGORITHMS = ("ML-KEM-768", "ML-DSA-65", "Falcon-512")
STEADY = [("ML-KEM-768", name) for name in ("keygen", "encaps", "decaps")] + [("ML-DSA-65", "verify")]
SIGN = ("ML-DSA-65", "sign")
RETRYING = [SIGN, ("Falcon-512", "keygen")]


def rows(db: Path, query: str) -> list[sqlite3.Row]:
    with contextlib.closing(sqlite3.connect(db)) as connection:
        connection.row_factory = sqlite3.Row
        return connection.execute(query).fetchall()


def measure(db: Path, runs: int, minutes: float) -> None:
    done = len(rows(db, "SELECT * FROM runs")) if db.exists() else 0
    for number in range(done, runs):
        load, started = "hog" if number % 2 else "idle", time.monotonic()
        with common.hogs() if load == "hog" else contextlib.nullcontext():
            command = [sys.executable, "-m", "pqlab", "bench", *ALGORITHMS, "--db", db, "--label", load]
            subprocess.run(command, check=True, capture_output=True)
        time.sleep(max(minutes * 60 / (runs - done) - (time.monotonic() - started), 0))


def margin(row: sqlite3.Row) -> float:
    return float((row["ci_high"] - row["ci_low"]) / 2 / row["value"])


def judge(db: Path) -> dict[str, bool]:
    costs = defaultdict(list)
    for row in rows(
        db, "SELECT * FROM result JOIN run USING (run_id) WHERE metric = 'cycles' AND status = 'ok'"
    ):
        costs[row["subject"], row["operation"]].append(row)
    starts = [
        datetime.fromisoformat(row["started_at"].removesuffix("Z")) for row in rows(db, "SELECT * FROM runs")
    ]
    span = (max(starts) - min(starts)).total_seconds() / 60
    print(f"{common.describe_machine()}; {len(starts)} runs over {span:.0f} minutes")
    targets = {"40 runs over at least 20 minutes": len(starts) >= 40 and span >= 20}
    for key in [*STEADY, *RETRYING]:
        name, own = " ".join(key), costs[key]
        middle = statistics.median(row["value"] for row in own)
        deviation = statistics.stdev(row["value"] for row in own) / middle
        idle, hog = (
            statistics.median(r["value"] for r in own if r["label"] == load) for load in ("idle", "hog")
        )
        covered = sum(row["ci_low"] <= middle <= row["ci_high"] for row in own)
        narrow, usual = sum(margin(row) <= 0.02 for row in own), statistics.median(map(margin, own))
        details = [json.loads(row["details"]) for row in own]
        seconds = statistics.median(each["seconds"] for each in details)
        print(
            f"{name}: {middle:,.0f} cycles, σ {deviation:.2%}, hog ÷ idle {hog / idle:.4f}; {covered} cover"
            f" the median, {narrow} are within ±2%, {sum('disturbed' in each for each in details)} disturbed;"
            f" the median run has ±{usual:.2%} in {seconds:.2f} s"
        )
        targets[f"{name}: 90% of the intervals cover the median"] = covered >= 0.9 * len(starts)
        if key in STEADY:
            targets[f"{name}: σ is at most 1%"] = deviation <= 0.01
            targets[f"{name}: three in four are within ±2%"] = narrow >= 0.75 * len(starts)
        if key[0] == "ML-KEM-768":
            targets[f"{name}: ±1% in 1 s"] = usual <= 0.01 and seconds <= 1
        if key == SIGN:
            targets[f"{name}: ±2% in 5 s"] = usual <= 0.02 and seconds <= 5
    return targets | judge_times(db)


def judge_times(db: Path) -> dict[str, bool]:
    """Unlike cycles, a time moves with the core's clock."""
    times = rows(db, "SELECT * FROM result WHERE metric = 'time' AND status = 'ok'")
    targets = {}
    for key in STEADY:
        own = [row for row in times if (row["subject"], row["operation"]) == key]
        name, values = " ".join(key), sorted(row["value"] * 1e6 for row in own)
        middle = statistics.median(row["value"] for row in own)
        covered = sum(row["ci_low"] <= middle <= row["ci_high"] for row in own)
        print(f"{name}: {values[0]:.1f} to {values[-1]:.1f} µs; {covered} cover the median")
        targets[f"{name}: 90% of the times' intervals cover the median"] = covered >= 0.9 * len(own)
    return targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--minutes", type=float, default=21, help="to spread the runs over")
    parser.add_argument("--db", type=Path, help="of these runs alone; by default a temporary one")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        db = given.db or Path(scratch) / "results.db"
        measure(db, given.runs, given.minutes)
        targets = judge(db)
    common.conclude(targets)


if __name__ == "__main__":
    main()
