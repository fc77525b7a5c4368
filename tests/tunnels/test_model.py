import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.config import proposals
from pqlab.ipsec.wire import WireModel, Wrap

CIPHERS = ["aes256gcm16", "aes256gcm12", "aes128ccm8", "aes128-sha256", "chacha20poly1305"]


def wrap(esp, family="ipv4", udp=False):
    return Wrap.of(proposals.parse(esp, "esp"), family, udp=udp)


@pytest.mark.parametrize(
    ("wraps", "mtus", "megabits"),
    [(0, (1500,), 941), (1, (1500, 1450), 909), (2, (1500, 1450, 1398), 875)],
)
def test_a_gigabit_link_through_nested_tunnels(wraps, mtus, megabits):
    model = WireModel("ipv4", (wrap("aes256gcm12"),) * wraps, mtus)
    assert round(model.tcp_goodput(1e9) / 1e6) == megabits


@given(st.sampled_from(CIPHERS), st.sampled_from(["ipv4", "ipv6"]), st.booleans(), st.integers(576, 9216))
def test_a_fitted_mtu_is_the_largest_that_needs_no_fragment(esp, family, udp, mtu):
    layer = wrap(esp, family, udp)
    assert layer.around(layer.largest_in(mtu)) <= mtu < layer.around(layer.largest_in(mtu) + 1)


def test_fragments_repeat_the_ip_header():
    assert WireModel("ipv4", (), (1500,)).packets(3000) == [1500, 1500, 40]
    assert WireModel("ipv6", (), (1500,)).packets(3000) == [1496, 1496, 112]


def test_a_short_frame_is_padded():
    assert WireModel("ipv4", (), (1500,)).wire_bytes(28) == 84
