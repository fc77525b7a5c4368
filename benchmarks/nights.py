"""Writes a database of made-up nights, a thousand results each. None of its figures was measured."""

import argparse
import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from pqlab.model.records import Check, Provenance, Record, Result, Sample
from pqlab.stats.intervals import with_samples
from pqlab.store.database import Database

RESULTS_A_NIGHT = 1000
PLATFORMS = ("xeon", "bluefield", "nano", "riscv")
KEMS = ("ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "Kyber768")
SIGNATURES = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "Dilithium3", "Falcon-512")
LIBRARIES = ("liboqs", "pqclean", "openssl")
SCENARIOS = ("plain", "classical", "ppk", "nested", "nested-ppk", "hybrid", "hybrid-ppk")
_FIRST_NIGHT = datetime(2020, 1, 1, 1, tzinfo=timezone.utc)
_SPREAD = 0.004  # from night to night


def write(path: Path, nights: int) -> None:
    """Each night is the first one again, with noise. Three nights from the end, Falcon gets 5% slower."""
    chance = random.Random(1)
    with Database(path, create=True) as db, db.transaction():
        for night in range(nights):
            run_id = db.begin_run(label="nightly", command=["pqlab", "run", "nightly"], seed=night)
            if night == 0:
                for record in _night(chance):
                    db.add(run_id, record)
            else:
                _repeat(db, run_id, chance, falcon=1.05 if night >= nights - 3 else 1)
            db.finish_run(run_id, "complete")
            times = (_FIRST_NIGHT + timedelta(days=night, hours=hours) for hours in (0, 1))
            db.connection.execute(
                "UPDATE run SET started_at = ?, finished_at = ? WHERE run_id = ?",
                (*(f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in times), run_id),
            )


def _night(chance: random.Random) -> Iterator[Record]:
    def sampled(blank: Result, level: float, count: int) -> Result:
        samples = [Sample(chance.gauss(level, level / 100), f"round-{n}") for n in range(count)]
        return with_samples(blank, samples)

    kat = Check(name="kat", verdict="pass", passed=1, total=1, detail="the digest matches")
    for platform, library in itertools.product(PLATFORMS, LIBRARIES):
        build_id = f"{library}-{platform}"
        yield Provenance("platform", platform, {"cpu": f"A made-up {platform}", "counter": "pmu"})
        yield Provenance("build", build_id, {"build": f"{library}:portable", "flags": "-O3"})
        for subject in KEMS + SIGNATURES:
            named = {"platform": platform, "subject": subject, "library": library, "variant": "portable"}
            yield replace(kat, build_id=build_id, **named)
            for operation in ("keygen", *(("encaps", "decaps") if subject in KEMS else ("sign", "verify"))):
                cycles = 5e4 * chance.lognormvariate(1.5, 1)
                blank = Result(
                    **{"kind": "micro", "operation": operation, "metric": "cycles", "unit": "cycles"},
                    **{"counter": "pmu", "evidence": "full", "build_id": build_id, **named},
                    value=0,
                    checks=(kat,),
                )
                yield sampled(blank, cycles, 20)
                yield sampled(replace(blank, metric="time", unit="s", counter="clock"), cycles / 2e9, 20)
                yield sampled(replace(blank, metric="stack", unit="B", counter=None), 2e4, 3)
    for platform, subject in itertools.product(PLATFORMS, SCENARIOS):
        yield Provenance("testbed", platform, {"hosts": {"gateway A": {"cpu": f"A made-up {platform}"}}})
        blank = Result(
            **{"kind": "tunnel", "operation": "tcp", "metric": "goodput", "unit": "bit/s", "bound": "cpu"},
            **{"platform": platform, "testbed": platform, "data_plane": "kernel", "generator": "iperf3"},
            subject=subject,
            value=0,
            evidence="full",
            checks=(Check(name="esp-on-link", verdict="pass", passed=5, total=5),),
        )
        yield sampled(blank, chance.uniform(4e8, 9e8), 5)


def _repeat(db: Database, run_id: int, chance: random.Random, falcon: float) -> None:
    """In SQL, since a million results would take the store many minutes."""
    sql = db.connection.execute
    first = sql("SELECT result_id, subject FROM result WHERE run_id = 1").fetchall()
    assert len(first) == RESULTS_A_NIGHT
    sql("CREATE TEMP TABLE IF NOT EXISTS noise (result_id INTEGER PRIMARY KEY, factor REAL)")
    db.connection.executemany(
        "REPLACE INTO noise VALUES (?, ?)",
        [(key, chance.gauss(falcon if name == "Falcon-512" else 1, _SPREAD)) for key, name in first],
    )
    changed = {"run_id": str(run_id), "result_id": f"result_id + {(run_id - 1) * RESULTS_A_NIGHT}"}
    changed |= {name: f"{name} * factor" for name in ("value", "ci_low", "ci_high")}
    for table, rows in {
        "result": "noise CROSS JOIN result USING (result_id)",
        "sample": "noise CROSS JOIN sample USING (result_id)",
        "verdict": "verdict WHERE run_id = 1",
        "provenance": "provenance WHERE run_id = 1",
    }.items():
        columns = [changed.get(row["name"], row["name"]) for row in sql(f"PRAGMA table_info({table})")]
        sql(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {rows}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a new file")
    parser.add_argument("--nights", type=int, default=10)
    options = parser.parse_args()
    if options.path.exists():
        parser.error(f"{options.path} exists. Made-up results go in a file of their own.")
    write(options.path, options.nights)
