"""Joins a testbed's machines into a row: the addresses, links and forwarding that they lack."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pqlab.config.testbed import End, Gateway, Place
from pqlab.hosts.changes import Changes
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.ipsec.testbeds.survey import OUR_TABLES, Address, MachineSurvey
from pqlab.model.errors import suggest

FAMILIES = {"ipv4": "-4", "ipv6": "-6"}
FIRST, OURS, FENCE = OUR_TABLES  # tables, and the priorities of rules: `network.routes` has the plan
PAST_FENCE = str(int(FENCE) + 1)


@dataclass(frozen=True)
class MachinePort:
    """An interface, and what the lab file says of its addresses."""

    survey: MachineSurvey
    interface: str
    given: Mapping[str, Address | None]

    @classmethod
    def outward(cls, place: Place, survey: MachineSurvey) -> "MachinePort":
        given = {"ipv4": place.ipv4, "ipv6": place.ipv6} if isinstance(place, End) else {}
        return cls(survey, place.interface, given)

    @classmethod
    def inward(cls, place: Place, survey: MachineSurvey) -> "MachinePort | None":
        if not (isinstance(place, Gateway) and place.inward):
            return None
        return cls(survey, place.inward, {"ipv4": place.inward_ipv4, "ipv6": place.inward_ipv6})

    @property
    def addresses(self) -> dict[str, str]:
        found = {
            family: address or next(iter(self.survey.addresses(self.interface, family)), None)
            for family, address in self.given.items()
        }
        return {family: str(address.ip) for family, address in found.items() if address}

    @property
    def lacking(self) -> dict[str, Address]:
        """The lab file's addresses that the interface does not have."""
        return {
            family: address
            for family, address in self.given.items()
            if address and address.ip not in [own.ip for own in self.survey.addresses(self.interface, family)]
        }

    def obstacles(self, *, needs_address: bool, only_listens: bool = False) -> Iterator[Diagnosis]:
        if self.interface not in self.survey.links:
            state = f'it has no interface "{self.interface}"'
            yield Diagnosis("Interface", state, suggest(self.interface, self.survey.links))
        elif not only_listens and (master := self.survey.master_of(self.interface)):
            yield _enslaved(self.interface, master)
        elif needs_address and not self.addresses:
            remedy = "Give the interface an address, on the machine or in the lab file."
            yield Diagnosis("Interface", f"{self.interface} has no address", remedy)
        for address in self.lacking.values():
            if route := self.survey.route_displaced_by(address, self.interface):
                state = f"{address} on {self.interface} would take traffic from the route `{route}`"
                yield Diagnosis("Address", state, "Choose another network, or add the address yourself.")

    def raise_up(self, changes: Changes) -> None:
        if not self.survey.links[self.interface]:
            link = ["ip", "link", "set", "dev", self.interface]
            changes.make([*link, "up"], [*link, "down"])
        for family, address in self.lacking.items():
            flags = ["nodad"] if family == "ipv6" else []
            add(changes, family, "address", [str(address), "dev", self.interface, *flags])


def _enslaved(interface: str, master: str) -> Diagnosis:
    """Its master takes what arrives there. A BlueField comes with its ports in Open vSwitch's bridges."""
    if master == "ovs-system":
        owner, command = "an Open vSwitch bridge", f"ovs-vsctl del-port {interface}"
    else:
        owner, command = master, f"ip link set {interface} nomaster"
    remedy = f"Take it out with `sudo {command}`, or name the bridge or bond in the lab file."
    return Diagnosis("Interface", f"{interface} is a port of {owner}, which takes its packets", remedy)


def keep_setting(changes: Changes, name: str, value: str | None = None) -> None:
    """Put a setting under /proc/sys/net back at the end, if the kernel has it. Until then it is `value`."""
    path, write = f"/proc/sys/net/{name}", ["sh", "-c", 'echo "$1" > "$0"']
    if before := changes.make(["sh", "-c", 'cat "$0" 2>/dev/null; :', path]):
        changes.make([*write, path, value] if value else [":"], [*write, path, before])


def next_hop(changes: Changes, interface: str, neighbour: str) -> str:
    """The neighbour itself, unless the machine reaches it through a router."""
    words = changes.make(["ip", "route", "get", neighbour, "oif", interface]).split()
    return words[words.index("via") + 1] if "via" in words else neighbour


def forward(changes: Changes, interfaces: Iterable[str]) -> None:
    """Forward our own IPv4 from these, and from a tunnel's new device. What they dropped, they still drop."""
    for interface in interfaces:
        setting = f"ipv4/conf/{interface}/forwarding"
        if changes.make(["cat", f"/proc/sys/net/{setting}"]) == "0":
            add(changes, "ipv4", "rule", ["priority", FENCE, "iif", interface, "blackhole"])
            keep_setting(changes, setting, "1")
    keep_setting(changes, "ipv4/conf/default/forwarding", "1")


def add(changes: Changes, family: str, what: str, words: Sequence[str]) -> None:
    """An address, a neighbour, a route or a rule."""
    ip = ["ip", FAMILIES[family], what]
    changes.make([*ip, "add", *words], [*ip, "delete", *words])
