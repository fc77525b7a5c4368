"""Runs suites on several platforms at once, through pabot: a Robot process for each."""

import contextlib
import json
import math
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from pqlab.hosts import scratch
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import PqlabError
from pqlab.runner import worker

_TOP = "Platforms"
_SECONDS_TO_UNDO = 60


def run(paths: Sequence[Path], variables: Mapping[str, Path], exclude: Sequence[str], folder: Path) -> Path:
    """`variables` has a variable file for each platform. Returns Robot's output for all of them."""
    output = folder.absolute() / "platforms.xml"
    output.unlink(missing_ok=True)
    # pabot leaves files in its working folder, so it has one of ours, and the workers go back to the user's.
    with scratch.folder(for_sockets=True) as work:
        (work / "order").write_text(f"--suite {_TOP}\n")  # As one piece, so that suites keep their order.
        command = [sys.executable, "-m", "pabot.pabot", "--no-pabotlib", "--ordering", "order"]
        command += ["--processes", str(len(variables))]
        command += ["--command", sys.executable, "-m", worker.__name__, "--end-command"]
        for number, (platform, file) in enumerate(variables.items(), start=1):
            (work / f"{number}.args").write_text(f"--name {platform}\n--variablefile {file}\n")
            command += [f"--argumentfile{number}", str(work / f"{number}.args")]
        command += [word for tag in exclude for word in ("--exclude", tag)]
        command += ["--name", _TOP, "--outputdir", str(work), "--output", str(output), "--log", "NONE"]
        command += ["--report", "NONE", *(str(path.absolute()) for path in paths)]
        env = {
            worker.VARIABLE: json.dumps([str(Path.cwd()), str(work / "progress")]),
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        }
        with _relaying(work / "progress") as stop, LocalHost(work).start(command, env=env) as pabot:
            try:
                done = pabot.finish(math.inf, check=False)  # Each step has a deadline of its own.
            except KeyboardInterrupt:
                stop()
                with contextlib.suppress(PqlabError):
                    pabot.finish(_SECONDS_TO_UNDO)
                raise
    if done.status > 250:  # Up to there, it is the number of failed tests.
        said = "\n".join(done.text.strip().splitlines()[-15:])
        raise PqlabError(
            f"a platform's Robot process ended early. What was measured is stored. pabot said:\n{said}"
        )
    return output


@contextlib.contextmanager
def _relaying(path: Path) -> Iterator[Callable[[], None]]:
    """Shows what the workers send. Each stops when its connection ends: by the function, or our death."""
    connections: list[socket.socket] = []
    threads: list[threading.Thread] = []

    def show(connection: socket.socket) -> None:
        with connection.makefile(errors="replace") as lines:
            platform = lines.readline().strip()
            for line in lines:
                sys.stderr.write(f"[{platform}] {line}")

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                threads.append(threading.Thread(target=show, args=[connections[-1]], daemon=True))
                threads[-1].start()

    def stop() -> None:
        listener.shutdown(socket.SHUT_RDWR)
        for connection in connections:
            connection.shutdown(socket.SHUT_WR)

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield stop
        finally:
            stop()
            accepting.join()
            for thread, connection in zip(threads, connections, strict=True):
                thread.join(1)
                connection.close()
