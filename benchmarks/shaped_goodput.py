"""Shaped goodput against the wire model, on each kind of testbed. `row` is real sshds in namespaces."""

import argparse
import sys
import tempfile
from pathlib import Path

from pqlab import measurements
from pqlab.config import lab
from pqlab.runner.session import open_session

TARGET = 0.02


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbeds", nargs="*", default=["namespaces", "guest", "row"])
    parser.add_argument("--rate", default="20Mbit/s")
    parser.add_argument("--trials", default="3")
    args = parser.parse_args()
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from testbeds import row

    with tempfile.TemporaryDirectory() as folder, row.serve(Path(folder, "lab.toml")):
        machines = lab.load(Path(folder, "lab.toml"))
        job = measurements.plan(
            "tunnel",
            machines,
            scenarios=["classical", "ppk", "nested"],
            testbeds=args.testbeds,
            rate=args.rate,
            trials=args.trials,
        )
        with open_session(Path(folder, "results.db"), label=None, seed=None) as session:
            results = [result for result in session.measure(job).results if result.metric == "goodput"]
    met = True
    for result in results:
        where = f"{result.testbed:<11} {result.subject:<10}"
        if result.status != "ok":
            print(f"{where} {result.status}: {result.reason}")
            met = False
            continue
        off = result.value / result.expected - 1
        met &= abs(off) <= TARGET
        print(f"{where} {result.data_plane:<16} {result.value / 1e6:7.2f} Mbit/s, {off:+.2%} from the model")
    return not met


if __name__ == "__main__":
    sys.exit(main())
