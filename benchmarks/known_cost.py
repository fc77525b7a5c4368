"""What pqlab reads for routines whose cost in cycles is known, idle and beside a CPU hog on each core.

It needs x86. The long loop is timed as Falcon's key generation is, and is held to its interval.
"""

import argparse
import contextlib
import json
import shutil
import statistics
from pathlib import Path

import common
from pqlab.builds import cache, sources
from pqlab.builds.implementations import Implementation, resolve
from pqlab.builds.spec import parse
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort

SHORT_CYCLES, LONG_CYCLES = 100_000, 20_000_000
ROUTINES = {
    "keygen": ("dependent chain", SHORT_CYCLES),
    "encaps": ("throughput-bound loop", SHORT_CYCLES),
    "decaps": ("long loop", LONG_CYCLES),
}
_SOURCE = Path(__file__).resolve().parent / "known"


def routines() -> CheckedImplementation:
    multipliers = 3 if "cpu family 26" in common.HERE.model else 1  # Zen 5 has three.
    flags = [f"-DMULTIPLIERS={multipliers}", f"-DSHORT_CYCLES={SHORT_CYCLES}", f"-DLONG_CYCLES={LONG_CYCLES}"]

    library = (
        'api = "nist"\ninclude = ["."]\n\n[[algorithm]]\nname = "Known"\nkind = "kem"\nheader = "known.h"\n'
        f'prefix = "KNOWN_"\nsources = ["known.c"]\ncflags = {json.dumps(flags)}\n'
    )

    def write(folder: Path) -> None:
        shutil.copytree(_SOURCE, folder, dirs_exist_ok=True)
        (folder / "known.toml").write_text(library, encoding="utf-8")

    folder = cache.entry(f"sources/known-{cache.digest([sources.tree_hash(_SOURCE), library])}", write)
    implementation = resolve(parse(str(folder / "known.toml")), common.HERE, ["Known"])["Known"]
    assert isinstance(implementation, Implementation), implementation
    return CheckedImplementation.of(implementation)  # It is no KEM, so its verdict is ignored.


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
            print(
                f"{load}, {name}: median {statistics.median(errors):+.2%}, from {min(errors):+.2%} to"
                f" {max(errors):+.2%}; {covered} of {len(costs)} intervals cover the known cost;"
                f" {sum(run[operation].is_disturbed for run in runs)} disturbed"
            )
            if known == SHORT_CYCLES:
                targets[f"{load}: the {name} reads within 1%"] = max(map(abs, errors)) <= 0.01
            else:
                targets[f"{load}: the {name}'s intervals cover its cost"] = covered >= 0.9 * len(costs)
    common.conclude(targets)


if __name__ == "__main__":
    main()
