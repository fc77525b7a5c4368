"""A testbed of two machines with a tunnel of the user's already up between them. Nothing on them changes."""

import contextlib
import shlex
import socket
from collections.abc import Iterator, Sequence
from dataclasses import replace
from ipaddress import ip_interface
from pathlib import Path

from pqlab.builds import packages
from pqlab.builds.roots import strongswan
from pqlab.config.lab import Lab
from pqlab.config.testbed import InnerEnd
from pqlab.hosts import scratch
from pqlab.hosts.base import Host
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.namespace import PATH, open_namespace
from pqlab.hosts.process import Environment, HostLostError, Process
from pqlab.hosts.ssh import NEEDS, SshHost, open_machine
from pqlab.ipsec.testbeds import discovery, machines
from pqlab.ipsec.testbeds.base import Node, Tap, Testbed, Topology
from pqlab.ipsec.testbeds.survey import MachineSurvey
from pqlab.model.errors import UnavailableError
from pqlab.traffic.base import Endpoint

_WRITE_PROGRAM = 'cat > "$0" && chmod 700 "$0"'


class Existing(Testbed):
    def __init__(self, name: str, lab: Lab, reach: machines.Reach = open_machine) -> None:
        self.name, self._lab, self._table, self._reach = name, lab, lab.testbed[name], reach
        names = self._table.machines.values()
        self.platform = name
        self.origin = "emulated" if any(lab.machine[machine].emulated for machine in names) else "measured"
        self.locks = tuple(sorted({lock for machine in names for lock in lab.locks(machine)}))

    def diagnose(self) -> list[Diagnosis]:
        findings = []
        for key, name in self._table.machines.items():
            try:
                with self._reach(name, self._lab.machine[name]) as host:
                    survey = MachineSurvey.of(host)
            except HostLostError as error:
                findings.append(Diagnosis.of_error(self._title(key), error, name))
                continue
            found = [replace(each, what=self._title(key)) for each in self._obstacles(key, survey)]
            state = "ready" if _is_root(survey) else "ready, but without root there is no evidence"
            findings += found or [Diagnosis(self._title(key), state)]
        return findings

    @contextlib.contextmanager
    def open(self) -> Iterator[Topology]:
        packages.require(NEEDS)
        with contextlib.ExitStack() as undo:
            hosts, surveys, tools = {}, {}, {}
            for key, name in self._table.machines.items():
                hosts[key] = undo.enter_context(self._reach(name, self._lab.machine[name]))
                surveys[key] = MachineSurvey.of(hosts[key])
                if obstacle := next(self._obstacles(key, surveys[key]), None):
                    raise UnavailableError(f"{self._title(key)}: {obstacle.state}.", obstacle.remedy)
            for key, name in self._table.machines.items():
                root = machines.bring_root(hosts[key], surveys[key].machine, key)
                if _is_root(surveys[key]):
                    namespace = undo.enter_context(open_namespace(name, hosts[key], root, network=False))
                    tools[key] = namespace.rooted
                else:
                    tools[key] = undo.enter_context(_without_root(hosts[key], root))
            ends = self._table.ends
            a, b = (Endpoint(tools[key], str(end.inner)) for key, end in ends.items())
            tunnel = discovery.find(a, b, [_is_root(surveys[key]) for key in ends])
            one, other = (
                Node(
                    host=hosts[key],
                    tools=tools[key],
                    interface=side.carrier.name,
                    addresses={tunnel.family: side.endpoint.address},
                    shared=True,
                )
                for key, side in zip(ends, tunnel.sides, strict=True)
            )
            roots = {
                each.machine: strongswan.facts(strongswan.root(each.machine)) for each in surveys.values()
            }
            yield Topology(
                hosts=(one, other),
                gateways=(one, other),
                tap=Tap(tools["tap"], self._table.tap.interface) if self._table.tap else None,
                line_rate=self._table.line_rate or machines.link_speed((one, other)),
                existing=tunnel,
                facts={"roots": roots, "table": self._table.model_dump(mode="json", exclude_none=True)},
            )

    def _title(self, key: str) -> str:
        return f"{self.name}, {key} ({self._table.machines[key]})"

    def _obstacles(self, key: str, survey: MachineSurvey) -> Iterator[Diagnosis]:
        no_matter = ("Routing",) if key == "tap" else ("Routing", "Root")
        yield from (each for each in survey.obstacles() if each.what not in no_matter)
        if key in self._table.ends:
            yield from _lacks_address(self._table.ends[key], survey)
        elif self._table.tap and self._table.tap.interface not in survey.links:
            yield Diagnosis(
                "Interface", f'it has no interface "{self._table.tap.interface}"', "Name another."
            )


def _is_root(survey: MachineSurvey) -> bool:
    return survey.told("user") == ["0"]


def _lacks_address(end: InnerEnd, survey: MachineSurvey) -> Iterator[Diagnosis]:
    own = [ip_interface(line.split()[3]).ip for line in survey.told("address")]
    if end.inner not in own:
        remedy = f"Give an address that the tunnel protects. It has {', '.join(map(str, own)) or 'none'}."
        yield Diagnosis("Address", f"it does not have the address {end.inner}", remedy)


class _OwnPrograms(Host):
    """Runs the machine's own programs as the login user, and those in one folder in preference."""

    def __init__(self, host: Host, folder: str) -> None:
        self.name, self._host = host.name, host
        self._variables = {"PATH": f"{folder}:{PATH}", "TMPDIR": folder, "LC_ALL": "C"}

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        return self._host.start(argv, env={**self._variables, **(env or {})}, secret=secret)

    def copy(self, source: Path, *, timeout: float) -> str:
        return self._host.copy(source, timeout=timeout)

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        return self._host.connect(path, timeout=timeout)


@contextlib.contextmanager
def _without_root(host: Host, root: str) -> Iterator[Host]:
    """Only root may enter our root file system. But anyone may run its iperf3 through its own loader."""
    with contextlib.ExitStack() as undo:
        folder = host.folder if isinstance(host, SshHost) else str(undo.enter_context(scratch.folder()))
        script = f"""#!/bin/sh
            root={shlex.quote(root)}
            for loader in "$root"/usr/lib/*-linux-gnu/ld-linux*; do
                exec "$loader" --library-path "${{loader%/*}}" "$root/usr/bin/iperf3" "$@"
            done
        """
        host.run(["sh", "-c", _WRITE_PROGRAM, f"{folder}/iperf3"], stdin=script.encode(), timeout=30)
        yield _OwnPrograms(host, folder)
