"""A made-up history of PQClean's ML-KEM-768: each revision adds a harmless edit, and a new link order."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import common
from pqlab.builds import cache, sources, toolchain
from pqlab.builds.implementations import Implementation
from pqlab.files import paths

ALGORITHM = "ML-KEM-768"
_HERE = Path(__file__).resolve().parent
_EDITED = ("kem.c", "indcpa.c", "poly.c", "polyvec.c", "cbd.c", "rejsample.c", "fips202.c")
_COMMON = ("fips202.[ch]", "randombytes.h", "compat.h")


@dataclass(frozen=True)
class Revision:
    number: int
    implementation: Implementation
    usual: Path  # the same object code, in a plain Google Benchmark


def revision(number: int) -> Revision:
    name = cache.digest([sources.pins()["pqclean"], sources.tree_hash(_HERE), number])
    folder = cache.entry(f"sources/revision-{name}", lambda folder: _write(folder, number))
    implementation = common.checked(str(folder / "revision.toml"), ALGORITHM)

    def link(folder: Path) -> None:
        parts = [
            part for part in implementation.build.link if part.endswith(("pqlab_entry_0.o", "libbenchmark.a"))
        ]
        includes = [
            f"-I{sources.pinned('benchmark').path / 'include'}",
            f"-I{paths.shipped('micro')}/adapters",
        ]
        flags = ["-O2", "-static", "-pthread", "-DBENCHMARK_STATIC_DEFINE", "-Wl,-z,noexecstack"]
        toolchain.run(["g++", *flags, *includes, _HERE / "usual.cc", *parts, "-o", "usual"], folder)

    return Revision(
        number, implementation, cache.entry(f"builds/usual-{implementation.build.build_id}", link) / "usual"
    )


def _write(folder: Path, number: int) -> None:
    pqclean = sources.pinned("pqclean").path
    shared = [path for pattern in _COMMON for path in (pqclean / "common").glob(pattern)]
    for path in [*(pqclean / "crypto_kem/ml-kem-768/avx2").iterdir(), *shared, *_HERE.glob("planted.[ch]")]:
        shutil.copy(path, folder)
    shutil.copytree(pqclean / "common/keccak4x", folder / "keccak4x")
    for edit in range(1, number + 1):
        luck = random.Random(edit)
        path = folder / luck.choice(_EDITED)
        path.write_text(_new_feature(edit, luck) + path.read_text(encoding="utf-8"), encoding="utf-8")
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.[cS]"))
    random.Random(number).shuffle(files)
    (folder / "revision.toml").write_text(
        f'api = "nist"\nvariants = ["avx2"]\ninclude = ["."]\n\n[[algorithm]]\nname = "{ALGORITHM}"\n'
        f'header = "planted.h"\nprefix = "PLANTED_"\ncflags = ["-DREVISION={number}"]\n'
        f"sources = {json.dumps(files)}\n",
        encoding="utf-8",
    )


def _new_feature(edit: int, luck: random.Random) -> str:
    """A function and a table that decapsulation never uses, but that move all that follows them."""
    steps = " ".join(
        f"*x += table_{edit}[*x & 7] * {luck.randrange(99)};" for _ in range(luck.randrange(1, 60))
    )
    return (
        f"static const int table_{edit}[{luck.randrange(8, 400)}] = {{1, 2, 3}};\n"
        f"__attribute__((used, retain)) void feature_{edit}(volatile int *x) {{ {steps} }}\n"
    )
