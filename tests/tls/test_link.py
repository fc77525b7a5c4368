"""Handshakes over a testbed's link. Round trips are counts, and depend on no speed."""

import pytest

import pqlab as api
from pqlab.measurements import report
from pqlab.measurements.tls import proofs, registry
from pqlab.measurements.tls.setups import Setup
from pqlab.runner.session import stored
from pqlab.stats.intervals import unseen_margin
from tunnels.conftest import IS_VIRTUAL, namespaces  # noqa: F401


def measure(tmp_path, **options):
    return api.measure("tls", db=tmp_path / "results.db", groups=["X25519MLKEM768"], **options)


def test_a_large_chain_costs_a_round_trip_as_the_model_expects(guest_boots, tmp_path, capsys):
    options = {"testbeds": "guest", "delay": "50ms", "trials": 2, "count": 30}
    done = measure(tmp_path, certificates="ML-DSA-44,ML-DSA-87", **options)
    assert done.problems == []
    trips = [row for row in done.results if row["metric"] == "round_trips"]
    assert [(row["value"], row["expected"], row["origin"]) for row in trips] == [
        (3, 3, "emulated"),
        (4, 4, "emulated"),
    ]
    means = [row["value"] for row in done.results if row["metric"] == "time"]
    assert means[0] > 0.3 and means[1] > 0.4
    report.print_run(stored(tmp_path / "results.db", 1))
    [overflow] = (line for line in capsys.readouterr().out.splitlines() if "overflows" in line)
    assert "ML-DSA-87" in overflow and "14,480 B" in overflow


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("rate", [None, "10Mbit/s"])
def test_a_time_has_the_clocks_margin_unless_the_link_sets_the_pace(tmp_path, rate):
    measure(tmp_path, certificates="Ed25519", measure="latency", rate=rate, trials=2, count=10)
    [time] = (result for result in stored(tmp_path / "results.db", 1).results if result.metric == "time")
    assert unseen_margin(time) == (0.3 if IS_VIRTUAL and not rate else 0)


@pytest.mark.usefixtures("namespaces")
def test_a_capacity_that_the_link_limits_is_only_a_lower_bound(tmp_path):
    options = {"measure": "capacity", "rate": "1Mbit/s", "trials": 1, "seconds": "1s"}
    done = measure(tmp_path, certificates="Ed25519", handshakes="resumed", **options)
    [capacity] = (
        result
        for result in stored(tmp_path / "results.db", 1).results
        if result.metric == "handshake_capacity"
    )
    assert done.problems == []
    assert capacity.is_lower_bound and capacity.bound in ("link", None)  # None on a machine that is too busy
    assert capacity.number < 1e6 / 8 / 1184 * 1.1
    assert capacity.details["offered"] > capacity.number


@pytest.mark.usefixtures("namespaces")
def test_a_fallback_on_the_link_alone_is_caught(monkeypatch, tmp_path):
    proven, settings_of = proofs.proven, Setup.settings_of

    def then_falling_back(*arguments):
        cases = yield from proven(*arguments)
        x25519 = {"group0": str(registry.GROUPS["X25519"])}
        monkeypatch.setattr(Setup, "settings_of", lambda *own: settings_of(*own) | x25519)
        return cases

    monkeypatch.setattr(proofs, "proven", then_falling_back)
    [row] = measure(tmp_path, certificates="Ed25519", measure="latency", trials=1, count=1).results
    assert row["status"] == "invalid" and "0x001d in place of 0x11ec" in row["reason"]
