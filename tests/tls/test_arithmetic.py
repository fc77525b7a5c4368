"""The model of round trips, what limits a capacity, and the primitives of each handshake."""

import pytest

from pqlab.measurements.tls import capacity, chains, primitives, window
from pqlab.measurements.tls.setups import Setup

ETHERNET = window.FirstWindow(10, 1448)


@pytest.mark.parametrize(
    ("flights", "trips"),
    [
        ([1400, 14_480, 80], 3),
        ([1400, 14_481, 80], 4),
        ([1400, 43_440, 80], 4),
        ([1400, 43_441, 80], 5),
        ([1400, 15_600, 14_441], 5),  # mutual: with its request, the client's flight overflows too
        ([1400, 100, 1400, 2400, 80], 4),  # a HelloRetryRequest
    ],
)
def test_round_trips(flights, trips):
    assert window.round_trips(flights, ETHERNET, ETHERNET) == trips


@pytest.mark.parametrize(
    ("server", "client", "link", "shares_cores", "limit"),
    [
        (0.97, 0.99, 0, False, "cpu"),
        (0.4, 0.99, 0, False, "generator"),
        (0.3, 0.65, 0, True, "generator"),
        (0.3, 0.65, 0, False, None),
        (0.1, 0.2, 0.9, False, "link"),
    ],
)
def test_what_was_the_limit(server, client, link, shares_cores, limit):
    offer = capacity.Offer(2000, 1000, 1e-4, server, client, link)
    assert capacity.bound([offer], shares_cores=shares_cores) == limit


VERIFY_CHAIN = ["Ed25519 verify"] * 3


@pytest.mark.parametrize(
    ("handshake", "server", "client"),
    [
        ("full", ["Ed25519 sign"], VERIFY_CHAIN),
        ("resumed", [], []),
        ("mutual", ["Ed25519 sign", *VERIFY_CHAIN], ["Ed25519 sign", *VERIFY_CHAIN]),
        ("retry", ["Ed25519 sign"], ["ML-KEM-768 keygen", *VERIFY_CHAIN]),
    ],
)
def test_the_primitives_of_each_side(handshake, server, client):
    chain = chains.generate("Ed25519")
    setup = Setup("X25519MLKEM768", handshake, chain, chain if handshake == "mutual" else None)
    exchange = {"server": ["encaps"], "client": ["keygen", "decaps"]}
    for side, more in (("server", server), ("client", client)):
        both = [f"{part} {operation}" for part in ("ML-KEM-768", "X25519") for operation in exchange[side]]
        assert sorted(map(str, primitives.of(setup, side))) == sorted([*both, *more])
