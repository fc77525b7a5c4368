"""A testbed of the lab file's machines. Each runs our own strongSwan and tools, and is left as found."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from pqlab.builds import packages
from pqlab.builds.roots import strongswan
from pqlab.config.lab import Lab, Machine
from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.namespace import open_namespace
from pqlab.hosts.process import HostLostError
from pqlab.hosts.ssh import NEEDS, SshHost, open_machine
from pqlab.ipsec.testbeds import cables, wiring
from pqlab.ipsec.testbeds.base import Node, Tap, Testbed, Topology
from pqlab.ipsec.testbeds.survey import MachineSurvey
from pqlab.ipsec.testbeds.wiring import MachinePort
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

Reach = Callable[[str, Machine], contextlib.AbstractContextManager[Host]]

_SEND_SECONDS = 900
_SPEED = 'cd "/sys/class/net/$0" && [ -e device ] && cat speed'  # A virtual interface's is made up.


@dataclass(frozen=True)
class _Seat:
    """A machine in one of the table's places."""

    host: Host
    survey: MachineSurvey
    outward: MachinePort
    inward: MachinePort | None
    to_trex: MachinePort | None  # a gateway's, if it is neither of those


class Machines(Testbed):
    def __init__(self, name: str, lab: Lab, reach: Reach = open_machine) -> None:
        self.name, self._lab, self._table, self._reach = name, lab, lab.testbed[name], reach
        machines = self._table.machines
        self.platform, self.trex = name, self._table.trex
        self.origin = "emulated" if any(lab.machine[m].emulated for m in machines.values()) else "measured"
        self.locks = tuple(sorted({lock for machine in machines.values() for lock in lab.locks(machine)}))

    def diagnose(self) -> list[Diagnosis]:
        findings, seats = [], {}
        with contextlib.ExitStack() as undo:
            for key, place in self._table.places.items():
                try:
                    host = undo.enter_context(self._reach(place.machine, self._lab.machine[place.machine]))
                    seats[key] = self._seat(key, host)
                except HostLostError as error:
                    findings.append(Diagnosis.of_error(self._title(key), error, place.machine))
        for key, seat in seats.items():
            found = [*self._obstacles(key, seat), *filter(None, [_ike_obstacle(key, seats)])]
            findings += [replace(finding, what=f"{self._title(key)}: {finding.what}") for finding in found]
            if not found:
                findings.append(Diagnosis(self._title(key), self._readiness(key, seat)))
        return findings

    @contextlib.contextmanager
    def open(self) -> Iterator[Topology]:
        packages.require(NEEDS)
        with contextlib.ExitStack() as undo:
            names = self._table.machines
            hosts = {
                name: undo.enter_context(self._reach(name, self._lab.machine[name]))
                for name in dict.fromkeys(names.values())
            }
            seats = {key: self._seat(key, hosts[names[key]]) for key in self._table.places}
            for key, seat in seats.items():
                if obstacle := next(self._obstacles(key, seat), None):
                    raise self._explain(key, obstacle)
            tools, changes, roots = {}, {}, {}
            for key, seat in seats.items():
                path = bring_root(seat.host, seat.survey.machine, key)
                namespace = undo.enter_context(open_namespace(names[key], seat.host, path, network=False))
                tools[key] = namespace.rooted
                changes[key] = undo.enter_context(Changes(tools[key]))
                roots[seat.survey.machine] = strongswan.facts(strongswan.root(seat.survey.machine))
                for port in filter(None, [seat.outward, seat.inward, seat.to_trex]):
                    port.raise_up(changes[key])
            nodes = {key: self._node(key, seats, tools[key], changes[key]) for key in seats if key != "tap"}
            gateways = nodes["gateway_a"], nodes["gateway_b"]
            topology = Topology(
                hosts=(nodes.get("host_a", gateways[0]), nodes.get("host_b", gateways[1])),
                gateways=gateways,
                tap=Tap(tools["tap"], seats["tap"].outward.interface) if "tap" in seats else None,
                trex=self.trex,
                trex_host=hosts[names["trex"]] if "trex" in names else None,
                vpp=self._table.vpp,
                facts={"roots": roots, "table": self._table.model_dump(mode="json", exclude_none=True)},
            )
            _join(topology, nodes, changes)
            yield replace(topology, line_rate=self._table.line_rate or link_speed(gateways))

    def _title(self, key: str) -> str:
        return f"{self.name}, {key} ({self._table.machines[key]})"

    def _explain(self, key: str, obstacle: Diagnosis) -> UnavailableError:
        return UnavailableError(f"{self._title(key)}: {obstacle.state}.", obstacle.remedy)

    def _seat(self, key: str, host: Host) -> _Seat:
        place, survey = self._table.places[key], MachineSurvey.of(host)
        outward, inward = MachinePort.outward(place, survey), MachinePort.inward(place, survey)
        facing = self.trex and self.trex.interfaces
        name = dict(zip(("gateway_a", "gateway_b"), facing, strict=True)).get(key) if facing else None
        is_known = name in (outward.interface, inward and inward.interface)
        to_trex = MachinePort(survey, name, {}) if name and not is_known else None
        return _Seat(host, survey, outward, inward, to_trex)

    def _forwards(self, key: str) -> bool:
        return key.startswith("gateway") and key.replace("gateway", "host") in self._table.places

    def _obstacles(self, key: str, seat: _Seat) -> Iterator[Diagnosis]:
        yield from seat.survey.obstacles()
        if key == "tap":
            yield from seat.outward.obstacles(needs_address=False, only_listens=True)
            return
        yield from filter(None, [seat.survey.routing_obstacle()])
        yield from seat.outward.obstacles(needs_address=True)
        if seat.inward:
            yield from seat.inward.obstacles(needs_address=self._forwards(key))
        if seat.to_trex:
            yield from seat.to_trex.obstacles(needs_address=False)

    def _addresses(self, key: str, seat: _Seat) -> dict[str, str]:
        """Turning IPv6's forwarding on would drop the routes that the machine has learned from routers."""
        lacks_forwarding = self._forwards(key) and not seat.survey.forwards_ipv6
        barred = "ipv6" if lacks_forwarding or not seat.survey.has_rules("ipv6") else None
        return {family: address for family, address in seat.outward.addresses.items() if family != barred}

    def _readiness(self, key: str, seat: _Seat) -> str:
        survey, addresses = seat.survey, self._addresses(key, seat)
        state = [f"ready: Linux {survey.told('kernel')[0]} on {survey.machine}"]
        state.append(" ".join([seat.outward.interface, *addresses.values()]))
        if addresses != seat.outward.addresses:
            need = (
                "net.ipv6.conf.all.forwarding=1"
                if survey.has_rules("ipv6")
                else "CONFIG_IPV6_MULTIPLE_TABLES"
            )
            state.append(f"IPv6 scenarios need {need}")
        if not strongswan.is_built(survey.machine):
            state.append("the first run makes its strongSwan, in about a minute")
        return "; ".join(state)

    def _node(self, key: str, seats: Mapping[str, _Seat], tools: Host, changes: Changes) -> Node:
        seat, (role, side) = seats[key], key.split("_")
        far_gateway = seats["gateway_b" if side == "a" else "gateway_a"]
        ahead = seats[f"gateway_{side}"].inward if role == "host" else far_gateway.outward
        assert ahead
        interface = seat.outward.interface
        common = {f: a for f, a in self._addresses(key, seat).items() if f in ahead.addresses}
        wiring.keep_setting(changes, "core/xfrm_acq_expires")  # An IKE daemon sets it, and leaves it so.
        if seat.inward and self._forwards(key):
            ports = filter(None, [seat.outward, seat.inward, seat.to_trex])
            wiring.forward(changes, [port.interface for port in ports])
        obstacle = _ike_obstacle(key, seats)
        return Node(
            host=seat.host,
            tools=tools,
            interface=interface,
            addresses=common,
            next_hops={f: wiring.next_hop(changes, interface, ahead.addresses[f]) for f in common},
            inward=seat.inward.interface if seat.inward else None,
            ike_obstacle=self._explain(key, obstacle) if obstacle else None,
            shared=True,
            lent=frozenset(str(address.ip) for address in seat.outward.lacking.values()),
        )


def _ike_obstacle(key: str, seats: Mapping[str, _Seat]) -> Diagnosis | None:
    ours = {address for seat in seats.values() for address in seat.outward.addresses.values()}
    return None if key == "tap" else seats[key].survey.ike_obstacle(ours)


def bring_root(host: Host, machine: str, key: str) -> str:
    """Its path there. Over SSH it goes into the connection's folder, which ends with the connection."""
    if not isinstance(host, SshHost):
        return str(strongswan.root(machine))
    archive, there = strongswan.archive(machine), f"{host.folder}/root-{key}"
    log.info("Sending strongSwan and the tools to %s", host.name)
    unpack = ["sh", "-c", 'mkdir "$0" && tar -xozf "$1" -C "$0"', there]
    host.run([*unpack, host.copy(archive, timeout=_SEND_SECONDS)], timeout=_SEND_SECONDS)
    return there


def _join(topology: Topology, nodes: Mapping[str, Node], changes: Mapping[str, Changes]) -> None:
    """Claim our routing table, which stays empty between trials, and see that each cable carries a packet."""
    families = [family for family in wiring.FAMILIES if all(family in n.addresses for n in nodes.values())]
    if not families:
        raise UnavailableError("the testbed's machines have neither IPv4 nor IPv6 in common.")
    for key, family in itertools.product(nodes, families):
        wiring.add(changes[key], family, "rule", ["priority", wiring.OURS, "table", wiring.OURS])
    cables.await_answers(topology)


def link_speed(gateways: tuple[Node, Node]) -> float | None:
    asked = (n.host.run(["sh", "-c", _SPEED, n.interface], timeout=30, check=False) for n in gateways)
    megabits = [int(done.text) if not done.status else 0 for done in asked]
    return min(megabits) * 1e6 if min(megabits) > 0 else None
