"""One end's SAs in the kernel, and what they have carried."""

import hashlib
import socket
from collections import Counter, deque
from dataclasses import dataclass

from pqlab.ipsec.rapid.gateway import netlink
from pqlab.ipsec.rapid.gateway.effects import Channel, Sa
from pqlab.ipsec.rapid.gateway.netlink import AH, ESP, Listed, Path

PORT = 15202
CONTROL_INTEGRITY, CONTROL_ICV = "hmac(sha256)", 16
OUTBOUND = 4  # SAs of each channel. Deleting one as soon as the next is in use can drop a packet.
_PROTOCOLS: dict[Channel, int] = {"data": ESP, "control": AH}


@dataclass(frozen=True)
class Suite:
    """ESP's algorithms, by the kernel's names."""

    cipher: str
    key_bytes: int
    icv: int
    extra_bytes: int  # of the salt, or of the integrity key
    integrity: str | None = None

    def keyed(self, key: bytes) -> bytes:
        """The cipher gets the source's key as it is. What else the SA needs is derived from that."""
        extra = hashlib.shake_256(b"pqlab data" + key).digest(self.extra_bytes)
        if self.integrity:
            return netlink.cipher(self.cipher, key) + netlink.integrity(self.integrity, extra, self.icv)
        return netlink.aead(self.cipher, key + extra, self.icv)


class Kernel:
    def __init__(self, suite: Suite, reqid: int, outer: list[str], inner: list[str]) -> None:
        """Each pair of addresses has our own first. The policies are there already."""
        self._suite, self._reqid, self._xfrm = suite, reqid, netlink.Xfrm()
        self.family = socket.AF_INET6 if ":" in outer[0] else socket.AF_INET
        own, far = map(netlink.packed, outer)
        self._out = {name: Path(self.family, own, far, each, reqid) for name, each in _PROTOCOLS.items()}
        self._in = {name: Path(self.family, far, own, each, reqid) for name, each in _PROTOCOLS.items()}
        self._traffic = {
            "data": netlink.selector(self.family, inner[0], inner[1]),
            "control": netlink.selector(self.family, outer[0], outer[1], PORT),
        }
        self._sending: dict[Channel, deque[int]] = {name: deque() for name in _PROTOCOLS}
        self._receiving: set[tuple[Channel, int]] = set()
        self._retired = Counter[str]()

    def install(self, sa: Sa) -> None:
        self._xfrm.add(self._in[sa.channel], sa.spi, self._algorithms(sa))
        self._receiving.add((sa.channel, sa.spi))

    def remove(self, channel: Channel, spi: int) -> None:
        if (channel, spi) in self._receiving:  # It is not, if the kernel refused it.
            self._receiving.remove((channel, spi))
            self._retire(self._in[channel], spi)

    def use(self, sa: Sa) -> None:
        path, spis = self._out[sa.channel], self._sending[sa.channel]
        self._xfrm.add(path, sa.spi, self._algorithms(sa))
        spis.append(sa.spi)
        self._xfrm.steer(self._traffic[sa.channel], path, sa.spi)
        if len(spis) > OUTBOUND:
            self._retire(path, spis.popleft())

    def sent_bytes(self) -> int:
        live = (self._xfrm.get(self._out["data"], spi).size for spi in self._sending["data"])
        return self._retired["sent_bytes"] + sum(live)

    def counts(self) -> Counter[str]:
        """The data of all the SAs that it has had, and how many the kernel holds now."""
        counts = self._retired.copy()
        for listed in self._ours():
            counts.update(self._carried(listed), sas=1)
        return counts

    def flush(self) -> None:
        """Those of an agent that was killed go too."""
        paths = {(p.destination, p.protocol): p for p in (*self._in.values(), *self._out.values())}
        for listed in self._ours():
            self._xfrm.delete(paths[listed.destination, listed.protocol], listed.spi)

    def _ours(self) -> list[Listed]:
        return [listed for listed in self._xfrm.listing() if listed.reqid == self._reqid and listed.spi]

    def _algorithms(self, sa: Sa) -> bytes:
        if sa.channel == "control":
            return netlink.integrity(CONTROL_INTEGRITY, sa.key, CONTROL_ICV)
        return self._suite.keyed(sa.key)

    def _retire(self, path: Path, spi: int) -> None:
        self._retired.update(self._carried(self._xfrm.delete(path, spi)))

    def _carried(self, listed: Listed) -> dict[str, int]:
        if listed.protocol != ESP:
            return {}
        way = "sent" if listed.destination == self._out["data"].destination else "received"
        return {f"{way}_bytes": listed.size, f"{way}_packets": listed.packets}
