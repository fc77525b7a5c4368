"""VPP's SAs as `show ipsec sa` prints them, and whether they are those that IKE made. Pure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.model.errors import PqlabError

_SA = re.compile(
    r"spi (?P<spi>\d+).*?crypto alg (?P<cipher>\S+).*?integrity alg (?P<integrity>\S+)"
    r".*?packets:(?P<packets>\d+) bytes:(?P<bytes>\d+)",
    re.DOTALL,
)


@dataclass(frozen=True)
class VppSa:
    spi: int
    cipher: str
    integrity: str
    packets: int

    def __str__(self) -> str:
        return f"{self.spi:08x} has {self.cipher} and counted {self.packets:,} packets"


def indices(listing: str) -> dict[int, int]:
    """Each SA's place in VPP's table, by its SPI."""
    return {
        int(spi): int(at) for at, spi in re.findall(r"^\[(\d+)\] sa .*? spi (\d+)", listing, re.MULTILINE)
    }


def read(shown: str) -> VppSa:
    if not (found := _SA.search(shown)):
        raise PqlabError(
            "this VPP shows its SAs in a way that pqlab cannot read."
        )  # Not quoted: it has keys.
    return VppSa(int(found["spi"]), found["cipher"], found["integrity"], int(found["packets"]))


def faults(child: Mapping[str, Any], found: Sequence[VppSa]) -> list[str]:
    """`child` is a CHILD SA as vici lists it."""
    spis = {int(child[key], 16) for key in ("spi-in", "spi-out")}
    missing = [f"does not hold the SA {spi:08x}" for spi in sorted(spis - {sa.spi for sa in found})]
    # strongSwan's AES_GCM_16 with a key of 256 bits is VPP's aes-gcm-256.
    cipher = "-".join([*child["encr-alg"].lower().split("_")[:2], child.get("encr-keysize", "")])
    wrong = [f"has {sa.cipher} where IKE agreed on {cipher}" for sa in found if sa.cipher != cipher]
    if "integ-alg" in child and any(sa.integrity == "none" for sa in found):
        wrong.append(f"has no integrity check where IKE agreed on {child['integ-alg']}")
    return missing + wrong
