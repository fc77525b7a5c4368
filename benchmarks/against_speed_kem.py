"""pqlab's ML-KEM-768 against liboqs's own speed_kem, in alternation: idle, and with a hog on each core.

It needs x86 with AVX2, since speed_kem reads the TSC.
"""

import argparse
import contextlib
import os
import re
from pathlib import Path

import common
from pqlab.builds import cache, libraries, toolchain
from pqlab.builds.libraries.base import Configuration
from pqlab.builds.toolchain import Settings
from pqlab.hosts.local import LocalHost
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort
from pqlab.stats.intervals import ratio_interval

ALGORITHM = "ML-KEM-768"
OPERATIONS = ("keygen", "encaps", "decaps")
Costs = dict[str, float]


def build_speed_kem() -> Path:
    """With the very options that pqlab builds the library with."""
    library, tools = libraries.of_source("liboqs", None), toolchain.toolchain_for(common.HERE.architecture)

    def make(folder: Path) -> None:
        wanted = Configuration(tools, common.HERE.variants[0], Settings(), [ALGORITHM])
        library.configure(wanted, folder, "-DOQS_BUILD_ONLY_LIB=OFF")
        toolchain.run(["ninja", "speed_kem"], folder)

    name = cache.digest([library.sources[0].sha256, tools.facts])
    return cache.entry(f"builds/speed_kem-{name}", make) / "tests" / "speed_kem"


def theirs(program: Path) -> Costs:
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    text = LocalHost().run([*pinned, str(program), "--duration", "1", ALGORITHM], timeout=60).text
    rows = (re.split(r"\s*\|\s*", line.strip()) for line in text.splitlines())
    return {row[0]: float(row[5]) for row in rows if row[0] in OPERATIONS}


def ours(implementation: CheckedImplementation, seed: int) -> Costs:
    return {
        name: cell.interval.value
        for name, cell in common.cells(implementation, Effort(time_limit=1), seed, "tsc").items()
    }


def ratio(what: str, tops: list[Costs], bottoms: list[Costs]) -> Costs:
    ratios = {
        name: ratio_interval([costs[name] for costs in tops], [costs[name] for costs in bottoms])
        for name in OPERATIONS
    }
    print(f"{what:26}", *(f"{r.value:.3f} [{r.low:.3f}, {r.high:.3f}]" for r in ratios.values()), sep="  ")
    return {name: interval.value for name, interval in ratios.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12)
    rounds = parser.parse_args().rounds
    program = build_speed_kem()
    avx2, portable = (common.checked(f"liboqs:{variant}", ALGORITHM) for variant in ("avx2", "portable"))
    runs: dict[str, list[Costs]] = {}
    for number in range(rounds):
        for load in ("idle", "hog"):
            turns = [("speed_kem", lambda _: theirs(program)), ("pqlab", lambda seed: ours(avx2, seed))]
            with common.hogs() if load == "hog" else contextlib.nullcontext():
                for name, measure in turns[:: 1 if number % 2 else -1]:
                    runs.setdefault(f"{name} {load}", []).append(measure(number))
        runs.setdefault("portable", []).append(ours(portable, number))

    print(f"{common.describe_machine()}; {rounds} rounds; ratios of TSC cycles, with 95% intervals")
    print(" " * 26, *(f"{name:20}" for name in OPERATIONS), sep="  ")
    agreement = ratio("pqlab ÷ speed_kem, idle", runs["pqlab idle"], runs["speed_kem idle"])
    gain = ratio("portable ÷ AVX2", runs["portable"], runs["pqlab idle"])
    our_move = ratio("pqlab, hog ÷ idle", runs["pqlab hog"], runs["pqlab idle"])
    their_move = ratio("speed_kem, hog ÷ idle", runs["speed_kem hog"], runs["speed_kem idle"])
    common.conclude(
        {
            "decaps is within 3% of speed_kem": abs(agreement["decaps"] - 1) <= 0.03,
            "keygen and encaps are at most 3% above it": max(agreement["keygen"], agreement["encaps"])
            <= 1.03,
            "AVX2 is at least 1.5 times as fast as portable": min(gain.values()) >= 1.5,
            "hogs move pqlab at most a third as much as speed_kem": all(
                abs(our_move[name] - 1) <= abs(their_move[name] - 1) / 3 for name in OPERATIONS
            ),
        }
    )


if __name__ == "__main__":
    main()
