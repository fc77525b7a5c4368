"""The four namespaces inside a guest kernel, which has ESP and netem whatever this machine's has."""

import contextlib
import logging
import platform
from collections.abc import Iterator, Sequence

from pqlab.builds import packages
from pqlab.builds.roots import debian, guest, strongswan
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.guest import open_guest
from pqlab.ipsec.testbeds import namespaces
from pqlab.ipsec.testbeds.base import Testbed, Topology
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

_NEEDS = {**namespaces.NEEDS, "setpriv": "util-linux", "ssh": "openssh-client"}


class Guest(Testbed):
    origin = "emulated"

    def __init__(self, name: str, engines: Sequence[guest.Engine]) -> None:
        """It uses the first of the engines that boots."""
        self.name, self._engines = name, engines

    def diagnose(self) -> list[Diagnosis]:
        engine = self._engines[0]
        state = "ready" if engine.is_built else "the first run makes it, in under a minute"
        needs = _NEEDS | engine.needs | ({} if engine.is_built else debian.NEEDS)
        return [_obstacle() or Diagnosis(engine.name, state), *namespaces.set_up_findings(needs)]

    @contextlib.contextmanager
    def open(self) -> Iterator[Topology]:
        if obstacle := _obstacle():
            raise UnavailableError(f"a guest kernel {obstacle.state}.", obstacle.remedy)
        packages.require(_NEEDS)
        root = strongswan.root()
        with contextlib.ExitStack() as undo:
            for engine in self._engines:
                try:
                    booting = open_guest(engine.name, engine.root(), engine.command, engine.boot_seconds)
                    machine = undo.enter_context(booting)
                    break
                except UnavailableError as error:
                    if engine is self._engines[-1]:
                        raise
                    log.info("%s", error)
            facts = {"root": strongswan.facts(root), "guest": engine.facts()}
            yield undo.enter_context(namespaces.open_topology(machine, str(root), facts))


def _obstacle() -> Diagnosis | None:
    if platform.machine() == guest.MACHINE:
        return None
    state = f"needs an {guest.MACHINE} machine, and this is {platform.machine()}"
    return Diagnosis("Guest kernel", state, "Use the testbed namespaces, as root.")
