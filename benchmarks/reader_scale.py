"""What a file of ten times the usual size costs in time and memory, in each format that pqlab reads."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import common
import readers
from pqlab.config import reading

MOST = 12


def seconds(read: readers.Reader, path: Path) -> float:
    started = time.process_time()
    read(path)
    return time.process_time() - started


def peak_bytes(read: readers.Reader, path: Path) -> int:
    """A file is read into a buffer as large as the limit, whose untouched pages would hide all the rest."""
    tracemalloc.start()
    with mock.patch.object(reading, "MAX_DATA_BYTES", len(reading.read_text(path).encode())):
        tracemalloc.reset_peak()
        read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100, help="of the usual file")
    parser.add_argument(
        "--rounds", type=int, default=5, help="in which the two take turns; the quickest counts"
    )
    given, targets = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        usual = readers.files(Path(folder, "usual"), given.rows)
        tenfold = readers.files(Path(folder, "tenfold"), 10 * given.rows)
        for (name, small, read), (_, large, _) in zip(usual, tenfold, strict=True):
            rounds = [(seconds(read, small), seconds(read, large)) for _ in range(given.rounds)]
            quick, slow = map(min, zip(*rounds, strict=True))
            longer, larger = slow / quick, peak_bytes(read, large) / peak_bytes(read, small)
            targets[f"{name}: {longer:.1f} times the time, {larger:.1f} the memory"] = (
                max(longer, larger) <= MOST
            )
    common.conclude(targets)


if __name__ == "__main__":
    main()
