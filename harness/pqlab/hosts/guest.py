"""A guest kernel on this machine, in which this machine's programs run as root."""

import contextlib
import os
import shlex
import socket
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pqlab.config.lab import Machine
from pqlab.hosts.base import Host
from pqlab.hosts.process import Environment, HostLostError, Process
from pqlab.hosts.scratch import folder as scratch_folder
from pqlab.hosts.ssh import open_ssh
from pqlab.model.errors import UnavailableError

# ssh starts the guest as its proxy, so the two end together. User-Mode Linux leaves our process group, and
# a SIGTERM during its shutdown can leave it spinning for ever. So a shell outside our group outlives ssh, is
# told of its death, and kills the guest outright. The serial line goes deaf for good once 4 KB wait there, so
# the guest is sent one byte for each that it writes on a second line.
_PROXY = """
cd {scratch} && mkfifo line credit || exit
exec 3>&1 4<&0 >>console 2>&1
perl -e '
    open CREDIT, "<credit";
    while (sysread CREDIT, $credit, 4096) {{
        for ($left = length $credit; $left; $left -= length $bytes) {{
            sysread STDIN, $bytes, $left or exit;
            syswrite STDOUT, $bytes;
        }}
    }}' <&4 >line 3>&- &
exec <line 4>credit
cd {root} && exec setsid setpriv --pdeathsig TERM sh -c '
    trap "kill -KILL -\\$!; kill -KILL 0" EXIT HUP TERM
    exec 5<&0
    "$@" <&5 5<&- &
    wait' sh {command}
"""
# The guest makes a host key as it boots, and prints it on its console as a line of known hosts.
_SSH_CONFIG = """
ProxyCommand sh {proxy}
UserKnownHostsFile {console}
UpdateHostKeys no
PubkeyAuthentication no
KexAlgorithms curve25519-sha256
SendEnv *
"""


class GuestHost(Host):
    """Its commands have our files and our environment."""

    def __init__(self, line: Host) -> None:
        self.name, self._line = line.name, line

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        overridden = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}  # by sshd
        return self._line.start(argv, env={**overridden, **(env or {})}, secret=secret)

    def copy(self, source: Path, *, timeout: float) -> str:
        return str(source.absolute())

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        return self._line.connect(path, timeout=timeout)


@contextlib.contextmanager
def open_guest(name: str, root: Path, command: Callable[[Path], list[str]], seconds: int) -> Iterator[Host]:
    """`command` gets a scratch folder, and runs in `root`. Raises UnavailableError if it does not boot."""
    with contextlib.ExitStack() as undo:
        # Not under TMPDIR, whose name ssh's config might not take.
        scratch = undo.enter_context(scratch_folder(for_sockets=True))
        console, proxy, config = (scratch / file for file in ("console", "proxy", "ssh_config"))
        console.touch()
        words = {"root": shlex.quote(str(root)), "command": shlex.join(command(scratch))}
        proxy.write_text(_PROXY.format(scratch=scratch, **words))
        config.write_text(_SSH_CONFIG.format(proxy=proxy, console=console))
        settings = {"ssh": "root@guest.invalid", "ssh_config": config, "folder": "/dev/shm"}
        machine = Machine.model_validate({**settings, "patience": f"{seconds}s"})
        try:
            line = undo.enter_context(open_ssh(name, machine))
        except HostLostError as error:
            said = console.read_text(errors="replace").strip().splitlines()[-3:]
            raise UnavailableError(f"{name} did not boot: {'; '.join(said) or error}") from None
        yield GuestHost(line)
