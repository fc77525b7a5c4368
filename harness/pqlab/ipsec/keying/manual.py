"""One end of a layer whose keys are put into the kernel by hand. Keys go only to standard input."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.ipsec import xfrm
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.rapid.gateway.kernel import Suite
from pqlab.model.errors import PqlabError

REQIDS = 0x70710000  # clear of the small numbers that IKE daemons choose
_WINDOW = "1024"  # packets, since a link with several queues reorders them
_NIC_WINDOW = "32"  # which every NIC that offloads takes


@dataclass(frozen=True)
class ManualSa:
    spi: int
    suite: Suite
    key: bytes = field(repr=False)  # with its salt


class XfrmEnd:
    def __init__(self, network: TrialNetwork, span: Span, end: int, plane: DataPlane) -> None:
        self.node, self._network, self._layer = span.nodes[end], network, span.layer
        self._log = f"layer{span.number}.{self.node.name}.sas.log"
        self._reqid = ["reqid", str(REQIDS + span.number)]
        self._outer, self._inner = _ways(*span.outer.addresses(end)), _ways(*span.inner.addresses(end))
        interface_id = plane.lead_into(network, span, end)
        self._interface = ["if_id", str(interface_id)] if interface_id else []
        network.changes(self.node).make([":"], ["ip", "xfrm", "state", "deleteall", *self._reqid])
        for direction in ("out", "in", "fwd"):
            self._add_policy(self._selector(direction), self._template(direction))

    def require_ah(self, udp_port: int) -> None:
        """Of what the two ends send each other, from this port to this port."""
        for way, between in self._outer.items():
            traffic = f"proto {socket.IPPROTO_UDP} sport {udp_port} dport {udp_port} dir {way}".split()
            template = ["tmpl", *between, "proto", "ah", *self._reqid, "mode", "transport"]
            self._add_policy([*between, *traffic], template)

    def receive_on(self, sa: ManualSa) -> None:
        self._apply(self._state("in", sa))

    def send_on(self, sa: ManualSa) -> None:
        """The policy names the SA, so that no packet is left to the kernel's choice between two."""
        policy = ["policy", "update", *self._selector("out"), *self._template("out", sa.spi)]
        self._apply(self._state("out", sa), policy)

    def delete(self, *, inbound: int, outbound: int) -> None:
        spis = {"in": inbound, "out": outbound}
        self._apply(*(["state", "delete", *self._name(way, spi)] for way, spi in spis.items()))

    def states(self) -> dict[int, xfrm.XfrmState]:
        """The layer's SAs, by SPI. The last listing is kept as raw output."""
        listing = xfrm.listing(self.node.tools, *self._reqid)
        self._network.keep(self._log, listing.encode())
        return xfrm.read(listing)

    def _add_policy(self, selector: list[str], template: list[str]) -> None:
        add, delete = (["ip", "xfrm", "policy", verb, *selector] for verb in ("add", "delete"))
        self._network.changes(self.node).make([*add, *template], delete)

    def _name(self, way: str, spi: int | None) -> list[str]:
        return [*self._outer[way], "proto", "esp", *(["spi", hex(spi)] if spi else [])]

    def _state(self, way: str, sa: ManualSa) -> list[str]:
        words = ["state", "add", *self._name(way, sa.spi), *self._reqid, "mode", "tunnel", *self._interface]
        # From 6.10 on, Linux refuses a window on an SA that it knows to be outbound, as an offloaded one is.
        words += ["replay-window", _NIC_WINDOW if self._layer.offload else _WINDOW] if way == "in" else []
        words += ["aead", sa.suite.cipher, f"0x{sa.key.hex()}", str(sa.suite.icv * 8)]
        offload = self._layer.offload
        return words + (["offload", offload, "dev", self.node.interface, "dir", way] if offload else [])

    def _selector(self, direction: str) -> list[str]:
        return [*self._inner["out" if direction == "out" else "in"], "dir", direction, *self._interface]

    def _template(self, direction: str, spi: int | None = None) -> list[str]:
        in_hardware = self._layer.offload == "packet" and direction != "fwd"
        offload = ["offload", "packet", "dev", self.node.interface] if in_hardware else []
        template = [*self._name("out" if direction == "out" else "in", spi), *self._reqid, "mode", "tunnel"]
        return [*offload, "tmpl", *template]

    def _apply(self, *commands: Sequence[str]) -> None:
        batch = "".join(f"xfrm {' '.join(words)}\n" for words in commands).encode()
        done = self.node.tools.run(["ip", "-batch", "-"], stdin=batch, timeout=30, secret=True, check=False)
        if done.status:
            said = xfrm.without_keys(done.stderr.decode(errors="replace").partition("\n")[0])
            raise PqlabError(f"the kernel of {self.node.name} refused an SA: {said}")


def _ways(own: str, far: str) -> dict[str, list[str]]:
    return {"out": ["src", own, "dst", far], "in": ["src", far, "dst", own]}
