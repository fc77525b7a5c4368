"""The ESP SAs in the kernel of someone's machine. Their keys are taken out there, and never reach us."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pqlab.config import proposals
from pqlab.hosts.base import Host
from pqlab.ipsec import xfrm
from pqlab.ipsec.wire import Wrap

_LIST = 'sas=$(ip -s xfrm state list) && printf "%s\\n" "$sas" | sed -E "s/0x[0-9a-f]{16,}/(key)/g"'
_HEAD = re.compile(r"src (\S+) dst (\S+)\s+proto esp spi 0x(\w+)\S* reqid (\d+)\S* mode (\w+)")
_ALGORITHM = re.compile(r"^\s+(aead|enc|auth-trunc) (\S+) .*\((\d+) bits\) ?(\d*)", re.MULTILINE)
# The kernel's names, each with strongSwan's word and with the bits of its key that are salt.
_WORDS = {
    "rfc4106(gcm(aes))": ("aes{bits}gcm{tag}", 32),
    "rfc4309(ccm(aes))": ("aes{bits}ccm{tag}", 24),
    "rfc3686(ctr(aes))": ("aes{bits}ctr", 32),
    "rfc7539esp(chacha20,poly1305)": ("chacha20poly1305", 32),
    "cbc(aes)": ("aes{bits}", 0),
    "ecb(cipher_null)": ("null", 0),
    "xcbc(aes)": ("aesxcbc", 0),
    "cmac(aes)": ("aescmac", 0),
    **{f"hmac({name})": (name, 0) for name in ("sha1", "sha256", "sha384", "sha512")},
}


@dataclass(frozen=True)
class KernelSa:
    source: str
    destination: str
    spi: int
    reqid: int
    mode: str
    esp: str  # as a proposal, with the kernel's name for what has no word in one
    icv: int
    in_udp: bool
    is_offloaded: bool
    carried: int  # bytes
    listing: str

    @property
    def line(self) -> tuple[str, str, int]:
        """What the SAs that take its place at a rekey have too."""
        return self.source, self.destination, self.reqid

    @property
    def family(self) -> str:
        return "ipv6" if ":" in self.source else "ipv4"

    @property
    def description(self) -> str:
        return f"ESP {self.esp} in {self.mode} mode" + (", inside UDP" if self.in_udp else "")

    @property
    def wrap(self) -> Wrap | None:
        """None if its overhead is not known."""
        try:
            proposal = proposals.parse(self.esp, "esp")
        except ValueError:
            return None
        is_known = self.mode == "tunnel" and proposal.icv == self.icv
        return Wrap.of(proposal, self.family, udp=self.in_udp) if is_known else None


def read(tools: Host) -> list[KernelSa] | None:
    """None if we may not."""
    done = tools.run(["sh", "-c", _LIST], timeout=120, secret=True, check=False)
    return None if done.status else parse(xfrm.without_keys(done.text))


def parse(listing: str) -> list[KernelSa]:
    found = []
    for text in re.split(r"^(?=src )", listing, flags=re.MULTILINE):
        head, algorithms = _HEAD.match(text), _ALGORITHM.findall(text)
        if head and algorithms:  # One that waits for its keys has none.
            state = xfrm.read(text)[int(head[3], 16)]
            words = _words(sorted(algorithms, key=lambda each: each[0] == "auth-trunc"))
            found.append(
                KernelSa(
                    source=head[1],
                    destination=head[2],
                    spi=int(head[3], 16),
                    reqid=int(head[4]),
                    mode=head[5],
                    esp="-".join([*words, *(["esn"] if re.search(r"flag .*\besn\b", text) else [])]),
                    icv=sum(int(tag or 0) for *_, tag in algorithms) // 8,
                    in_udp="encap type espinudp" in text,
                    is_offloaded=bool(state.offload),
                    carried=state.carried,
                    listing=text,
                )
            )
    return found


def _words(algorithms: Iterable[tuple[str, str, str, str]]) -> Iterable[str]:
    for _, name, bits, tag in algorithms:
        word, salt = _WORDS.get(name, (name, 0))
        yield word.format(bits=int(bits) - salt, tag=int(tag or 0) // 8)
