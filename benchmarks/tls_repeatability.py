"""Do a server's cycles repeat between runs of `pqlab tls`? Each run has new certificates and inputs.

python3 run.py benchmarks/tls_repeatability.py
"""

import argparse
import statistics
from collections import defaultdict

from common import conclude, describe_machine
from pqlab.measurements.tls import chains
from tls_common import measure

TOLERANCE = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--groups", default="X25519,X25519MLKEM768")
    parser.add_argument("--builds", default="openssl")
    parser.add_argument("--time-limit", default="3s")
    args = parser.parse_args()
    print(describe_machine())
    cycles = defaultdict(list)
    for _ in range(args.runs):
        chains.generate.cache_clear()
        options = {"groups": args.groups, "builds": args.builds, "time_limit": args.time_limit}
        for row in measure(certificates="ECDSA-P256", **options):
            if (row["operation"], row["metric"]) == ("server", "cycles"):
                name = f"{row['subject']} in {row['build']}"
                cycles[name].append(row["value"])
                print(f"{name}: {row['value']:,.0f} ({row['counter']}){' disturbed' * row['disturbed']}")
    targets = {}
    for name, values in cycles.items():
        spread = (max(values) - min(values)) / statistics.median(values)
        targets[f"{name}: all {len(values)} runs are within {spread:.2%} of each other"] = spread <= TOLERANCE
    conclude(targets or {"the counter gives cycles": False})


if __name__ == "__main__":
    main()
