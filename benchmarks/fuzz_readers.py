"""Gives each reader mangled files for some minutes. It must read each, or say why not, and soon."""

import argparse
import bz2
import random
import re
import signal
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import common
import readers
from pqlab.model.errors import InputError

_HANG_SECONDS = 20
_TOKEN = re.compile(rb'"[^"\n]*"|[-+]?[\d.]+(?:e[-+]?\d+)?|\w+')
_ODD = [
    *b"0 -1 0.0 1e999 -1e999 1e-999 NaN nan inf 99999999999999999999999999 1,5 1.2.3".split(),
    *b'null true [] {} [[]] [{}] [null] "" "0" "zz" "-" , ; " : = % ML-KEM-768 ML-DSA-87 keygen'.split(),
    *(b"\xff", b"\0", "\N{SUPERSCRIPT TWO}".encode(), "\N{ARABIC-INDIC DIGIT THREE}".encode()),
]


def mangled(data: bytes, other: bytes, chance: random.Random) -> bytes:
    """With one change: to a token, to a line, or anywhere."""
    tokens, lines = list(_TOKEN.finditer(data)), data.splitlines(keepends=True)
    if not tokens:
        return other
    token, line, at = chance.choice(tokens), chance.randrange(len(lines)), chance.randrange(len(data))
    before, after = data[: token.start()], data[token.end() :]
    match chance.randrange(10):
        case 0 | 1 | 2:
            return before + chance.choice(_ODD) + after
        case 3:
            return before + chance.choice(tokens)[0] + after
        case 4:
            return before + token[0] * chance.choice([0, 2, 3000]) + after
        case 5:
            return b"".join(lines[:line] + lines[line + 1 :])
        case 6:
            extra = chance.choice([*lines, *other.splitlines(keepends=True)])
            return b"".join([*lines[:line], extra, *lines[line:]])
        case 7:
            return chance.choice([data[:at], data[at:], data + other, data + data])
        case _:
            return data[:at] + bytes([chance.randrange(256)]) + data[at + 1 :]


def _hang(*_: object) -> None:
    raise SystemError(f"it took over {_HANG_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("fuzz-findings"), help="where failing files go")
    given = parser.parse_args()
    chance, ends, faults = random.Random(given.seed), Counter[str](), set[str]()
    signal.signal(signal.SIGALRM, _hang)
    with tempfile.TemporaryDirectory() as folder:
        seeds = []
        for _, path, read in readers.files(Path(folder, "seeds"), 12):
            unpack = bz2.decompress if path.suffix == ".bz2" else bytes
            seeds.append((path, unpack(path.read_bytes()), read))
        deadline = time.monotonic() + 60 * given.minutes
        while time.monotonic() < deadline:
            (path, data, read), (_, other, _) = chance.sample(seeds, 2)
            for _ in range(chance.choice([1, 1, 2, 4])):
                data = mangled(data, other, chance)
            path.write_bytes(bz2.compress(data, 1) if path.suffix == ".bz2" else data)
            signal.alarm(_HANG_SECONDS)
            try:
                read(path)
                ends["read"] += 1
            except InputError:
                ends["refused"] += 1
            except Exception as error:
                last = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if "harness/" in frame.filename
                ]
                if (
                    fault := f"{type(error).__name__} at {last[-1].filename}:{last[-1].lineno}"
                ) not in faults:
                    faults.add(fault)
                    given.keep.mkdir(exist_ok=True)
                    (given.keep / f"{len(faults)}-{path.name}").write_bytes(path.read_bytes())
                    print(f"{len(faults)}-{path.name}: {fault}: {error!s:.200}", flush=True)
            signal.alarm(0)
    print(f"{ends['read']:,} files were read and {ends['refused']:,} refused, of {len(seeds)} formats.")
    common.conclude({"no traceback and no hang": not faults})


if __name__ == "__main__":
    main()
