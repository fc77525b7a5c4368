import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pqlab.hosts.local import LocalHost
from pqlab.hosts.process import CommandError, CommandTimeoutError
from pqlab.model.errors import UnavailableError

HARNESS = Path(__file__).parents[2] / "harness"
WITH_A_GRANDCHILD = ["sh", "-c", "trap '' TERM; sleep 600 & echo $!; wait"]


def ends(pid):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.02)
    return False


def test_more_than_a_pipe_holds_goes_both_ways():
    data = bytes(range(256)) * 20_000
    assert LocalHost().run(["cat"], stdin=data, timeout=60).stdout == data


def test_an_error_carries_the_command_and_its_output_unless_that_is_secret():
    failing = ["sh", "-c", "cat; exit 3"]
    with pytest.raises(CommandError, match=r"(?s)`sh -c .*exited with status 3.*hunter2"):
        LocalHost().run(failing, stdin=b"hunter2", timeout=60)
    with pytest.raises(CommandError) as raised:
        LocalHost().run(failing, stdin=b"hunter2", timeout=60, secret=True)
    assert "hunter2" not in str(raised.value)


def test_a_missing_program_is_named():
    with pytest.raises(UnavailableError, match="cannot run no-such-program"):
        LocalHost().run(["no-such-program"], timeout=60)


def test_a_deadline_stops_the_command_and_its_children():
    with LocalHost().start(WITH_A_GRANDCHILD) as process:
        grandchild = int(process.read_line(60))
        with pytest.raises(CommandTimeoutError, match="no answer"):
            process.finish(0.05)
    assert ends(grandchild)


def test_what_was_started_dies_with_a_killed_controller():
    program = (
        "from pqlab.hosts.local import LocalHost\n"
        f"process = LocalHost().start({WITH_A_GRANDCHILD})\n"
        "print(int(process.read_line(60)), flush=True)\n"
        "process.finish(600)"
    )
    environment = {**os.environ, "PYTHONPATH": str(HARNESS)}
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment
    ) as controller:
        grandchild = int(controller.stdout.readline())
        controller.send_signal(signal.SIGKILL)
    assert ends(grandchild)
