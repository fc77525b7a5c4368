"""An ESP proposal in the kernel's words."""

from pqlab.config import proposals
from pqlab.ipsec.rapid.gateway.kernel import Suite
from pqlab.ipsec.xfrm import algorithm

# By strongSwan's name: the kernel's, and the bytes of salt (RFC 4106, 8.1 and RFC 4309, 7.1).
_CIPHERS = {
    "AES_GCM": ("rfc4106(gcm(aes))", 4),
    "AES_CCM": ("rfc4309(ccm(aes))", 3),
    "AES_CBC": ("cbc(aes)", 0),
    "BLOWFISH_CBC": ("cbc(blowfish)", 0),
}


def suite(esp: str) -> Suite:
    proposal = proposals.parse(esp, "esp")
    family, _, bits = proposal.cipher.name.partition("-")
    name, salt = _CIPHERS[family.rstrip("_0123456789")]
    if salt:
        return Suite(name, int(bits) // 8, proposal.icv, salt)
    if proposal.transforms["integrity"].name == "HMAC_SHA1_96":
        return Suite(name, int(bits) // 8, proposal.icv, 20, "hmac(sha1)")
    return Suite(name, int(bits) // 8, proposal.icv, proposal.icv * 2, f"hmac(sha{proposal.icv * 16})")


def described(asked: Suite) -> str:
    """As `xfrm.read` describes an SA."""
    if not asked.integrity:
        return algorithm(asked.cipher, asked.key_bytes + asked.extra_bytes, asked.icv)
    parts = [
        algorithm(asked.cipher, asked.key_bytes),
        algorithm(asked.integrity, asked.extra_bytes, asked.icv),
    ]
    return ", ".join(sorted(parts))
