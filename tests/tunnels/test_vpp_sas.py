"""Against what a real VPP 26.10 printed, with its key and salt zeroed."""

from dataclasses import replace
from pathlib import Path

import pytest

from pqlab.ipsec.planes import vpp_sas
from pqlab.model.errors import PqlabError

SHOWN = (Path(__file__).parent / "recordings/vpp-26.10-sa.txt").read_text()
LISTING = """[0] sa 1 (0x1) spi 3447929403 (0xcd833a3b) protocol:esp flags:[anti-replay tunnel inbound ]\r
[1] sa 2 (0x2) spi 3255714244 (0xc20e41c4) protocol:esp flags:[anti-replay tunnel ]\r
"""
SPIS, AGREED = (0xCD833A3B, 0xC20E41C4), {"cipher": "AES_GCM_16-256"}
INBOUND = vpp_sas.VppSa(0xCD833A3B, "aes-gcm-256", "none", 1260)
BOTH = [INBOUND, replace(INBOUND, spi=0xC20E41C4)]


def test_sas_are_read():
    assert vpp_sas.indices(LISTING) == {0xCD833A3B: 0, 0xC20E41C4: 1}
    assert vpp_sas.read(SHOWN) == INBOUND
    assert vpp_sas.faults(SPIS, AGREED, BOTH) == []


@pytest.mark.parametrize(
    ("agreed", "found", "said"),
    [
        (AGREED, [INBOUND], "does not hold the SA c20e41c4"),
        ({"cipher": "AES_GCM_16-128"}, BOTH, "has aes-gcm-256 where IKE agreed on aes-gcm-128"),
        (
            AGREED | {"integrity": "HMAC_SHA1_96"},
            BOTH,
            "has no integrity check where IKE agreed on HMAC_SHA1_96",
        ),
    ],
)
def test_sas_that_are_not_ikes_are_named(agreed, found, said):
    assert set(vpp_sas.faults(SPIS, agreed, found)) == {said}


def test_an_sa_that_cannot_be_read_is_not_quoted():
    with pytest.raises(PqlabError) as raised:
        vpp_sas.read(SHOWN.replace("crypto alg", "cipher"))
    assert "0000" not in str(raised.value)
