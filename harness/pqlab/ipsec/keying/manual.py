"""One end of a layer whose AES-GCM keys are put into the kernel by hand. Keys go only to standard input."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.config import proposals
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.errors import PqlabError

SALT_BYTES = 4  # RFC 4106, 8.1: it follows the key
_ALGORITHM = "rfc4106(gcm(aes))"
REQIDS = 0x70710000  # clear of the small numbers that IKE daemons choose
_SECONDS = 30
_KEY = re.compile(r"(0x)?[0-9a-f]{16,}")
_LISTED = re.compile(
    r"spi 0x(?P<spi>\w+).*?aead (?P<algorithm>\S+) .*?\((?P<bits>\d+) bits\) (?P<icv>\d+)"
    r".*?lifetime current:\s+(?P<bytes>\d+)\(bytes\)",
    re.DOTALL,
)


@dataclass(frozen=True)
class ManualSa:
    spi: int
    key: bytes = field(repr=False)  # with its salt


@dataclass(frozen=True)
class Listed:
    """An SA as the kernel has it."""

    cipher: str  # as strongSwan would name it
    carried: int  # bytes


def read(listing: str) -> dict[int, Listed]:
    """From `ip -s xfrm state list`, by SPI."""
    found = {}
    for state in filter(None, map(_LISTED.search, re.split(r"^src ", listing, flags=re.MULTILINE))):
        bits, icv = int(state["bits"]) - SALT_BYTES * 8, int(state["icv"]) // 8
        cipher = f"AES_GCM_{icv}-{bits}" if state["algorithm"] == _ALGORITHM else state["algorithm"]
        found[int(state["spi"], 16)] = Listed(cipher, int(state["bytes"]))
    return found


class XfrmEnd:
    def __init__(self, context: TrialContext, span: Span, end: int) -> None:
        assert span.layer.esp
        self.node, self._layer = span.nodes[end], span.layer
        self._icv_bits = proposals.parse(span.layer.esp, "esp").icv * 8
        self._reqid = ["reqid", str(REQIDS + span.number)]
        self._outer, self._inner = (
            {"out": ["src", own, "dst", far], "in": ["src", far, "dst", own]}
            for level in (span.outer, span.inner)
            for own, far in [(level.points[end].address, level.points[1 - end].address)]
        )
        interface = context.entrance(span, end, context.planes[self.node]).child.get("if_id_out")
        self._interface = ["if_id", interface] if interface else []
        changes = context.changes(self.node)
        changes.make([":"], ["ip", "xfrm", "state", "deleteall", *self._reqid])
        for direction in ("out", "in", "fwd"):
            undo = ["ip", "xfrm", "policy", "delete", *self._selector(direction)]
            changes.make(["ip", "xfrm", "policy", "add", *self._policy(direction)], undo)

    def receive_on(self, sa: ManualSa) -> None:
        self._apply(self._state("in", sa))

    def send_on(self, sa: ManualSa) -> None:
        """The policy names the SA, so that no packet is left to the kernel's choice between two."""
        self._apply(self._state("out", sa), ["policy", "update", *self._policy("out", sa.spi)])

    def delete(self, *, inbound: int, outbound: int) -> None:
        spis = {"in": inbound, "out": outbound}
        self._apply(*(["state", "delete", *self._name(way, spi)] for way, spi in spis.items()))

    def listing(self) -> str:
        """Without the keys. With `nokeys`, ip would hide their lengths too."""
        query = ["ip", "-s", "xfrm", "state", "list", *self._reqid]
        return _KEY.sub("(key)", self.node.tools.run(query, timeout=_SECONDS, secret=True).text)

    def _name(self, way: str, spi: int | None) -> list[str]:
        return [*self._outer[way], "proto", "esp", *(["spi", hex(spi)] if spi else [])]

    def _state(self, way: str, sa: ManualSa) -> list[str]:
        words = ["state", "add", *self._name(way, sa.spi), *self._reqid, "mode", "tunnel", *self._interface]
        words += ["replay-window", "32", "aead", _ALGORITHM, f"0x{sa.key.hex()}", str(self._icv_bits)]
        offload = self._layer.offload
        return words + (["offload", offload, "dev", self.node.interface, "dir", way] if offload else [])

    def _selector(self, direction: str) -> list[str]:
        return [*self._inner["out" if direction == "out" else "in"], "dir", direction, *self._interface]

    def _policy(self, direction: str, spi: int | None = None) -> list[str]:
        in_hardware = self._layer.offload == "packet" and direction != "fwd"
        offload = ["offload", "packet", "dev", self.node.interface] if in_hardware else []
        template = [*self._name("out" if direction == "out" else "in", spi), *self._reqid, "mode", "tunnel"]
        return [*self._selector(direction), *offload, "tmpl", *template]

    def _apply(self, *commands: Sequence[str]) -> None:
        batch = "".join(f"xfrm {' '.join(words)}\n" for words in commands).encode()
        done = self.node.tools.run(
            ["ip", "-batch", "-"], stdin=batch, timeout=_SECONDS, secret=True, check=False
        )
        if done.status:
            said = _KEY.sub("(key)", done.stderr.decode(errors="replace").partition("\n")[0])
            raise PqlabError(f"the kernel of {self.node.name} refused an SA: {said}")
