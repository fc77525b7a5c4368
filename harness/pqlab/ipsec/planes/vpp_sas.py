"""VPP's SAs as `show ipsec sa` prints them, and whether they are those that IKE made. Pure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    found = re.findall(r"^\[(\d+)\] sa .*? spi (\d+)", listing, re.MULTILINE)
    return {int(spi): int(at) for at, spi in found}


def read(shown: str) -> VppSa:
    if not (found := _SA.search(shown)):  # The error does not quote it, since it has keys.
        raise PqlabError("this VPP shows its SAs in a way that pqlab cannot read.")
    return VppSa(int(found["spi"]), found["cipher"], found["integrity"], int(found["packets"]))


def faults(spis: Sequence[int], algorithms: Mapping[str, str], found: Sequence[VppSa]) -> list[str]:
    missing = [f"does not hold the SA {spi:08x}" for spi in sorted(set(spis) - {sa.spi for sa in found})]
    name, _, bits = algorithms["cipher"].lower().partition("-")
    cipher = "-".join([*name.split("_")[:2], bits])  # Our AES_GCM_16-256 is VPP's aes-gcm-256.
    wrong = [f"has {sa.cipher} where IKE agreed on {cipher}" for sa in found if sa.cipher != cipher]
    if "integrity" in algorithms and any(sa.integrity == "none" for sa in found):
        wrong.append(f"has no integrity check where IKE agreed on {algorithms['integrity']}")
    return missing + wrong
