"""The cache and the logs: damage, limits, and what a killed process left."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pqlab.builds import cache
from pqlab.config.lab import Limits
from pqlab.hosts import scratch
from pqlab.runner import tidy
from pqlab.runner.session import open_session
from report import made_up


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Makes an entry of 100 kB in a cache of the test's own, as another process would have."""
    monkeypatch.setenv("PQLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def entry(name, links=(), content=b"a"):
        def fill(folder):
            (folder / "code").write_bytes(content * 100_000)
            blank = dict.fromkeys(["library", "variant", "source", "algorithms", "kat_digests", "facts"])
            link = [f"{each}/code" for each in (folder, *links)]
            (folder / "build.json").write_text(json.dumps({"build_id": name, "link": link, **blank}))

        cache.release(folder := cache.entry(f"builds/{name}", fill))
        return folder

    return entry


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"b" * 100_000), Path.unlink, Path.touch])
def test_a_damaged_entry_is_made_again(make, damage):
    damage(make("x") / "code")
    kept = damage is Path.touch
    assert (make("x", content=b"c") / "code").read_bytes()[:1] == (b"a" if kept else b"c")


def test_the_longest_unused_go_first_and_a_baselines_build_stays(make, tmp_path):
    library = make("library")
    folders = [library, make("baseline", [library]), *map(make, ("older", "in-use", "old", "new"))]
    for age, folder in enumerate(folders):
        os.utime(folder / ".whole", (age, age))
    for build_id in ("baseline", "older", "last"):
        with open_session(tmp_path / "results.db") as session:
            session.record([made_up.micro(build_id=build_id)])
    assert cache.is_whole(folders[3])
    os.utime(folders[3] / ".whole", (3, 3))
    tidy.tidy(tmp_path / "results.db", Limits(cache="450kB"))
    assert [folder.name for folder in folders if folder.exists()] == ["library", "baseline", "in-use", "new"]


def test_old_logs_go_but_not_the_latest_nor_the_users_files(make, tmp_path):
    for name in ("9/log.html", "9/notes.txt", "10/report.html", "11/report.html", "mine/report.html"):
        (path := tmp_path / "reports/out" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(1000))
    tidy.tidy(tmp_path / "results.db", Limits(logs="1B"))
    left = {str(path.relative_to(tmp_path / "reports/out")) for path in tmp_path.glob("reports/out/*/*")}
    assert left == {"9/notes.txt", "11/report.html", "mine/report.html"}


def test_a_killed_processs_scratch_is_swept_and_a_live_ones_is_not():
    script = f"""import os, sys; sys.path[:] = {sys.path!r}
from pqlab.hosts import scratch
with scratch.folder() as path: print(path, flush=True); os.kill(os.getpid(), 9)"""
    dead = Path(
        subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True).stdout.strip()
    )
    with scratch.folder() as live:
        scratch.sweep()
        assert live.exists() and dead.name and not dead.exists()
    assert not live.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
def test_under_sudo_the_users_files_are_theirs(pqlab, tmp_path):
    (tmp_path / "own.robot").write_text("*** Test Cases ***\nT\n    No Operation\n")
    os.chown(tmp_path, 1234, 1234)
    for words in (["run", "own.robot"], ["export", "--out", "new/folder/out.csv"]):
        assert pqlab(*words, env={"SUDO_UID": "1234", "SUDO_GID": "1234"}).returncode == 0
    assert [path.name for path in tmp_path.rglob("*") if path.stat().st_uid != 1234] == ["own.robot"]
    assert (tmp_path / "reports/out/1/report.html").exists()
