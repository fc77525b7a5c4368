"""Changes to a host that the host itself undoes, however its controller ends."""

import contextlib
import shlex
import threading
from collections.abc import Sequence

from pqlab.hosts.base import Host
from pqlab.hosts.process import CommandError
from pqlab.model.errors import PqlabError

_SECONDS = 30

# It reads a command and its opposite. When its input ends, it runs the opposites, the latest first.
_SHELL = """
newline='
'
undo=:
trap 'trap "" HUP INT PIPE TERM; eval "$undo"' EXIT
trap exit HUP INT PIPE TERM
set -f
while read -r step && read -r back; do
    before=$undo
    undo="$back </dev/null >/dev/null 2>&1; $undo"
    said=$(eval "$step" </dev/null 2>&1)
    status=$?
    [ $status = 0 ] || undo=$before
    printf '%s ' $status $said
    echo
done
"""


class Changes(contextlib.AbstractContextManager["Changes"]):
    """Use it in a `with`, whose end undoes them."""

    def __init__(self, host: Host) -> None:
        self._where = host.name
        self._shell = host.start(["sh", "-c", _SHELL]).shown_as(host.name, ["sh"])
        self._lock = threading.Lock()

    def __exit__(self, *_: object) -> None:
        with self._shell, contextlib.suppress(PqlabError):
            self._shell.finish(_SECONDS)

    def make(self, change: Sequence[str], undo: Sequence[str] = (":",), *, timeout: float = _SECONDS) -> str:
        """Returns its output, on one line. A change that fails is not undone: what is there is not ours."""
        with self._lock:
            self._shell.send(f"{_line(change)}\n{_line(undo)}\n".encode())
            self._shell.shown_as(self._where, change)
            status, _, said = self._shell.read_line(timeout).partition(b" ")
        if status != b"0":
            raise CommandError(self._where, change, f"exited with status {status.decode()}", said)
        return said.decode(errors="replace").strip()


def _line(argv: Sequence[str]) -> str:
    return shlex.join(argv).replace("\n", "'\"$newline\"'")
