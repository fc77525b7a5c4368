"""A program that runs on a host until it is told to stop. It needs nothing there but a POSIX shell."""

import contextlib
import time
from collections.abc import Sequence

from typing_extensions import Self

from pqlab.hosts.base import Host
from pqlab.hosts.process import Completed, Environment
from pqlab.model.errors import PqlabError

_SECONDS = 30

# The end of its input stops it, since that reaches through any transport, and a signal does not. Its output
# waits in a file that has no name, so that it never blocks on a pipe that nobody is reading.
_WRAPPER = """
signal=$1; shift
out=$(mktemp) && exec 3>"$out" 4<"$out" && rm "$out" || exit
"$@" >&3 </dev/null &
pid=$!
trap : HUP TERM
echo $pid
read _
kill -$signal $pid 2>/dev/null
waited=0
while kill -0 $pid 2>/dev/null; do
    [ $((waited += 1)) = 300 ] && echo "pqlab: killed, as it did not stop" >&2 && kill -KILL $pid
    sleep 0.005
done
cat <&4
"""


class Service:
    """Use it in a `with`, which stops it."""

    def __init__(
        self, host: Host, argv: Sequence[str], *, env: Environment | None = None, signal: str = "TERM"
    ) -> None:
        self._process = host.start(["sh", "-c", _WRAPPER, "sh", signal, *argv], env=env)
        self._process.shown_as(host.name, argv)
        self._stopped: Completed | None = None
        try:
            self.pid = int(self._process.read_line(_SECONDS))  # on the host
        except BaseException:
            self._process.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, contextlib.suppress(PqlabError):
            self.stop()

    @property
    def stderr(self) -> bytes:
        return self._stopped.stderr if self._stopped else self._process.stderr

    def wait_for(self, text: str, timeout: float = _SECONDS) -> None:
        """Until it has written this on standard error."""
        deadline = time.monotonic() + timeout
        while text.encode() not in self.stderr:
            if time.monotonic() > deadline or not self._process.running:
                raise self._process.failure("did not start")
            time.sleep(0.003)

    def stop(self) -> Completed:
        """Stop it, and return all that it wrote."""
        self._stopped = self._stopped or self._process.finish(_SECONDS, check=False)
        return self._stopped
