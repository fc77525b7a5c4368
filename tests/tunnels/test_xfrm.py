"""The one reader of `ip xfrm state`."""

import pytest

from pqlab.ipsec import xfrm
from pqlab.ipsec.rapid import ciphers

KEY = "5a" * 36
STATE = """src 198.18.0.1 dst 198.18.0.2
\tproto esp spi 0x00000101(257) reqid 1(0x00000001) mode tunnel
\t{}
\tsel src 0.0.0.0/0 dst 0.0.0.0/0 uid 0
\tlifetime config:
\t  limit: soft (INF)(bytes), hard (INF)(bytes)
\tlifetime current:
\t  8400(bytes), 100(packets)
"""


@pytest.mark.parametrize(
    ("esp", "lines"),
    [
        ("aes256gcm16", f"aead rfc4106(gcm(aes)) 0x{KEY} (288 bits) 128"),
        ("aes128-sha1", f"auth-trunc hmac(sha1) 0x{KEY} (160 bits) 96\n\tenc cbc(aes) 0x{KEY} (128 bits)"),
    ],
)
def test_an_sa_is_described_as_its_proposal_is(esp, lines):
    listing = xfrm.without_keys(STATE.format(lines))
    assert "5a5a" not in listing
    assert xfrm.read(listing) == {
        257: xfrm.XfrmState("esp", ciphers.described(ciphers.suite(esp)), 8400, None)
    }


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("anti-replay context: seq 0x0", None),
        ("crypto offload parameters: dev p0 dir out", "crypto"),
        ("crypto offload parameters: dev p0 dir in mode crypto", "crypto"),
        ("crypto offload parameters: dev p0 dir out mode packet", "packet"),
    ],
)
def test_the_kind_of_offload_is_read_from_the_sa(line, kind):
    assert xfrm.read(STATE.format(line))[257].offload == kind
