"""ESP in FD.io's VPP, keyed by strongSwan through VPP's own plugin for it.

VPP opens the gateway's two interfaces by AF_PACKET, under the same addresses as the kernel. So the kernel
goes on with IKE, and is only told not to forward the hosts' traffic, which VPP does in its place.
"""

import json
import time
from collections.abc import Mapping, Sequence

from pqlab.config import installations, proposals
from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.hosts.service import Service
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.outcome import judged
from pqlab.ipsec.planes import vpp_files, vpp_sas
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.planes.vpp_files import FOLDER, LIBRARIES
from pqlab.ipsec.testbeds import wiring
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Check

_SECONDS = 30
_BLACKHOLE_PRIORITY = "216"  # before every other rule of ours
_NEXT_HOP = "198.19.255.254"
_VPP = ["env", LIBRARIES, f"{FOLDER}/bin/vpp"]
_STARTUP = """
unix { nodaemon nosyslog cli-listen /run/vpp/cli.sock }
memory { main-heap-size 512M main-heap-page-size default }
buffers { page-size default }
statseg { socket-name /run/vpp/stats.sock page-size default }
"""


class Vpp(DataPlane):
    name = "vpp"

    def __init__(self, settings: installations.VppTable, gateway: Node) -> None:
        self._settings, self._gateway = settings, gateway
        self._is_running = False

    def obstacle(self, tools: Host) -> str | None:
        try:
            vpp_files.bring(self._settings, self._gateway.host, tools)
            shown = tools.run([*_VPP, "-v"], timeout=_SECONDS)
            self.version = shown.text.split()[1]
        except UnavailableError as error:
            return str(error).rstrip(".")
        return None

    def start(self, network: TrialNetwork) -> None:
        gateway, end = self._gateway, network.topology.gateways.index(self._gateway)
        _refuse_what_it_cannot_do(network)
        # VPP keeps to one core. Two on one machine would both take whichever they started on.
        core = (-1 - end) % int(gateway.run("nproc"))
        startup = f"{_STARTUP} cpu {{ relative main-core {core} }}".split()
        vpp = network.undo.enter_context(Service(gateway.tools, [*_VPP, *startup]))
        network.undo.callback(lambda: network.keep(f"{gateway.name}.vpp.log", vpp.stderr))
        deadline = time.monotonic() + _SECONDS
        while gateway.tools.run(_control("show version"), timeout=_SECONDS, check=False).status:
            if time.monotonic() > deadline:
                raise PqlabError(f"VPP did not start on {gateway.name}: {vpp.stderr.decode()[-500:]}")
            time.sleep(0.05)
        self._is_running = True
        network.undo.callback(setattr, self, "_is_running", False)
        link, lan = gateway.interface, str(gateway.inward)
        for interface in (link, lan):
            self._attach(interface)
        self._ask(f"set interface reassembly host-{link} ip4")  # or it drops ESP that comes in fragments
        trex = network.topology.trex
        if trex and trex.interfaces and trex.interfaces[end] != lan:
            self._attach(trex.interfaces[end], like=lan)
        near, far = network.layout.levels[-1].addresses(end)
        peer = network.topology.gateways[1 - end].addresses["ipv4"]
        hop = gateway.next_hops.get("ipv4", peer)
        for address in {far, peer} - {hop}:
            self._ask(f"ip route add {address}/32 via {hop} host-{link}")
        host = network.topology.hosts[end].addresses["ipv4"]
        crossing = next(level for level in network.layout.levels if level.points[end].node is not gateway)
        if (own := crossing.points[end].address) != host:
            self._ask(f"ip route add {own}/32 via {host} host-{lan}")
        for source, destination in ((near, far), (far, near)):
            rule = ["priority", _BLACKHOLE_PRIORITY, "from", source, "to", destination, "blackhole"]
            wiring.add(network.changes(gateway), "ipv4", "rule", rule)

    def divert(self, changes: Changes, address: str, interface: str, mac: str) -> None:
        if self._is_running:
            self._ask(f"set ip neighbor host-{interface} {_NEXT_HOP} {mac} static")
            route = f"{address}/32 via {_NEXT_HOP} host-{interface}"
            changes.make(_control(f"ip route add {route}"), _control(f"ip route del {route}"))

    def inspect(self, spis: Sequence[int], algorithms: Mapping[str, str]) -> list[Check]:
        listed = vpp_sas.indices(self._ask("show ipsec sa", answers=True))
        wanted = [listed[spi] for spi in spis if spi in listed]
        found = [vpp_sas.read(self._ask(f"show ipsec sa {index}", answers=True)) for index in wanted]
        said = f"VPP on {self._gateway.name} holds the SAs that IKE made: {', '.join(map(str, found))}"
        faults = [f"VPP on {self._gateway.name} {fault}" for fault in vpp_sas.faults(spis, algorithms, found)]
        return [judged("vpp-sas", faults, said)]

    def _attach(self, interface: str, like: str | None = None) -> None:
        (port,) = json.loads(self._gateway.run("ip", "-json", "address", "show", "dev", interface))
        # By default it would send past the link's shaper, and past the capture.
        options = f"hw-addr {port['address']} qdisc-bypass-disable cksum-gso-disable"
        self._ask(f"create host-interface v2 name {interface} {options}", answers=True)
        self._ask(f"set interface mtu packet {port['mtu']} host-{interface}")
        self._ask(f"set interface state host-{interface} up")
        if like:
            self._ask(f"set interface unnumbered host-{interface} use host-{like}")
        for own in [] if like else [one for one in port["addr_info"] if one["family"] == "inet"]:
            self._ask(f"set interface ip address host-{interface} {own['local']}/{own['prefixlen']}")

    def _ask(self, command: str, *, answers: bool = False) -> str:
        """vppctl exits with 0 whatever happens. Most commands say nothing unless they fail."""
        said = self._gateway.tools.run(_control(command), timeout=_SECONDS, secret=True).text
        if said.strip() and not answers:
            raise PqlabError(f"VPP on {self._gateway.name} refused `{command}`: {said.strip()}")
        return said


def _control(command: str) -> list[str]:
    return ["env", LIBRARIES, f"{FOLDER}/bin/vppctl", "-s", "/run/vpp/cli.sock", *command.split()]


def _refuse_what_it_cannot_do(network: TrialNetwork) -> None:
    layout, gateways = network.layout, network.topology.gateways
    layers = [span.layer for span in layout.spans if span.nodes == gateways]
    esp = [proposals.parse(layer.esp, "esp") for layer in layers if layer.esp]
    for lacking, what in [
        (not all(gateway.inward for gateway in gateways), "hosts that are apart from the gateways"),
        (layout.family != "ipv4", "IPv4"),
        (not layout.levels[-1].is_ours, "a layer of pqlab's own where a router is between the gateways"),
        (len(layers) > 1, "at most one layer between the gateways"),
        (any(layer.keying != "ike" or layer.udp for layer in layers), "IKE, and ESP that is not inside UDP"),
        # The plugin would take any length, and then send 16.
        (any("GCM" in one.names()["cipher"] and one.icv != 16 for one in esp), "GCM's ICV to have 16 bytes"),
    ]:
        if lacking:
            raise UnavailableError(f"VPP needs {what}.")
