"""The kernel's SAs, as `ip xfrm state` lists them."""

import re
from dataclasses import dataclass

from pqlab.hosts.base import Host

_KEY = re.compile(r"(0x)?[0-9a-f]{16,}")
_NAME = re.compile(r"proto (\w+) spi 0x([0-9a-f]+)")
_ALGORITHM = re.compile(r"^\s+(?:aead|enc|auth-trunc) (\S+) .*\((\d+) bits\) ?(\d*)", re.MULTILINE)
_WINDOW = re.compile(r"replay[-_]window (\d+)")  # One of over 32, or with ESN, has a second line.
_CARRIED = re.compile(r"lifetime current:\s+(\d+)\(bytes\)")


@dataclass(frozen=True)
class XfrmState:
    protocol: str
    algorithms: str  # in the words of `algorithm`; empty for an SA that waits for its key
    carried: int  # bytes
    offload: str | None
    replay_window: int = 0  # packets


def algorithm(name: str, key_bytes: int, icv: int = 0) -> str:
    return f"{name} with a key of {key_bytes * 8} bits" + (f" and a tag of {icv * 8}" if icv else "")


def without_keys(text: str) -> str:
    return _KEY.sub("(key)", text)


def listing(tools: Host, *selector: str) -> str:
    """Without the keys. With `nokeys`, ip hides their lengths too."""
    query = ["ip", "-s", "xfrm", "state", "list", *selector]
    return without_keys(tools.run(query, timeout=30, secret=True).text)


def read(listing: str) -> dict[int, XfrmState]:
    """By SPI."""
    states = re.split(r"^src ", listing, flags=re.MULTILINE)
    return {int(name[2], 16): _state(name[1], text) for text in states if (name := _NAME.search(text))}


def _state(protocol: str, text: str) -> XfrmState:
    found = _ALGORITHM.findall(text)
    algorithms = sorted(algorithm(name, int(bits) // 8, int(icv or 0) // 8) for name, bits, icv in found)
    offload = None
    if line := re.search(r"crypto offload parameters: .*", text):
        offload = "packet" if "mode packet" in line[0] else "crypto"  # Older kernels name no mode.
    carried = sum(map(int, _CARRIED.findall(text)))
    window = max(map(int, _WINDOW.findall(text.partition("stats:")[0])), default=0)
    return XfrmState(protocol, ", ".join(algorithms), carried, offload, window)
