"""Many tunnels at once, and the proof that each carried its share."""

import random

import pytest

from pqlab import measurements
from pqlab.ipsec.daemons.bulk import Burst
from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.testbeds import wiring
from pqlab.measurements import report
from pqlab.measurements.many_tunnels import shares
from pqlab.measurements.many_tunnels.spread import SpreadLoad
from pqlab.model.errors import InputError
from report.made_up import run
from tunnels.test_faults import assert_not_ok

SMALL = {"tunnels": 12, "load": "2Mbit/s"}


def test_more_tunnels_than_connections_come_up_carry_load_and_rekey(measure, monkeypatch):
    monkeypatch.setattr("pqlab.ipsec.daemons.strongswan_bulk._CONNECTIONS", 7)
    monkeypatch.setattr("pqlab.measurements.many_tunnels.trials._SHAPED_SECONDS", 1)
    measured = measure("hybrid-ppk", tunnels=40, rate="5Mbit/s", family="ipv6")
    assert {(r.status, r.evidence, r.params["tunnels"]) for r in measured.results} == {("ok", "full", 40)}
    assert {(r.operation, r.metric) for r in measured.results} >= {
        *(("bring-up", metric) for metric in ("time", "responder_time", "memory_per_tunnel")),
        *(("spread", "packet_rate"), ("spread", "goodput"), ("rekey-all", "time"), ("rekey-all", "loss")),
    }
    assert 0 < measured.one().value < 1.1 * measured.one().expected
    assert measured.check("every-tunnel").passed == 80  # before the rekey, and after it
    log = measured.raw("gateway-b.log").decode()
    assert len({line.split("===")[1] for line in log.splitlines() if " established with SPIs" in line}) == 41
    tables = report.artifacts([run(*measured.results)]).tables
    assert [table.title for name, table in tables.items() if "tunnels" in name] == [
        *("Bringing them up", "The load over them", "Rekeying them all"),
    ]


def test_a_tunnel_that_carries_nothing_is_caught(measure, monkeypatch):
    real = SpreadLoad.aim_at

    def aim_at(spread, bulk):
        real(spread, bulk)
        changes = spread._context.changes(spread._context.topology.gateways[0])
        wiring.add(changes, "ipv4", "rule", ["priority", "1", "from", bulk.addresses[5], "blackhole"])

    monkeypatch.setattr(SpreadLoad, "aim_at", aim_at)
    measured = measure("classical", **SMALL)
    assert_not_ok(
        measured.one("time"), "invalid", "1 of 12 tunnels did not carry a fair share", "counted 0 of"
    )
    assert measured.check("every-tunnel", metric="time").passed == 11


def test_a_rekey_that_leaves_the_old_sas_is_caught(measure, monkeypatch):
    monkeypatch.setattr(Bulk, "rekey_all", lambda bulk: Burst(12, 12, 0, 1, 0))
    monkeypatch.setattr("pqlab.measurements.many_tunnels.trials.HANDSHAKE_SECONDS", 0)
    assert_not_ok(measure("classical", **SMALL).one("time"), "invalid", "only 0 of 12 tunnels have new SAs")


@pytest.mark.parametrize(("tunnels", "each", "loss"), [(2, 5000, 0.2), (100, 300, 0.5), (10_000, 3, 0.2)])
def test_loss_that_falls_on_all_alike_is_no_fault(tunnels, each, loss):
    chance = random.Random(tunnels)
    after = {spi: 1 + sum(chance.random() > loss for _ in range(each)) for spi in range(tunnels)}
    arrived = sum(after.values()) - tunnels
    assert shares.check(dict.fromkeys(after, 1), after, tunnels * each, arrived).verdict == "pass"


@pytest.mark.parametrize(
    ("after", "arrived", "fault"),
    [
        ({0: 10_000}, 10_000, "99 of 100 tunnels"),
        (dict.fromkeys(range(100), 100) | {7: 90}, 9990, "SPI 0x00000007 counted 90 of its 100"),
        (dict.fromkeys(range(100), 60), 10_000, "went around the tunnels"),
    ],
    ids=["one takes all", "one loses a tenth", "some go in the clear"],
)
def test_an_unfair_share(after, arrived, fault):
    check = shares.check(dict.fromkeys(range(100), 0), after, 10_000, arrived)
    assert check.verdict == "fail" and fault in check.detail


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tunnels": 10_001}, "10000"),
        ({"tunnels": 0}, "greater than or equal to 1"),
        ({"tunnels": 2, "measure": "tcp"}, "takes no measure"),
        ({"tunnels": 2, "direction": "both"}, "only in the direction forward"),
        ({"tunnels": 2, "frames": "imix"}, "no imix"),
        ({"tunnels": 2, "cores": 2}, "--cores needs --measure capacity"),
    ],
)
def test_bad_options(given, message):
    with pytest.raises(InputError, match=message):
        measurements.plan("tunnel", scenarios=["ppk"], **given)


def test_nested_layers_are_skipped_with_the_reason(measure):
    assert_not_ok(measure("nested", **SMALL).one("time"), "skipped", "needs one layer, between the gateways")
