import pytest
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap

from pqlab.builds import platform
from pqlab.keys.base import KeySourceError
from pqlab.keys.broker import Broker, BrokerEndpoint
from pqlab.keys.https import RefusedError, Request
from pqlab.keys.pqc import Pqc

KEMS = ["ML-KEM-768", "HQC-128"]


class Wire:
    """Stands between an endpoint and the broker, in place of TLS."""

    def __init__(self, broker):
        self.broker, self.requests, self.alter = broker, [], lambda reply: reply

    def call(self, path, body):
        self.requests.append(Request(path, body, None))
        return self.alter(self.broker.answer(self.requests[-1]))


@pytest.fixture
def pqc(lasting):
    return Pqc("pqclean:portable", platform.local(), KEMS, lasting)


@pytest.fixture
def wire(pqc):
    return Wire(Broker(pqc))


def test_the_key_needs_both_the_broker_and_the_endpoints_own_secret(pqc, wire):
    a, b, other = (BrokerEndpoint(name, wire, pqc, KEMS) for name in ("a", "b", "other"))
    key = a.agree("b", "1", b"ours")
    assert b.agree("a", "1", b"ours") == key
    assert b.agree("a", "1", b"a guess") != key
    assert other.agree("a", "1", b"ours") != key
    assert b"ours".hex() not in repr(wire.requests)


def test_an_authentication_key_works_once(pqc, wire):
    a = BrokerEndpoint("a", wire, pqc, KEMS)
    key = a.agree("b", "1", b"ours")
    with pytest.raises(RefusedError, match="authentication failed"):
        wire.broker.answer(wire.requests[-1])
    assert a.agree("b", "1", b"ours") == key
    assert wire.requests[-1].body["proof"] != wire.requests[-2].body["proof"]


def test_a_name_registers_once(pqc, wire):
    BrokerEndpoint("a", wire, pqc, KEMS)
    with pytest.raises(RefusedError, match="registered already"):
        BrokerEndpoint("a", wire, pqc, KEMS)


@pytest.mark.parametrize("kem", KEMS)
def test_the_master_key_depends_on_every_kem(pqc, wire, kem):
    another, _ = pqc.encaps(kem, pqc.keygen(kem)[0])
    wire.alter = lambda reply: reply | {"ciphertexts": reply["ciphertexts"] | {kem: another.hex()}}
    with pytest.raises((InvalidUnwrap, KeySourceError)):  # HQC says no itself; ML-KEM gives another secret.
        BrokerEndpoint("a", wire, pqc, KEMS)
