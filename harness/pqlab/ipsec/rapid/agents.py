"""The controller's side of a gateway's agent. Keys reach it only on standard input."""

import json
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pqlab
from pqlab.hosts.base import Host
from pqlab.hosts.process import CommandError, CommandTimeoutError, Process
from pqlab.ipsec.rapid import gateway
from pqlab.model.errors import PqlabError, UnavailableError

Delivery = tuple[int, int, str]  # a key's stream, its index there, and the key in hex

_SECONDS = 60
_PYTHON = ["python3", "-I", "-S"]
_MOST_SPIS = 500_000  # that are remembered, so that a soak of any length stays small


def pack(folder: Path) -> Path:
    """The agent as one file that Python runs."""
    archive, own = folder / "pqlab-rekeying-agent.pyz", Path(gateway.__file__).parent
    place = own.relative_to(Path(pqlab.__file__).parents[1])
    with zipfile.ZipFile(archive, "w") as packed:
        for package in list(place.parents)[:-1]:
            packed.writestr(f"{package}/__init__.py", "")
        for source in sorted(own.glob("*.py")):
            packed.writestr(f"{place}/{source.name}", source.read_bytes())
        packed.writestr("__main__.py", f"from {gateway.__name__}.agent import main\nmain()\n")
    return archive


def install(host: Host, archive: Path) -> str:
    """Returns its path on the host."""
    probe = [*_PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 10) or sys.maxsize < 2**32)"]
    if host.run(probe, timeout=_SECONDS, check=False).status:
        raise UnavailableError(f"rapid rekeying needs a 64-bit python3, 3.10 or later, on {host.name}.")
    return host.copy(archive, timeout=_SECONDS)


class RemoteAgent:
    """For one thread at a time."""

    def __init__(self, host: Host, program: str, config: Mapping[str, Any]) -> None:
        self._host, self._program, self._config = host, program, config
        self._process: Process | None = None
        self.wanted: Sequence[int] = ()
        self.in_step = False
        self.spis: dict[int, int] = {}  # those that it has sent on, each with its turn
        self._turn = 0

    @property
    def remembers_all(self) -> bool:
        return self._turn <= _MOST_SPIS

    def start(self, firsts: Sequence[int]) -> None:
        self._process = self._host.start([*_PYTHON, self._program], secret=True)
        self._pid = self._ask({**self._config, "firsts": firsts})
        self.call()

    def kill(self) -> None:
        """As a crash would: its SAs stay in the kernel, and all that it knew is lost."""
        self._host.run(["sh", "-c", 'kill -KILL "$1"', "sh", str(self._pid)], timeout=_SECONDS)
        self.close()

    def close(self) -> None:
        if process := self._process:
            self._process, self.in_step = None, False
            with process:
                process.finish(_SECONDS, check=False)

    def call(self, keys: Sequence[Delivery] = (), *, count: bool = False) -> Counter[str]:
        answer = self._ask({"keys": keys, "count": count})
        self.wanted, self.in_step = answer["wanted"], answer["in_step"]
        for spi in answer["used"]:
            self._turn += 1
            if self.remembers_all:
                self.spis[spi] = self._turn
        return Counter(answer.get("counts"))

    def _ask(self, request: object) -> Any:
        assert self._process
        self._process.send(json.dumps(request).encode() + b"\n")
        try:
            return json.loads(self._process.read_line(_SECONDS))
        except CommandError as error:
            last = self._process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            why = f": {last:.200}" if last and not isinstance(error, CommandTimeoutError) else ""
            raise PqlabError(f"the rekeying agent on {self._host.name} {error.what}{why}.") from None
