"""However a run ends, no process, namespace or mount of it is left."""

import contextlib
import os
import secrets
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import ROOT


def processes():
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            yield folder, (folder / "environ").read_bytes(), str((folder / "ns/net").readlink())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def networks_of():
    """The network namespaces of the processes that have a mark. Held open, their numbers go to no others."""
    with contextlib.ExitStack() as held:

        def find(mark):
            found = set()
            for folder, environ, _ in processes():
                with contextlib.suppress(OSError):
                    if mark.encode() in environ:
                        file = held.enter_context((folder / "ns/net").open("rb"))
                        found.add(f"net:[{os.fstat(file.fileno()).st_ino}]")
            return found

        yield find


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, "failure"])
def test_nothing_is_left(namespaces, networks_of, tmp_path, ending):
    mark, ours = secrets.token_hex(8), str(Path("/proc/self/ns/net").readlink())
    command = ["tunnel", "nested", "--rate", "5Mbit/s", "--seconds", "1", "--trials", "100"]
    env = {**os.environ, "PYTHONPATH": str(ROOT / "harness"), "MARK": mark}
    with subprocess.Popen(
        [sys.executable, "-m", "pqlab", *command],
        cwd=tmp_path,
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            assert any("trial 1 of" in line for line in run.stderr)
            networks = networks_of(mark) - {ours}
            assert len(networks) == 4

            def client():
                for folder, _, net in processes():
                    with contextlib.suppress(OSError):
                        argv = (folder / "cmdline").read_bytes().split(b"\0")
                        if net in networks and argv[0] == b"iperf3" and b"--client" in argv:
                            return int(folder.name)
                return None

            def has_failed():
                """A client may finish just before it is killed. Then the next one is."""
                with contextlib.suppress(ProcessLookupError):
                    if loading := client():
                        os.kill(loading, signal.SIGKILL)
                return run.poll() is not None

            if ending == "failure":
                wait_until(has_failed)
            else:
                wait_until(client)
                run.send_signal(ending)
            assert run.wait(60) == {signal.SIGINT: 130, signal.SIGKILL: -9, "failure": 1}[ending]
        finally:
            run.kill()
    # A namespace with no name lasts only while a process is in it, and takes its mounts with it.
    wait_until(lambda: not any(mark.encode() in env or net in networks for _, env, net in processes()))
    assert "roots/strongswan" not in Path("/proc/self/mounts").read_text()
    with contextlib.closing(sqlite3.connect(tmp_path / "results.db")) as db:
        rows = db.execute("SELECT status, n >= 1 FROM results").fetchall()
    assert rows == [("failed" if ending == "failure" else "ok", 1)]
