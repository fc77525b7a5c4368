"""What a testbed's machine has, and what on it is in the way. Asking changes nothing there."""

import ipaddress
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pqlab.builds.roots import debian
from pqlab.hosts.base import Host
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.model.errors import UnavailableError

Address = ipaddress.IPv4Interface | ipaddress.IPv6Interface

OUR_TABLES = ("217", "218", "219")  # the last is our strongSwan's
_IKE_PORTS = (500, 4500)
_PROGRAMS = {"ip": "iproute2", "unshare": "util-linux", "nsenter": "util-linux", "tar": "tar", "gzip": "gzip"}

# Each line begins with what it tells of. It lists no SA, since that would print keys.
_RULES = """
PATH=$PATH:/usr/sbin:/sbin
tell() { what=$1; shift; "$@" 2>/dev/null | sed "s/^/$what /"; }
for program; do command -v "$program" >/dev/null || echo "lacks $program"; done
for family in 4 6; do tell rule$family ip -$family rule show; done
"""
_REST = """
tell user id -u
tell machine uname -m
tell kernel uname -r
tell link ip -oneline link show
tell address ip -oneline address show scope global
for family in 4 6; do tell route$family ip -$family -oneline route show table all; done
tell policy ip -oneline xfrm policy list
tell socket cat /proc/net/udp /proc/net/udp6
tell owner ss -uanp
tell ipv6-forwarding cat /proc/sys/net/ipv6/conf/all/forwarding
"""


@dataclass(frozen=True)
class MachineSurvey:
    text: str

    @classmethod
    def of(cls, host: Host) -> "MachineSurvey":
        return cls(host.run(["sh", "-c", _RULES + _REST, "sh", *_PROGRAMS], timeout=60, check=False).text)

    @classmethod
    def of_rules(cls, host: Host) -> "MachineSurvey":
        """Just enough for `routing_obstacle`."""
        return cls(host.run(["sh", "-c", _RULES, "sh", "ip"], timeout=60, check=False).text)

    def told(self, what: str) -> list[str]:
        return re.findall(rf"^{what} (.*)", self.text, re.MULTILINE)

    @property
    def machine(self) -> str:
        return self.told("machine")[0]

    @property
    def forwards_ipv6(self) -> bool:
        return self.told("ipv6-forwarding") == ["1"]

    @property
    def links(self) -> dict[str, bool]:
        """Each interface, and whether it is up."""
        found = re.findall(r"^link \d+: ([^:@]+)\S* <(.*?)>", self.text, re.MULTILINE)
        return {name: "UP" in flags.split(",") for name, flags in found}

    def master_of(self, interface: str) -> str | None:
        """The bridge, bond or VRF that it is a port of."""
        line = rf"^link \d+: {re.escape(interface)}[:@].* master (\S+)"
        found = re.search(line, self.text, re.MULTILINE)
        return found[1] if found else None

    def has_rules(self, family: str) -> bool:
        """Whether its kernel has policy routing. If so, there is always a rule for the table `local`."""
        return bool(self.told(f"rule{family[-1]}"))

    def routing_obstacle(self) -> Diagnosis | None:
        """pqlab keeps its routes in tables of its own. Whether `ip` is there, `obstacles` tells."""
        if self.has_rules("ipv4") or "ip" in self.told("lacks"):
            return None
        return Diagnosis(
            "Routing",
            "its kernel has no policy routing (`ip rule`), which JetPack 6 leaves out",
            "Use a kernel with CONFIG_IP_ADVANCED_ROUTER and CONFIG_IP_MULTIPLE_TABLES.",
        )

    def addresses(self, interface: str, family: str) -> list[Address]:
        kind = ["inet" if family == "ipv4" else "inet6"]
        rows = (line.split() for line in self.told("address"))
        return [ipaddress.ip_interface(row[3]) for row in rows if row[1:3] == [interface, *kind]]

    def route_displaced_by(self, address: Address, interface: str) -> str | None:
        """A route elsewhere to a part of the address's network. A default by a router does not count."""
        for route in self.told(f"route{address.version}"):
            words = route.split()
            target = words[1] if words[0] in ("blackhole", "unreachable", "prohibit") else words[0]
            if "table local" in route or f" dev {interface} " in f"{route} ":
                continue
            if target == "default":
                if words[:2] == ["default", "dev"]:
                    return " ".join(words)
            elif re.search("[.:]", target) and ipaddress.ip_network(target).overlaps(address.network):
                return " ".join(words)
        return None

    def obstacles(self) -> Iterator[Diagnosis]:
        """Those that keep pqlab off the machine altogether."""
        if self.told("user") != ["0"]:
            yield Diagnosis("Root", "the login is not root", "Log in as root, or set `sudo = true` for it.")
        if lacking := self.told("lacks"):
            packages = " ".join(sorted({_PROGRAMS[program] for program in lacking}))
            yield Diagnosis("Tools", f"it lacks {', '.join(lacking)}", f"Install {packages} there.")
        try:
            debian.architecture_of(self.machine)
        except UnavailableError as error:
            yield Diagnosis("CPU", str(error).rstrip("."), "Use another machine.")
        for rule in self.told("rule[46]"):
            if re.search(rf"lookup ({'|'.join(OUR_TABLES)})\b", rule):
                state = f"the rule `{' '.join(rule.split())}` uses a routing table that pqlab needs"
                remedy = "Wait for the pqlab that runs there, or else move the rule."
                yield Diagnosis("Routing", state, remedy)
                break

    def ike_obstacle(self, ours: Collection[str]) -> Diagnosis | None:
        """Why our strongSwan must not start. `ours` are the addresses of the testbed's hosts and gateways."""
        bound = {int(port, 16) for port in re.findall(r"^socket +\d+: \w+:(\w+)", self.text, re.MULTILINE)}
        if taken := [str(port) for port in _IKE_PORTS if port in bound]:
            # It would bind beside that daemon without an error, and take its packets.
            owner = re.search(rf'^owner .*:{taken[0]} .*\(\("(.*?)",pid=(\d+)', self.text, re.MULTILINE)
            who = f"{owner[1]} (pid {owner[2]})" if owner else "another daemon"
            remedy = "Stop it for the run, or let a layer's `commands` drive it."
            return Diagnosis("IKE ports", f"{who} is on UDP port {' and '.join(taken)}", remedy)
        for source, destination in re.findall(r"^policy src (\S+) dst (\S+)", self.text, re.MULTILINE):
            ends = [ipaddress.ip_network(end, strict=False) for end in (source, destination)]
            if all(end.num_addresses == 1 and str(end[0]) in ours for end in ends):
                # It would take the policy over, and delete it at the end.
                state = f"an IPsec policy from {ends[0][0]} to {ends[1][0]} exists"
                return Diagnosis("Policies", state, "Take that tunnel down, or use other addresses.")
        return None
