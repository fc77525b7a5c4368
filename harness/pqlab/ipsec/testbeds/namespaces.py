"""The default testbed: four network namespaces on this machine, joined by veth pairs."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pqlab.builds import packages
from pqlab.builds.roots import strongswan
from pqlab.config.installations import TrexTable, VppTable
from pqlab.hosts.base import Host
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.local import LocalHost
from pqlab.hosts.namespace import PATH, NamespaceHost, open_namespace
from pqlab.ipsec.testbeds.base import Node, Testbed, Topology
from pqlab.ipsec.testbeds.survey import MachineSurvey
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts

NEEDS = {"ip": "iproute2", "unshare": "util-linux", "nsenter": "util-linux", "mount": "mount"}
_PREFIXES = {"ipv4": 24, "ipv6": 64}
_LINK, _LAN_A, _LAN_B = 0, 1, 2


class Namespaces(Testbed):
    def __init__(
        self, name: str = "namespaces", trex: TrexTable | None = None, vpp: VppTable | None = None
    ) -> None:
        self.name, self.trex, self._vpp = name, trex, vpp
        self.has_copies = not vpp  # VPP polls, so one that waits would slow another's start.

    def diagnose(self) -> list[Diagnosis]:
        return [_obstacle() or Diagnosis("Network namespaces", "can be made"), *set_up_findings(NEEDS)]

    @contextlib.contextmanager
    def open(self) -> Iterator[Topology]:
        if obstacle := _obstacle():
            raise UnavailableError(f"tunnels {obstacle.state}.", obstacle.remedy)
        packages.require(NEEDS)
        root = strongswan.root()
        with open_topology(LocalHost(), str(root), {"root": strongswan.facts(root)}) as topology:
            yield replace(topology, trex=self.trex, trex_host=LocalHost(), vpp=self._vpp)


def set_up_findings(needs: Mapping[str, str]) -> list[Diagnosis]:
    """What the first run has to install and make on this machine."""
    built = strongswan.is_built()
    missing = packages.missing({**needs, **({} if built else strongswan.needs())})
    state = f"the first run installs {', '.join(missing)}" if missing else "installed"
    return [
        Diagnosis("Packages for tunnels", state),
        Diagnosis("strongSwan 6", "ready" if built else "the first run makes it, in about a minute"),
    ]


def _obstacle() -> Diagnosis | None:
    if os.geteuid():
        remedy = "Run pqlab as root, with sudo, or use --testbed guest."
        return Diagnosis("Network namespaces", "need root, for network namespaces", remedy)
    probe = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    if shutil.which("unshare") and LocalHost().run(probe, timeout=30, check=False).status:
        remedy = "Give root CAP_SYS_ADMIN and CAP_NET_ADMIN; for a container, start it with --privileged."
        state = "need network namespaces, which root may not make here"
        return Diagnosis("Network namespaces", state, remedy)
    if lack := MachineSurvey.of_rules(LocalHost()).routing_obstacle():
        return Diagnosis("Routing", "need policy routing (`ip rule`), which this kernel lacks", lack.remedy)
    return None


@contextlib.contextmanager
def open_topology(machine: Host, root: str, facts: Facts) -> Iterator[Topology]:
    """Four namespaces on a host that has our files, and gives us root. `root` is strongSwan's.

    host A          gateway A            gateway B          host B
    lan .1.2 ---- .1.1 lan | link .0.1 ==== .0.2 link | lan .2.1 ---- .2.2 lan
    """
    with contextlib.ExitStack() as undo:
        host_a, gateway_a, gateway_b, host_b = (
            undo.enter_context(open_namespace(name, machine, root, folder=str(Path.cwd())))
            for name in ("host A", "gateway A", "gateway B", "host B")
        )
        for name, one, other in [
            ("link0", gateway_a, gateway_b),
            ("lan0", gateway_a, host_a),
            ("lan0", gateway_b, host_b),
        ]:
            peer = ["peer", "name", name, "netns", str(other.pid)]
            pair = ["ip", "link", "add", "name", name, "netns", str(one.pid), "type", "veth", *peer]
            machine.run(pair, env={"PATH": PATH}, timeout=30)
        stacks = machine.run(["ls", "/proc/sys/net"], timeout=30).text.split()
        families = [family for family in _PREFIXES if family in stacks]
        yield Topology(
            hosts=(_node(host_a, families, "lan0", _LAN_A, 2), _node(host_b, families, "lan0", _LAN_B, 2)),
            gateways=(
                _node(gateway_a, families, "link0", _LINK, 1, lan=_LAN_A),
                _node(gateway_b, families, "link0", _LINK, 2, lan=_LAN_B),
            ),
            facts=facts,
        )


def _address(family: str, network: int, number: int) -> str:
    """From the ranges that are set aside for benchmarks (RFC 2544 and RFC 5180)."""
    return f"198.18.{network}.{number}" if family == "ipv4" else f"2001:2:0:{network + 1}::{number}"


def _node(
    host: NamespaceHost,
    families: list[str],
    interface: str,
    network: int,
    number: int,
    lan: int | None = None,
) -> Node:
    """A gateway if it has a `lan`. Nothing here needs undoing: it all ends with the namespace."""
    ports = {interface: (network, number)} | ({} if lan is None else {"lan0": (lan, 1)})
    next_hops = {family: _address(family, network, 3 - number) for family in families}
    steps, batch = [], ["link set lo up"]
    for port in ports:
        if "ipv6" in families:  # Or else the first packets wait a second for the search for duplicates.
            steps.append(f"echo 0 > /proc/sys/net/ipv6/conf/{port}/accept_dad")
        # So that each packet is one frame, as on a wire.
        steps.append(f"ethtool -K {port} tso off gso off gro off tx off")
        batch.append(f"link set {port} up")
    for family in families:
        for port, place in ports.items():
            batch.append(f"address add {_address(family, *place)}/{_PREFIXES[family]} dev {port}")
        batch.append(f"route add default via {next_hops[family]}")
        if lan is not None:
            steps.append(f"echo 1 > /proc/sys/net/{family}/conf/all/forwarding")
    script = "\n".join([*steps, "exec ip -batch -"])
    host.rooted.run(["sh", "-ec", script], stdin="".join(f"{line}\n" for line in batch).encode(), timeout=60)
    return Node(
        host=host,
        tools=host.rooted,
        interface=interface,
        addresses={family: _address(family, network, number) for family in families},
        next_hops=next_hops,
        inward=None if lan is None else "lan0",
    )
