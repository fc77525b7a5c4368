"""A child process that has a deadline on every wait, and that cannot outlive its controller."""

import contextlib
import os
import selectors
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.model.errors import PqlabError, UnavailableError

Environment = Mapping[str, str]  # the variables that a command gets besides its host's

# The watchdog leads the child's process group, and reads a pipe that only the controller holds. However the
# controller ends, SIGKILL included, the pipe closes and the group is killed. TERM comes first, so that a
# program such as ninja can stop the process groups of its own children.
_WATCHDOG = ["sh", "-c", "trap '' TERM; read _; kill -TERM 0; sleep 0.3; kill -KILL 0"]
_GRACE_SECONDS = 1.0
_LONGEST_POLL_SECONDS = 86400  # poll(2) takes its milliseconds in 32 bits.
_QUOTED_LINES = 15


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")


class CommandError(PqlabError):
    """A command failed. It carries the command and, unless that is secret, the end of its output."""

    def __init__(self, where: str, argv: Sequence[str], what: str, output: bytes) -> None:
        self.what = what
        self.output = "\n".join(output.decode(errors="replace").strip().splitlines()[-_QUOTED_LINES:])
        message = f"{where}: `{shlex.join(argv):.300}` {what}"
        super().__init__(f"{message}:\n{self.output}" if self.output else f"{message}.")


class CommandTimeoutError(CommandError):
    """A command passed its deadline."""


class HostLostError(PqlabError):
    """A host cannot be reached, or no longer. It is no `CommandError`, as the command is not to blame."""


class Process:
    """Use it in a `with`, which stops it and all its children."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        where: str,
        shown: Sequence[str] | None = None,
        env: Environment | None = None,
        cwd: str | None = None,
        secret: bool = False,
    ) -> None:
        """`shown` is the command as errors quote it, without the wrappers that take it to its host."""
        self._where, self._shown, self._secret = where, shown or argv, secret
        self._unread, self._unsent = bytearray(), bytearray()
        self._at_end = False
        with contextlib.ExitStack() as undo:
            self._stderr = undo.enter_context(tempfile.TemporaryFile("a+b"))
            self._watchdog = undo.enter_context(
                subprocess.Popen(
                    _WATCHDOG,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **_in_group(0),
                )
            )
            try:
                self._child = subprocess.Popen(
                    argv,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._stderr,
                    bufsize=0,
                    env={**os.environ, **(env or {})},
                    cwd=cwd,
                    **_in_group(self._watchdog.pid),
                )
            except OSError as error:
                self._watchdog.kill()
                raise UnavailableError(f"{where}: cannot run {argv[0]}: {error.strerror}.") from None
            self._resources = undo.pop_all()
        assert self._child.stdin and self._child.stdout
        self._stdin, self._stdout = self._child.stdin, self._child.stdout
        os.set_blocking(self._stdin.fileno(), False)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def shown_as(self, where: str, argv: Sequence[str]) -> "Process":
        """For a host that reaches its commands through another: errors leave out the wrappers."""
        self._where, self._shown = where, argv
        return self

    @property
    def pid(self) -> int:
        """On the controller. For a remote command it is the transport's."""
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def stderr(self) -> bytes:
        """All that it has written there so far."""
        return os.pread(self._stderr.fileno(), os.fstat(self._stderr.fileno()).st_size, 0)

    def send(self, data: bytes) -> None:
        """Write what the pipe takes now. The rest goes while `read_line` or `finish` waits."""
        self._unsent += data
        self._write()

    def read_line(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            if self._at_end:
                raise self.failure(describe_status(self._wait(deadline, timeout)))
            searched = len(self._unread)
            self._exchange(deadline, timeout)
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def finish(self, timeout: float, *, check: bool = True) -> Completed:
        """End its input, and wait for it to exit."""
        deadline = time.monotonic() + timeout
        while not self._at_end:
            if not self._unsent:
                self._stdin.close()
            self._exchange(deadline, timeout)
        self._stdin.close()
        status = self._wait(deadline, timeout)
        if check and status:
            raise self.failure(describe_status(status))
        return Completed(status, bytes(self._unread), self.stderr)

    def failure(self, what: str, kind: type[CommandError] = CommandError) -> CommandError:
        output = b"" if self._secret else bytes(self._unread[-4000:]) + b"\n" + self.stderr
        return kind(self._where, self._shown, what, output)

    def close(self) -> None:
        if self._watchdog.returncode is not None:
            return
        try:
            self._stdin.close()
            if self.running:
                os.killpg(self._watchdog.pid, signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(_GRACE_SECONDS)
        finally:
            os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._child.kill()
            self._child.wait()
            self._stdout.close()
            self._resources.close()

    def _write(self) -> None:
        try:
            del self._unsent[: self._stdin.write(self._unsent[:65536]) or 0]
        except BrokenPipeError:
            self._unsent.clear()  # It has stopped reading; its exit status will say why.

    def _exchange(self, deadline: float, timeout: float) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            if self._unsent:
                selector.register(self._stdin, selectors.EVENT_WRITE)
            remaining = deadline - time.monotonic()
            ready = selector.select(min(remaining, _LONGEST_POLL_SECONDS)) if remaining > 0 else []
        if not ready and remaining <= _LONGEST_POLL_SECONDS:
            raise self._late(timeout)
        for key, _ in ready:
            if key.fileobj is self._stdin:
                self._write()
            elif chunk := self._stdout.read(1 << 20):
                self._unread += chunk
            else:
                self._at_end = True

    def _wait(self, deadline: float, timeout: float) -> int:
        try:
            return self._child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise self._late(timeout) from None

    def _late(self, timeout: float) -> CommandError:
        return self.failure(f"gave no answer in {timeout:.3g} s", CommandTimeoutError)


def describe_status(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _in_group(group: int) -> dict[str, Any]:
    """Popen's argument that puts the child in a process group, or with 0 in a new one."""
    if sys.version_info >= (3, 11):
        return {"process_group": group}
    return {"preexec_fn": lambda: os.setpgid(0, group)}
