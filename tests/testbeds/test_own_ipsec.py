"""Tunnels that are already up, and Libreswan, on the guest's kernel. They share one boot."""

import os
from dataclasses import replace

import pytest

from pqlab import measurements
from pqlab.builds.roots import guest
from pqlab.ipsec.testbeds.guest import Guest
from pqlab.ipsec.trial import alternation
from pqlab.traffic.iperf3 import Iperf3
from testbeds import own_tunnels
from testbeds.observe import STATE
from testbeds.test_guest import AlreadyOpen
from tunnels.conftest import Measured

LEAK = "ip xfrm policy add dir {way} src {0} dst {1} proto 17 priority 1 action allow"


@pytest.fixture(scope="module")
def topology(guest_boots):
    with Guest("guest", [guest.UserModeLinux()]).open() as opened:
        yield opened


@pytest.fixture
def gateways(topology):
    return own_tunnels.Gateways(topology.gateways)


@pytest.fixture
def measure_existing(topology, monkeypatch):
    """`during` is called while the load's trial is under way."""
    load = Iperf3.run

    def run(during=lambda: None, **options):
        monkeypatch.setattr(Iperf3, "run", lambda *given: (during(), load(*given))[1])
        return own_tunnels.measure(topology, **options)

    return run


def measure_unchanged(gateways, measure_existing, **options):
    states = []

    def look():
        states.append([gateways.shell(end, f"set +e; {STATE}") for end in (0, 1)])

    look()
    measured = measure_existing(look, **options)
    look()
    assert len(states) == 3 and states[0] == states[1] == states[2]
    assert "proto esp spi" in states[0][0] and "dir out" in states[0][0]
    result = measured.one()
    assert (result.status, result.evidence, result.data_plane) == ("ok", "full", "kernel"), result.reason
    return measured


def test_a_route_based_tunnel_is_measured_and_left_as_it_is(gateways, measure_existing):
    with gateways.route_based() as key:
        measured = measure_unchanged(gateways, measure_existing, load="")
    result = measured.one()
    assert result.details["algorithms"] == "ESP aes256gcm16 in tunnel mode. The key exchange was not seen"
    # TCP in 1400 B; ESP pads that to 1404 and adds 52, and Ethernet 38.
    assert result.expected == pytest.approx(10e6 * 1348 / 1494)
    assert b"rfc4106(gcm(aes)) (key) (288 bits)" in measured.raw("sas.log")
    assert key[:16] not in repr(measured.records)
    assert not any(bytes.fromhex(key[:16]) in getattr(each, "content", b"") for each in measured.records)


def test_a_policy_based_tunnel_with_a_leak_and_a_rekey(gateways, measure_existing, tmp_path, monkeypatch):
    own_tunnels.install_swanctl(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with gateways.policy_based():
        result = measure_unchanged(gateways, measure_existing).one()
        assert result.details["algorithms"] == (
            "IKE aes256gcm16-prfsha384-x25519-ke1_mlkem768 without a PPK, "
            "and ESP aes128-sha256 in tunnel mode"
        )
        assert result.details["mtus"] == [1500, 1438]

        rekeyed = measure_existing(gateways.rekey)
        assert (rekeyed.one().status, rekeyed.one().evidence) == ("ok", "partial")
        assert "was rekeyed during the load" in rekeyed.check("sa-counters").detail

        # Pings and iperf3's own connection still take the tunnel.
        for end, way in enumerate(["out", "in"]):
            gateways.shell(end, LEAK.format(*own_tunnels.NETWORKS, way=way))
        try:
            leaking = measure_existing().one()
        finally:
            for end in (0, 1):
                gateways.shell(end, "ip xfrm policy flush")
    assert (leaking.status, leaking.value) == ("invalid", None)
    assert "traffic went in the clear" in leaking.reason and "packets to 198.18.2.1" in leaking.reason
    assert {"esp-on-link", "sa-counters"} == {c.name for c in leaking.checks if c.verdict == "fail"}


def test_esp_that_encrypts_nothing_is_clear_text_too(gateways, measure_existing):
    with gateways.route_based("enc cipher_null '' auth-trunc 'hmac(sha256)' 0x{key:.64} 128"):
        result = measure_existing().one()
    assert result.status == "invalid"
    assert "traffic went in the clear: the payload can be read" in result.reason


def measure_daemons(topology, *names, **options):
    job = measurements.plan("tunnel", scenarios=names, seconds=1, trials=1, rate="2Mbit/s", **options)
    return Measured(list(alternation.measure(replace(job, testbeds=[AlreadyOpen(topology)]), 1)))


@pytest.mark.parametrize(("daemon", "peer"), [("libreswan", "strongswan"), ("strongswan", "libreswan")])
def test_libreswan_and_strongswan_carry_a_ppk_tunnel_between_them(topology, daemon, peer):
    measured = measure_daemons(topology, "ppk", "ppk-intermediate", daemons=[daemon], peer=peer)
    result = measured.one(subject="ppk")
    assert (result.status, result.evidence) == ("ok", "full"), result.reason
    assert (result.library, result.params["peer"]) == (daemon, peer)
    assert {result.params[key][:2] for key in ("daemon_version", "peer_version")} == {"5.", "6."}
    assert measured.check("ppk-used", subject="ppk").detail == "both ends report the PPK"
    skipped = measured.one(subject="ppk-intermediate")
    assert skipped.status == "skipped" and "RFC 9867" in skipped.reason


def test_two_libreswans_mix_the_ppk_in_early_and_survive_a_rekey(topology, gateways):
    # Each daemon sets this to its own value. pqlab puts it back on a user's machine, not in its guest.
    gateways.shell(0, "echo 30 > /proc/sys/net/core/xfrm_acq_expires")
    before = gateways.shell(0, f"set +e; {STATE}")
    measured = measure_daemons(topology, "ppk-intermediate", "hybrid", daemons=["libreswan"], measure="rekey")
    result = measured.one("time", subject="ppk-intermediate")
    assert (result.status, result.evidence) == ("ok", "full"), result.reason
    said = measured.check("ppk-used", metric="time", subject="ppk-intermediate").detail
    assert said == "both ends report the PPK in IKE_INTERMEDIATE"
    assert "has no ML_KEM_768" in measured.one("time", subject="hybrid").reason
    assert gateways.shell(0, f"set +e; {STATE}") == before


def test_libreswan_does_not_start_where_it_would_flush_someones_tunnel(topology, gateways):
    with gateways.route_based():
        result = measure_daemons(topology, "classical", daemons=["libreswan"]).one()
        assert gateways.shell(0, "ip xfrm state count").split()[-1] == "2"
    assert result.status == "skipped" and "Libreswan would delete them all" in result.reason
