"""Kills, a full disk, daemons that die or hang, and two processes at once."""

import contextlib
import json
import os
import runpy
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import ROOT
from pqlab.runner.session import open_session
from report import made_up

kills = runpy.run_path(str(ROOT / "benchmarks/kills.py"))
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "harness"))


def test_seeded_kills_lose_nothing_and_leave_nothing(tmp_path):
    made, faults = kills["campaign"](tmp_path, 1, ["set-up", "building", "writing", "tunnels"])
    assert faults == [] and made.total() >= 3


def test_the_kills_checks_notice_planted_faults(tmp_path):
    lab = kills["Lab"](tmp_path)
    with open_session(lab.db) as session:
        session.record([made_up.micro()])
    assert lab.faults([]) == []
    with contextlib.closing(sqlite3.connect(lab.db)) as db, db:
        db.execute("DELETE FROM sample WHERE seq = 1")
    with subprocess.Popen([*lab.marked, "env", "-i", "cat"], stdin=subprocess.PIPE):
        while not lab.processes():
            time.sleep(0.01)
        found = lab.faults([(1, "gone", "encaps", "cycles", 3, 1.0)], patience=0.2)
    assert [fault.partition(":")[0] for fault in found] == ["still running", "a result lacks samples", "lost"]


@as_root
def test_a_full_disk_interrupts_the_run_and_it_resumes(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", disk], check=True)
    try:
        lab = kills["Lab"](tmp_path)
        lab.db = disk / "results.db"
        (disk / "ballast").write_bytes(bytes(220_000))
        with lab.start("--db", str(lab.db)) as night:
            assert night.wait(600) == 1
        assert "results.db: the disk is full" in lab.progress and "Traceback" not in lab.progress
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        assert lab.faults([]) == [] and lab.rows("SELECT state FROM run") == [("interrupted",)]
        with lab.start("--db", str(lab.db), "--resume") as night:
            assert night.wait(600) == 0, lab.progress
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@as_root
@pytest.mark.parametrize(
    ("victim", "fate"), [("charon", signal.SIGKILL), ("charon", signal.SIGSTOP), ("iperf3", signal.SIGSTOP)]
)
def test_a_daemon_that_dies_or_hangs_fails_its_own_result_alone(tmp_path, victim, fate):
    lab = kills["Lab"](tmp_path)

    with lab.start() as night:
        try:
            while night.poll() is None and "trial 1 of" not in lab.progress:
                time.sleep(0.05)
            while night.poll() is None and [*lab.processes().values()].count("iperf3") < 2:
                time.sleep(0.02)
            os.kill(max(pid for pid, name in lab.processes().items() if name == victim), fate)
            assert night.wait(300) == 1, lab.progress
        finally:
            night.kill()
    assert [fault.partition(":")[0] for fault in lab.faults([])] == ["a measurement failed"]
    assert lab.rows("SELECT DISTINCT kind FROM results WHERE status = 'ok'") == [("micro",)]


def test_two_processes_share_a_database_and_build_once(pqlab, query, tmp_path):
    def bench(number):
        env = {
            "CFLAGS": f"-DTWICE_{time.time_ns() // 10**12}_{os.getpid()}",
            "PQLAB_LOCKS": f"locks-{number}",
        }
        return pqlab("bench", "ML-KEM-512", "--build", "pqclean:portable", "--count", 5, "--json", env=env)

    with ThreadPoolExecutor() as pool:
        both = list(pool.map(bench, range(2)))
    assert [done.returncode for done in both] == [0, 0], both
    assert sum(done.stderr.count("Building pqclean") for done in both) == 1
    assert {json.loads(done.stdout)["run"]["state"] for done in both} == {"complete"}
    assert len({row["count"] for row in query("SELECT count(*) AS count FROM results GROUP BY run_id")}) == 1
