"""The layer that is keyed over TLS. Its exchange runs anywhere, but its SAs need the guest's kernel."""

import contextlib

import pytest

from pqlab.builds import platform
from pqlab.config import scenario as scenarios
from pqlab.ipsec.keying import tls_exchange
from pqlab.ipsec.keying.manual import XfrmEnd
from pqlab.ipsec.trial.prepared import OpenTestbed
from pqlab.keys.base import KeySourceError
from pqlab.keys.pqc import Pqc


@pytest.fixture
def exchange(topology, built):
    built("liboqs")
    shipped = scenarios.load("tls-pqc")
    (span,) = OpenTestbed.on(topology).lay_out(shipped, shipped.file.link).spans
    with contextlib.ExitStack() as undo:
        pqc = Pqc("liboqs", platform.local(), ["Kyber768", "Dilithium3"], undo)
        yield tls_exchange.TlsExchange(span, span.layer.tls, [pqc, pqc], undo)


def test_each_exchange_gives_both_ends_one_new_key(exchange):
    (a, b, _), (next_a, next_b, _) = exchange.agree(), exchange.agree()
    assert a == b != next_a == next_b
    assert len(a) == 32


def test_a_kem_key_that_was_not_signed_is_refused(exchange, monkeypatch):
    real = tls_exchange._send

    def send(session, verifying_key, public_key, signature):
        real(session, verifying_key, public_key[::-1], signature)

    monkeypatch.setattr(tls_exchange, "_send", send)
    with pytest.raises(KeySourceError, match="Dilithium3 failed to verify"):
        exchange.agree()


def test_a_new_key_that_is_never_used_is_no_rotation(measure, built, scenario, monkeypatch, guest_boots):
    built("liboqs")
    real, calls = XfrmEnd.send_on, []

    def send_on(end, sa):
        calls.append(sa)
        if len(calls) <= 2:  # the first key, at both ends
            real(end, sa)

    monkeypatch.setattr(XfrmEnd, "send_on", send_on)
    layer = 'tls = { kem = "ML-KEM-768", signature = "Falcon-512", volume = "100kB" }'
    measured = measure(scenario(layer, top='family = "ipv6"'), testbeds=["guest"], rate="2Mbit/s")
    assert measured.check("key-rotated").detail == "rotation 1 failed: layer 1's new SAs carry nothing"
    assert measured.check("sa-counters").verdict == "pass"  # The first key carried the whole load.


def test_the_kernel_takes_sas_that_are_to_be_offloaded(measure, built, scenario, guest_boots):
    """Linux 6.12 refuses a replay window on an outbound one. A veth then leaves them to software."""
    built("liboqs")
    layer = 'offload = "crypto"\ntls = { kem = "ML-KEM-768", signature = "Falcon-512" }'
    measured = measure(scenario(layer), testbeds=["guest"], rate="2Mbit/s")
    assert measured.check("algorithms").verdict == "pass"
    assert measured.check("offload").verdict == "fail"
    assert "refused" not in measured.one().reason
