"""An ESP proposal in the kernel's words, and the SAs that the kernel lists."""

import re

from pqlab.config import proposals
from pqlab.ipsec.rapid.gateway.kernel import Suite

# By strongSwan's name: the kernel's, and the bytes of salt (RFC 4106, 8.1 and RFC 4309, 7.1).
_CIPHERS = {
    "AES_GCM": ("rfc4106(gcm(aes))", 4),
    "AES_CCM": ("rfc4309(ccm(aes))", 3),
    "AES_CBC": ("cbc(aes)", 0),
    "BLOWFISH_CBC": ("cbc(blowfish)", 0),
}
_ALGORITHM = re.compile(r"^\s+(?:aead|enc|auth-trunc) (\S+) .*\((\d+) bits\) ?(\d*)", re.MULTILINE)


def suite(esp: str) -> Suite:
    proposal = proposals.parse(esp, "esp")
    family, _, bits = proposal.cipher.name.partition("-")
    name, salt = _CIPHERS[family.rstrip("_0123456789")]
    if salt:
        return Suite(name, int(bits) // 8, proposal.icv, salt)
    if proposal.transforms["integrity"].name == "HMAC_SHA1_96":
        return Suite(name, int(bits) // 8, proposal.icv, 20, "hmac(sha1)")
    return Suite(name, int(bits) // 8, proposal.icv, proposal.icv * 2, f"hmac(sha{proposal.icv * 16})")


def algorithm(name: str, key_bytes: int, icv: int = 0) -> str:
    return f"{name} with a key of {key_bytes * 8} bits" + (f" and a tag of {icv * 8}" if icv else "")


def described(asked: Suite) -> str:
    if not asked.integrity:
        return algorithm(asked.cipher, asked.key_bytes + asked.extra_bytes, asked.icv)
    parts = [
        algorithm(asked.cipher, asked.key_bytes),
        algorithm(asked.integrity, asked.extra_bytes, asked.icv),
    ]
    return ", ".join(sorted(parts))


def listed(listing: str, protocol: str) -> list[str]:
    """Each SA of `ip -s xfrm state list` with this protocol, in the words of `described`."""
    states = [
        state for state in re.split(r"^src ", listing, flags=re.MULTILINE) if f"proto {protocol} " in state
    ]
    return [
        ", ".join(sorted(algorithm(name, int(bits) // 8, int(icv or 0) // 8) for name, bits, icv in found))
        for found in map(_ALGORITHM.findall, states)
        if found
    ]
