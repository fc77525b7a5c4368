"""Eight stand-in platforms against one, through `pqlab run`. Each has its own lock, and a job that sleeps."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import common
from pqlab.hosts.local import LocalHost

PLATFORMS = 8
TARGET = 1.5
LIBRARY = """
import time
from pqlab.keywords import current
from pqlab.microbench import platforms

def sleep_on_platform(seconds: float):
    current.session()
    [name] = current.listed("PLATFORMS")
    with platforms.find(name, current.lab()).open():
        time.sleep(seconds)
"""
SUITE = """*** Settings ***
Library    pqlab.keywords
Library    sleeper.py
*** Test Cases ***
Sleep
    Sleep On Platform    {seconds}
"""


def timed(folder: Path, platforms: int) -> float:
    """The whole command, from its start to its report."""
    named = [f"--platform=board-{number}" for number in range(platforms)]
    env = {"PYTHONPATH": os.pathsep.join(sys.path), "PQLAB_LOCKS": str(folder)}
    # Python's default, which some containers turn off: without it, each process compiles SciPy again.
    env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    started = time.monotonic()
    LocalHost(folder).run(
        [sys.executable, "-m", "pqlab", "run", "sleep.robot", *named], env=env, timeout=3600
    )
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the job's length")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(common.describe_machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        machines = (f'[machine.board-{n}]\nlock = "board-{n}"\n' for n in range(PLATFORMS))
        (folder / "lab.toml").write_text("".join(machines))
        (folder / "sleeper.py").write_text(LIBRARY)
        (folder / "sleep.robot").write_text(SUITE.format(seconds=0))
        timed(folder, 2)  # to warm up
        (folder / "sleep.robot").write_text(SUITE.format(seconds=options.seconds))
        ratios = []
        for _ in range(options.rounds):
            one, many = timed(folder, 1), timed(folder, PLATFORMS)
            ratios.append(many / one)
            print(f"job {options.seconds:g} s: one {one:.1f} s, {PLATFORMS} {many:.1f} s, {ratios[-1]:.2f}×")
    ratio = statistics.median(ratios)
    common.conclude({f"{PLATFORMS} take {ratio:.2f} times as long as one; at most {TARGET}": ratio <= TARGET})


if __name__ == "__main__":
    main()
