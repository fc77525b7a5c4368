"""A machine that OpenSSH reaches, with the user's own config, keys, jump hosts and known hosts.

One connection carries every command. The machine needs a POSIX shell and the usual small tools, BusyBox's
will do. sshd does not stop a command when its client goes, so the connection's own command is a watchdog that
does: it holds our folder there, and stops and removes all that is ours when its input ends or falls silent.
"""

import contextlib
import hashlib
import itertools
import shlex
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from pqlab.config.lab import Machine
from pqlab.hosts import scratch
from pqlab.hosts import ssh_scripts as scripts
from pqlab.hosts.base import Host
from pqlab.hosts.local import LocalHost
from pqlab.hosts.process import CommandError, Environment, HostLostError, Process
from pqlab.model.errors import PqlabError

NEEDS = {"ssh": "openssh-client"}
_SSH_FAILED = 255
_SIGNALLED = 128  # A shell adds this to the signal that ended its command.
_WATCHDOG_SECONDS = 30
# None of these bears on host keys. Batch mode refuses an unknown one, where ssh would ask.
_OPTIONS = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "ControlPersist=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "LogLevel=ERROR",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ServerAliveCountMax=3",
)


class SshHost(Host):
    """Made by `open_ssh`. Any call raises HostLostError once the machine is gone."""

    def __init__(self, name: str, machine: Machine, sockets: Path, undo: contextlib.ExitStack) -> None:
        self.name, self._machine, self._sockets, self._undo = name, machine, sockets, undo
        self._sudo = ["sudo", "-n", "--"] if machine.sudo else []
        self._config = ["-F", str(machine.ssh_config)] if machine.ssh_config else []
        self._numbers = itertools.count(1)
        self._copies: dict[tuple[Path, int, int], str] = {}
        self._lost: str | None = None
        self._lock = threading.Lock()
        # Through three beats of silence, the machine gives us up as we do it.
        watchdog = [*self._sudo, "sh", "-c", scripts.WATCHDOG, "sh", str(round(3 * machine.patience) + 1)]
        trying_sudo = shlex.join([*self._sudo, "true"])
        opening = ["sh", "-c", scripts.OPEN, "sh", machine.folder, trying_sudo, *watchdog]
        self._watchdog = undo.enter_context(Process(self._ssh("yes", opening), where=name))
        self.folder = self._greeting()  # ours on the machine, until we leave it
        undo.callback(self._leave)
        ended = threading.Event()
        undo.callback(ended.set)
        threading.Thread(target=self._beat, args=[ended], daemon=True).start()

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        return self._start([*self._sudo, "env", *variables, *argv], secret).shown_as(self.name, argv)

    def copy(self, source: Path, *, timeout: float) -> str:
        """The same bytes are sent once, and have the same SHA-256 there before they are used."""
        status = source.stat()
        identity = (source.absolute(), status.st_size, status.st_mtime_ns)
        if identity not in self._copies:
            self._copies[identity] = self._send(source, timeout)
        return self._copies[identity]

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        number = next(self._numbers)
        if self.run(["test", "-S", path], timeout=timeout, check=False).status:
            raise PqlabError(f"{self.name}: cannot reach {path}: there is no such socket.")
        reached = f"{self.folder}/socket-{number}"
        if self._sudo:
            relay = self._undo.enter_context(self.start(["perl", "-e", scripts.RELAY, path, reached]))
            relay.shown_as(self.name, ["connect", path]).read_line(timeout)
        else:
            self.run(["ln", "-s", path, reached], timeout=timeout)  # ssh cannot name a path with a colon.
        here = str(self._sockets / str(number))
        forward = ["-S", str(self._sockets / "control"), "-O", "forward", "-L", f"{here}:{reached}"]
        LocalHost().run(["ssh", "-F", "/dev/null", *forward, "forward"], timeout=timeout)
        return LocalHost().connect(here, timeout=timeout)

    def check(self) -> None:
        """Raises HostLostError unless the machine answers."""
        self._tell("beat")

    def _send(self, source: Path, timeout: float) -> str:
        content = source.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        directory = "" if self._machine.keep_files else self.folder
        receive = ["sh", "-c", scripts.RECEIVE, "sh", directory, digest, source.name]
        with self._start(receive).shown_as(self.name, ["copy", source.name]) as receiver:
            if receiver.read_line(timeout) == b"send":
                receiver.send(content)
            return receiver.finish(timeout).text.rstrip("\n")

    def _ssh(self, master: str, argv: Sequence[str]) -> list[str]:
        machine = self._machine
        options = [*_OPTIONS, f"ControlMaster={master}", f"ConnectTimeout={round(machine.patience)}"]
        options.append(f"ServerAliveInterval={max(1, round(machine.patience / 4))}")
        words = [*self._config, "-S", str(self._sockets / "control"), *(f"-o{option}" for option in options)]
        return ["ssh", *words, "--", str(machine.ssh), f"exec {shlex.join(argv)}"]

    def _start(self, argv: Sequence[str], secret: bool = False) -> Process:
        if self._lost or not self._watchdog.running:
            self.check()
        number = next(self._numbers)
        wrapped = ["sh", "-c", scripts.COMMAND, "sh", f"{self.folder}/pid-{number}", *argv]
        return _Remote(self._ssh("no", wrapped), self, number, secret)

    def _greeting(self) -> str:
        try:
            line = self._watchdog.read_line(2 * self._machine.patience).decode(errors="replace")
        except CommandError as error:
            raise self._refusal(error.output or f"it {error.what}") from None
        word, _, folder = line.partition(" ")
        if word != "pqlab":
            raise HostLostError(
                f'{self.name}: its login shell prints "{line:.60}" before each command.',
                "Make its start-up file silent when the shell is not interactive.",
            )
        return folder

    def _refusal(self, said: str) -> HostLostError:
        machine = self._machine
        by_hand = shlex.join(["ssh", *self._config, str(machine.ssh)])
        remedies = {
            "Host key verification failed": f"Check its host key, and accept it by running: {by_hand}",
            "Permission denied (": f"pqlab cannot type a password. Run: ssh-copy-id {machine.ssh}",
            "sudo": "Give this user NOPASSWD in sudoers there, or take `sudo` out of the lab file.",
            "mktemp": "Set `folder` in the lab file to one that this user can write.",
        }
        remedy = next((r for sign, r in remedies.items() if sign in said), f"Try: {by_hand}")
        cause = said.splitlines()[-1].rstrip(".")
        return HostLostError(f"{self.name}: cannot log in to {machine.ssh}: {cause}.", remedy)

    def _tell(self, request: str) -> None:
        with self._lock:
            if not self._lost:
                try:
                    self._watchdog.send(f"{request}\n".encode())
                    self._watchdog.read_line(_WATCHDOG_SECONDS + self._machine.patience)
                except CommandError as error:
                    said = error.output.splitlines()[-1].rstrip(".") if error.output else "it does not answer"
                    self._lost = f"{self.name}: the connection to {self._machine.ssh} was lost: {said}."
                    self._watchdog.close()
            if self._lost:
                raise HostLostError(self._lost)

    def _beat(self, ended: threading.Event) -> None:
        with contextlib.suppress(HostLostError):
            while not ended.wait(self._machine.patience):
                self.check()

    def _leave(self) -> None:
        with contextlib.suppress(HostLostError):
            self._tell("leave")
        self._lost = f"{self.name}: the connection is closed."


class _Remote(Process):
    def __init__(self, argv: Sequence[str], host: SshHost, number: int, secret: bool) -> None:
        super().__init__(argv, where=host.name, secret=secret)
        self._host, self._stop = host, f"stop {number}"

    def close(self) -> None:
        stop, self._stop = self._stop, ""
        try:
            self._stdin.close()
            if stop:
                with contextlib.suppress(HostLostError):  # Then the watchdog stops it by itself.
                    self._host._tell(stop)
        finally:
            super().close()

    def _wait(self, deadline: float, timeout: float) -> int:
        status = super()._wait(deadline, timeout)
        if status == _SSH_FAILED:
            self._host.check()
        return _SIGNALLED - status if status - _SIGNALLED in signal.valid_signals() else status

    def _late(self, timeout: float) -> CommandError:
        self._host.check()
        return super()._late(timeout)


@contextlib.contextmanager
def open_ssh(name: str, machine: Machine) -> Iterator[SshHost]:
    """Raises HostLostError, with the remedy, if we cannot log in."""
    with contextlib.ExitStack() as undo:
        yield SshHost(name, machine, undo.enter_context(scratch.folder(for_sockets=True)), undo)


def open_machine(name: str, machine: Machine) -> contextlib.AbstractContextManager[Host]:
    """One of the lab file's machines. With no `ssh`, it is this one."""
    return open_ssh(name, machine) if machine.ssh else contextlib.nullcontext(LocalHost())
