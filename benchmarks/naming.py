"""How often `compare` names first the function that a planted slowdown is in.

The slowdown is in ML-KEM-768's decapsulation: in a new function, or in an old one. The old ones take turns.
Keccak's permutation is the hardest, as the largest share is also the noisiest. It needs x86 with AVX2.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import time
from pathlib import Path

import common
from pqlab.builds import cache, sources
from pqlab.builds.layouts import Layouts
from pqlab.measurements.compare import gains
from pqlab.measurements.compare.paired import PairedComparison, Terms
from pqlab.microbench import profiling
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import Task
from pqlab.model import units

ALGORITHM, TASK = "ML-KEM-768", Task("decaps")
NEW = "a_new_function"
OLD = {
    "KeccakF1600_StatePermute": "fips202.c",
    "PQCLEAN_MLKEM768_AVX2_rej_uniform_avx": "rejsample.c",
    "PQCLEAN_MLKEM768_AVX2_poly_compress": "poly.c",
}
PLACES = [NEW, *OLD]
_OURS = Path(__file__).resolve().with_name("slowed")


def write(folder: Path, *, is_new: bool) -> None:
    pqclean = sources.pinned("pqclean").path
    shared = [pqclean / "common" / name for name in ("fips202.c", "fips202.h", "randombytes.h", "compat.h")]
    for path in [*(pqclean / "crypto_kem/ml-kem-768/avx2").iterdir(), *shared, *_OURS.iterdir()]:
        shutil.copy(path, folder)
    shutil.copytree(pqclean / "common/keccak4x", folder / "keccak4x")
    for function, file in OLD.items() if is_new else ():
        text = (folder / file).read_text(encoding="utf-8")
        opening = rf"({function}\([^;{{]*\) {{)"
        text, found = re.subn(opening, rf"\1 spin_at({PLACES.index(function)});", text, count=1)
        assert found, function
        (folder / file).write_text(f'#include "slowed.h"\n{text}', encoding="utf-8")
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.[cS]"))
    (folder / "side.toml").write_text(
        f'api = "nist"\nvariants = ["avx2"]\ninclude = ["."]\n\n[[algorithm]]\nname = "{ALGORITHM}"\n'
        f'header = "slowed.h"\nprefix = "SLOWED_"\ncflags = ["-DIS_NEW={int(is_new)}"]\n'
        f"sources = {json.dumps(files)}\n",
        encoding="utf-8",
    )


def side(*, is_new: bool) -> CheckedImplementation:
    name = cache.digest([sources.pins()["pqclean"], sources.tree_hash(_OURS), OLD, is_new])
    folder = cache.entry(f"sources/slowed-{name}", lambda folder: write(folder, is_new=is_new))
    return common.checked(str(folder / "side.toml"), ALGORITHM)


def trial(
    sides: list[CheckedImplementation], calibration: Calibration, seed: int
) -> tuple[float, str | None]:
    """The ratio, and the function that is named first. These are the steps of `compare`."""
    terms = Terms()
    judgement = PairedComparison(sides, TASK, calibration, terms, seed).run()
    if judgement.verdict != "slower":
        return judgement.ratio.value, None
    named = gains.sampled(sides, TASK, judgement.ratio.value, terms.time_limit, seed).get("gains")
    return judgement.ratio.value, named[0]["function"] if named else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=lambda text: units.parse_quantity(text, "ratio"), default="5%")
    parser.add_argument("--trials", type=int, default=20, help="of each kind")
    parser.add_argument("--kind", choices=["new", "old"], nargs="+", default=["new", "old"])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    sides = [side(is_new=False), side(is_new=True)]
    for each in sides:  # Linking is part of building.
        Layouts(each.build, named=True).executables(range(profiling.LAYOUTS))
    calibration = calibrate(common.HERE, sides[0].build)

    print(f"{common.describe_machine()}; {given.trials} trials of each kind, {given.size:.1%} slower")
    targets = {}
    for kind in given.kind:
        started, ratios, right = time.monotonic(), [], 0
        for number in range(given.trials):
            planted = NEW if kind == "new" else list(OLD)[number % len(OLD)]
            os.environ["SLOWED"] = f"{PLACES.index(planted)} {given.size}"
            ratio, named = trial(sides, calibration, given.seed + number)
            ratios.append(ratio)
            right += named == planted
            if named != planted:
                print(f"  trial {number}: it is in {planted}, and {named or 'nothing'} was named", flush=True)
        seconds = (time.monotonic() - started) / given.trials
        said = f"{kind} function: named first in {right} of {given.trials}"
        print(f"{said}; mean ratio {statistics.fmean(ratios):.3f}; {seconds:.1f} s a trial", flush=True)
        targets[f"{kind} function: named first 19 times in 20"] = right >= 0.95 * given.trials
    common.conclude(targets)


if __name__ == "__main__":
    main()
