"""The share of a warm `nightly` that goes to measuring and checking. Its arguments go to `pqlab run nightly`.

All else counts against it: starting Python and Robot, finding and checking builds in the cache, opening
testbeds, storing, judging, the report and tidying.
"""

import contextlib
import sys
import tempfile
import time
from collections import Counter

STARTED = time.perf_counter()
spent: Counter = Counter()
running: list[str] = []


def clock(owner, name: str, title: str) -> None:
    """Time in a call inside another counts for the inner one alone."""
    original = getattr(owner, name)

    def timed(*args, **kwargs):
        started = time.perf_counter()
        running.append(title)
        try:
            return original(*args, **kwargs)
        finally:
            spent[running.pop()] += (took := time.perf_counter() - started)
            if running:
                spent[running[-1]] -= took

    setattr(owner, name, timed)


def main() -> int:
    from pqlab import cli
    from pqlab.builds import build
    from pqlab.ipsec.trial.prepared import OpenTestbed
    from pqlab.measurements import report
    from pqlab.runner.session import Session
    from pqlab.store.database import Database

    clock(Session, "_store", "measuring and checking")  # It draws the records from what measures.
    clock(Database, "add", "storing")
    clock(build, "obtain", "finding builds")
    clock(OpenTestbed, "on", "opening testbeds")
    clock(report, "write_report", "the report")
    with tempfile.TemporaryDirectory() as folder:
        sys.argv[1:1] = ["run", "nightly", "--db", f"{folder}/results.db", "--out", folder]
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
            cli.main()
    whole = time.perf_counter() - STARTED
    spent["the rest"] = whole - spent.total()
    print(*(f"{title}: {took:.1f} s, {took / whole:.1%}" for title, took in spent.most_common()), sep="\n")
    return spent["measuring and checking"] / whole < 0.85


if __name__ == "__main__":
    sys.exit(main())
