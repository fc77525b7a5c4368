"""Kills a short night at seeded moments, and holds what is left to the promises of docs/nightly.md."""

import argparse
import contextlib
import os
import random
import secrets
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pqlab.store.database import Database

SETTINGS = {
    **{"BUILDS": "pqclean:portable", "ML_KEM": "ML-KEM-512", "TIME_LIMIT": "0.05s"},
    **dict.fromkeys(("KYBER", "ML_DSA", "DILITHIUM", "FALCON", "OTHERS", "IKE_SCENARIOS"), ""),
    **{"SCENARIOS": "ppk", "RATE": "5Mbit/s", "SECONDS": "1", "TRIALS": "2", "TUNNEL_THRESHOLD": "90%"},
    "THRESHOLD": "90%",
}
NIGHT = ["run", "nightly", *(word for pair in SETTINGS.items() for word in ("--set", "=".join(pair)))]
# What begins each phase in the progress, and for how many seconds after that a kill may come.
PHASES = {
    "set-up": ("", 2.0),
    "building": ("Building", 1.5),
    "timing": ("Timing", 0.6),
    "tunnels": ("Goodput", 4.0),
    "writing": ("", 0),
}
_PATIENCE = 300
# A cost that is still being measured must stay, but its samples and its value may change.
_KEPT = """SELECT run_id, subject, operation, metric,
        iif(is_interim, 0, n), iif(kind = 'micro' AND NOT is_interim, value, NULL)
    FROM (SELECT *, json_extract(details, '$.stopped') IS 'interruption' AS is_interim FROM result)
    WHERE status = 'ok'"""
_BROKEN = {
    "the file is damaged": "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "a row has no parent": "SELECT * FROM pragma_foreign_key_check",
    "a result lacks samples": """SELECT result_id FROM results AS r
        WHERE n != (SELECT count(*) FROM samples WHERE result_id = r.result_id)""",
    "a result lacks its checks": """SELECT result_id FROM results
        WHERE status = 'ok' AND result_id NOT IN (SELECT result_id FROM checks WHERE result_id)""",
    "a measurement failed": "SELECT reason FROM results WHERE status IN ('invalid', 'failed')",
    "a run is not marked": "SELECT run_id FROM run WHERE state = 'running'",
}


class Lab:
    """One folder, in which night follows night."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.db = folder, folder / "results.db"
        self.env = {**os.environ, "PQLAB_LOCKS": str(folder / "locks")}
        # A limit that nothing uses marks our processes. Unlike a variable, no daemon drops it.
        self._mark = str(10**12 + secrets.randbelow(10**12))
        self.marked = ["prlimit", f"--locks={self._mark}"]
        self.was_running = False

    def start(self, *more: str, rebuild: bool = False) -> subprocess.Popen:
        if rebuild:
            self.env["CFLAGS"] = f"-DKILLS_{secrets.token_hex(4)}"
        with (self.folder / "progress").open("w") as progress:
            command = [*self.marked, sys.executable, "-m", "pqlab", *NIGHT, *more]
            return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=progress, stderr=progress)

    @property
    def progress(self) -> str:
        return (self.folder / "progress").read_text()

    def rows(self, query: str) -> list[tuple]:
        if not self.db.exists():
            return []
        with contextlib.closing(sqlite3.connect(self.db, timeout=60)) as db:
            return db.execute(query).fetchall() if db.execute("PRAGMA user_version").fetchone()[0] else []

    def kill(self, chance: random.Random, phase: str, number: signal.Signals) -> list[str]:
        """Returns what is wrong afterwards."""
        sign, span = PHASES[phase]
        with self.start(rebuild=phase == "building") as night:

            def wait_until(condition) -> None:
                deadline = time.monotonic() + _PATIENCE
                while night.poll() is None and not condition() and time.monotonic() < deadline:
                    time.sleep(0.0002 if phase == "writing" else 0.02)

            wait_until(lambda: sign in self.progress)
            time.sleep(chance.uniform(0, span))
            finished = self.rows(_KEPT)
            journal = self.db.with_name("results.db-journal")
            for _ in range(chance.randrange(30) if phase == "writing" else 0):
                wait_until(journal.exists)
                wait_until(lambda: not journal.exists())
            if phase == "writing":
                finished = self.rows(_KEPT)
                wait_until(journal.exists)
            self.was_running = night.poll() is None
            night.send_signal(number)
            try:
                night.wait(60)
            except subprocess.TimeoutExpired:
                night.kill()
                return ["it did not end"]
        return self.faults(finished) + ["it printed a traceback"] * ("Traceback" in self.progress)

    def faults(self, finished: list[tuple], patience: float = 15) -> list[str]:
        deadline = time.monotonic() + patience
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.05)
        found = [f"still running: {left}"] * bool(left)
        if self.db.exists():
            with Database(self.db):  # as the next command would
                pass
        found += [f"{fault}: {rows}" for fault, query in _BROKEN.items() if (rows := self.rows(query))]
        now = {row[:4]: row[4:] for row in self.rows(_KEPT)}
        lost = [
            r
            for r in finished
            if r[:4] not in now or now[r[:4]][0] < r[4] or r[5] not in (None, now[r[:4]][1])
        ]
        return found + [f"lost: {lost}"] * bool(lost)

    def processes(self) -> dict[int, str]:
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._mark in (process / "limits").read_text() and (process / "cmdline").read_bytes():
                    found[int(process.name)] = (process / "comm").read_text().strip()
        return found

    def finish(self) -> list[str]:
        """Resumes the last night, if there is one, to its end."""
        with self.start(*["--resume"] * bool(self.rows("SELECT * FROM step"))) as night:
            status = night.wait(_PATIENCE)
        last = "SELECT max(run_id) FROM step"
        counts = self.rows(f"""SELECT count(*) FROM results WHERE run_id = ({last}) AND metric != 'ratio'
            GROUP BY subject, operation, metric, params""")
        whole = self.rows(f"SELECT state FROM run WHERE run_id = ({last})") == [("complete",)]
        found = [f"the next run exited {status}: {self.progress[-600:]}"] * bool(status)
        return found + ["it is not whole, with each result once"] * (not whole or set(counts) != {(1,)})


def campaign(folder: Path, seed: int, phases: list[str]) -> tuple[Counter, list[str]]:
    """Each kill is followed by a new night, and the last by a resumed one. Returns kills and faults."""
    chance, lab, kills, faults = random.Random(seed), Lab(folder), Counter(), []
    for phase in phases:
        number = chance.choice([signal.SIGKILL, signal.SIGTERM])
        found = lab.kill(chance, phase, number)
        kills[phase, number.name] += lab.was_running
        faults += [f"seed {seed}, {number.name} in {phase}: {f}\n{lab.progress[-1500:]}" for f in found]
    faults += [f"seed {seed}, afterwards: {fault}" for fault in lab.finish() + lab.faults([])]
    return kills, faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=3, help="labs, which share the cache")
    args = parser.parse_args()

    def one(seed: int) -> tuple[Counter, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            kills, faults = campaign(Path(folder), seed, random.Random(seed).sample([*PHASES] * 2, 10))
        print(*faults, f"seed {seed}: {kills.total()} kills, {len(faults)} faults", sep="\n", flush=True)
        return kills, faults

    with ThreadPoolExecutor(args.at_once) as pool:
        done = list(pool.map(one, range(-(-args.kills // 10))))
    kills, faults = sum((kills for kills, _ in done), Counter()), sum(len(faults) for _, faults in done)
    print(*(f"{phase}, {name}: {count}" for (phase, name), count in sorted(kills.items())), sep="\n")
    print(f"{kills.total()} kills, {faults} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
