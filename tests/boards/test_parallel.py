"""Several platforms in one run, and the locks that keep measurements apart."""

import signal

import pytest

import sshd

LIBRARY = '''
import time
from pathlib import Path
from pqlab.keywords import current
from pqlab.microbench import platforms

def meet(*others):
    """Holds its platform until these are held too. It ends only if they run at once."""
    [name] = current.listed("PLATFORMS")
    with platforms.find(name, current.lab()).open():
        Path(name).touch()
        try:
            for _ in range(1200):
                if all(Path(other).exists() for other in others):
                    return
                time.sleep(0.05)
            raise AssertionError("alone")
        finally:
            Path(f"{name}-undone").touch()
'''
SETTINGS = "*** Settings ***\nLibrary    pqlab.keywords\nLibrary    meeting.py\n*** Test Cases ***\n"
BOTH = ["--platform", "a", "--platform", "b"]


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "meeting.py").write_text(LIBRARY)
    (tmp_path / "lab.toml").write_text('[machine.a]\nlock = "a"\n[machine.b]\nlock = "b"\n')

    def write(name, text):
        (tmp_path / name).write_text(SETTINGS + text)
        return name

    return write


def test_platforms_run_at_once_with_their_suites_in_order_and_some_tests_once(pqlab, suite, tmp_path):
    first = suite(
        "z.robot", "Meet\n  Meet  a  b\nOnce\n  [Tags]  once\n  Length Should Be  ${PQLAB_PLATFORMS}  2"
    )
    second = suite("y.robot", "Then\n  Evaluate  open('${PQLAB_PLATFORMS}[0]-undone').close()")
    done = pqlab("run", first, second, *BOTH, "--out", "out")
    assert done.returncode == 0, done.stderr
    tests = [line for line in done.stderr.splitlines() if line.endswith(("Meet", "Then", "Once"))]
    assert (sorted(tests[:4]), tests[4:]) == (["[a] Meet", "[a] Then", "[b] Meet", "[b] Then"], ["Once"])
    assert (tmp_path / "out/log.html").exists()
    assert not list(tmp_path.glob(".pabot*"))


def test_a_board_that_is_down_fails_alone_in_one_run(pqlab, query, server, suite, tmp_path):
    with sshd.serve() as dead:
        dead.cut()
        (tmp_path / "rack.toml").write_text(server.table("a", sshd.USER) + dead.table("b", patience="2s"))
        test = """Cycles
  Measure Algorithms  ML-KEM-768  builds=pqclean:portable  count=5
  Result Should Be At Most  1s  of=ML-KEM-768  metric=time"""
        done = pqlab("run", suite("s.robot", test), *BOTH, "--lab", "rack.toml")
    assert (done.returncode, "[a]   PASS" in done.stderr) == (1, True), done.stderr
    rows = query("SELECT DISTINCT run_id, platform, status FROM results WHERE status != 'skipped' ORDER BY 2")
    assert [tuple(row.values()) for row in rows] == [(1, "a", "ok"), (1, "b", "failed")]
    assert "b: cannot log in" in query("SELECT * FROM results WHERE platform = 'b'")[0]["reason"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_every_platforms_process_undoes_its_work_when_pqlab_ends(started, suite, tmp_path, eventually, stop):
    run = started("run", suite("s.robot", "Wait\n  Meet  never"), *BOTH)
    eventually(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
    run.send_signal(stop)
    assert run.wait(30) != 0
    eventually(lambda: (tmp_path / "a-undone").exists() and (tmp_path / "b-undone").exists(), 30)


def test_a_second_process_waits_for_a_shared_lock(started, suite, tmp_path, eventually):
    (tmp_path / "lab.toml").write_text('[machine.a]\n[machine.b]\nlock = "a"\n')
    first = started("run", suite("s.robot", "Hold\n  Meet  go"), "--platform", "a")
    eventually((tmp_path / "a").exists)
    second = started("run", "s.robot", "--platform", "b")
    assert any("Waiting for another pqlab" in line for line in second.stderr)
    assert not (tmp_path / "b").exists()
    (tmp_path / "go").touch()
    assert (first.wait(60), second.wait(60)) == (0, 0)
