"""The model of round trips, what limits a capacity, and the primitives of each handshake."""

from types import SimpleNamespace

import pytest

from pqlab.builds.spec import Spec
from pqlab.config.scenario import Link
from pqlab.exchange.bundle import recompute
from pqlab.measurements.tls import capacity, chains, latency, primitives, window
from pqlab.measurements.tls.cases import HandshakeCase, Place
from pqlab.measurements.tls.ends import Load
from pqlab.measurements.tls.setups import Setup
from pqlab.model.records import RawOutput
from report import made_up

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


def case():
    build = SimpleNamespace(variant="default", build_id="0" * 16)
    setup, spec = Setup("X25519", "full", chains.generate("Ed25519")), Spec("openssl", None, None, None, None)
    return HandshakeCase(
        setup, spec, Place("local", "measured", "namespaces"), build, flights=[[200, 1200, 80]]
    )


class MadeUpEnds:
    """A round trip takes 100 ms. The server completes 3,000 handshakes a second, and its client more."""

    clients = ("one",)

    def __init__(self, first_byte=0.302):
        self.first_byte = first_byte

    def run(self, pace):
        count = pace.count or round(pace.span * min(1 / pace.interval, 3000))
        both = {"least_work": 1e6, "window_segments": 10, "segment_bytes": 1448}
        client = {
            "cpu_nanoseconds": count * 1e5,
            "connects": [1e8] * count,
            "first_bytes": [self.first_byte * 1e9 + number * 1e5 for number in range(count)],
            "ends": [(pace.span or 1) * 1e9 * number / count for number in range(count)],
        }
        return Load([both | client], [both | {"cpu_nanoseconds": count * 1e9 / 3000}])


def results_of(trials, ends):
    for number in range(5):
        trials.trial(ends, f"round/{number}")
    records = list(trials.records(made_up.run().run.seed))
    outputs = [record for record in records if isinstance(record, RawOutput)]
    run = made_up.run(*(record for record in records if record not in outputs))
    assert list(recompute.faults(run, outputs)) == []
    return {result.metric: result for result in run.results}


def test_percentiles_are_of_all_handshakes_and_a_bundle_can_work_them_out_again():
    found = results_of(latency.LatencyTrials(case(), Link(), 100), MadeUpEnds())
    assert [found[name].number for name in ("time_p50", "time_p99")] == pytest.approx(
        [0.30695, 0.3118], abs=1e-5
    )
    assert (found["round_trips"].number, found["time_p50"].expected) == (3, pytest.approx(0.302))


def test_round_trips_are_not_guessed_where_every_connection_was_held_up():
    assert (
        results_of(latency.LatencyTrials(case(), Link(), 10), MadeUpEnds(0.365))["round_trips"].status
        == "skipped"
    )


def test_the_offered_rate_rises_until_the_server_is_the_limit():
    trials = capacity.CapacityTrials(case(), Link(), 1, shares_cores=False)
    found = results_of(trials, MadeUpEnds())["handshake_capacity"]
    assert (found.number, found.bound, found.is_lower_bound) == (pytest.approx(3000, rel=0.01), "cpu", False)
    assert found.details["offered"] == pytest.approx(6000)
