"""Frames through real tunnels. Nothing here asks that a busy machine reach the link's rate."""

import contextlib
import csv
import io
import json
from dataclasses import replace

import pytest

from pqlab import measurements
from pqlab.ipsec import testbeds
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.measurements.frames import search, session
from pqlab.model.errors import InputError
from pqlab.model.records import RawOutput

OFFER = {"generator": "tcpreplay", "load": "200kbit/s", "frames": "128", "seconds": 2}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine stretches short trials."""
    monkeypatch.setattr(search, "_STRETCH", 0.3)


def assert_no_lower_than_its_trials_allow(pdr, table):
    """The PDR is the link's rate, unless the machine is seen to have spoilt a trial at a lower load."""
    trials = [row for row in csv.DictReader(io.StringIO(table)) if row["phase"] == "load"]
    trials = [row for row in trials if row["frame"] == "512"]  # The warm-up has another size.
    spoilt = [row for row in trials if row["fault"] or int(row["received"]) < 0.995 * int(row["sent"])]
    limit = min(pdr["expected"], pdr["details"]["highest"])  # Calibration finds what the generator can send.
    # The search is 0.5% wide, and the drain adds up to 3% to a trial's time.
    assert pdr["value"] >= 0.95 * min([limit, *(float(row["packet/s"]) for row in spoilt)])
    # A stall loses a burst of frames, but a tunnel or a shaper that is too slow holds every trial down.
    assert max(int(row["received"]) / float(row["seconds"]) for row in trials) >= 0.8 * limit


def test_a_sweep_finds_the_links_rate_after_encapsulation(pqlab, namespaces):
    done = pqlab(
        "tunnel", "classical", "--rate=2Mbit/s", "--frames=512", "--trials=1", "--seconds=1", "--json"
    )
    assert done.returncode == 0, done.stderr
    results = {(r["operation"], r["metric"]): r for r in json.loads(done.stdout)["results"]}
    pdr = results["pdr", "packet_rate"]
    # 494 B of IP and 2 of trailer, in GCM's 32 and an IP header, perhaps in UDP, in Ethernet's 38.
    wire = 496 + 32 + 20 + 8 * (pdr["data_plane"] == "kernel-libipsec") + 38
    assert pdr["expected"] == pytest.approx(2e6 / 8 / wire)
    assert results["ndr", "packet_rate"]["value"] <= pdr["value"] <= 1.03 * pdr["expected"]
    assert_no_lower_than_its_trials_allow(pdr, pqlab("show", "--raw", "*trials.csv").stdout)
    assert (pdr["bound"] == "link") == (pdr["value"] >= 0.97 * pdr["expected"])
    assert (pdr["generator"], pdr["evidence"], pdr["params"]["frame"]) == ("tcpreplay", "full", 512)
    assert pdr["details"]["seconds"] == 5, "a shaper's queue would hide the loss of a shorter trial"
    assert results["pdr", "l1_rate"]["value"] == pytest.approx(pdr["value"] * 532 * 8)
    assert results["pdr", "l2_rate"]["value"] == pytest.approx(pdr["value"] * 512 * 8)
    assert results["mrr", "packet_rate"]["value"] <= 1.03 * pdr["expected"]
    assert "classical  PDR " in pqlab("show").stdout


def test_imix_in_several_flows_crosses_both_ways_in_fragments(measure):
    measured = measure("ppk", **OFFER | {"frames": "imix", "streams": 5, "direction": "both"})
    rate = measured.one("packet_rate")
    assert rate.details["sent"] == rate.details["received"] == 2 * 163  # 2 s of 200 kbit/s, at 307.8 B each
    assert measured.check("fragmentation", metric="packet_rate").detail.endswith("as the MTUs imply")


def test_an_overload_is_lost_and_not_hidden_in_a_queue(measure):
    measured = measure("classical", **OFFER | {"rate": "1Mbit/s", "load": "1Mbit/s"})
    rate = measured.one("packet_rate")
    assert rate.details["seconds"] == 5, (
        "in a shorter trial, the shaper's queue would be over 3% of what arrives"
    )
    assert rate.value <= 1.03 * rate.expected
    assert measured.one("loss").value > 0.5


def test_frames_that_go_around_the_tunnel_are_invalid(measure, monkeypatch):
    run = session.GeneratorSession.run

    def around(self, trial):
        gateway = self._context.topology.gateways[0]
        changes = self._context.changes(gateway)
        changes.make(["ip", "rule", "add", "priority", "10", "ipproto", "17", "table", "main"])
        bypass = "ip xfrm policy add dst 198.18.2.2 proto udp dir out priority 1 || true"
        changes.make(["sh", "-c", bypass])
        return run(self, trial)

    monkeypatch.setattr(session.GeneratorSession, "run", around)
    result = measure("classical", **OFFER).one("packet_rate")
    assert result.status == "invalid" and "went around the tunnel" in result.reason


def test_a_load_beyond_the_generator_is_not_blamed_on_the_device(measure):
    result = measure("plain", **OFFER | {"load": "100Gbit/s", "seconds": 1}).one("packet_rate")
    assert result.status == "failed" and "tcpreplay could not make this trial: it sent" in result.reason


def test_gateways_that_are_their_own_hosts_are_given_others(measure, monkeypatch):
    class TwoMachines(Namespaces):
        @contextlib.contextmanager
        def open(self):
            with super().open() as topology:
                a, b = (replace(gateway, inward=None) for gateway in topology.gateways)
                for gateway in (a, b):
                    gateway.tools.run(["sh", "-c", "echo 0 > /proc/sys/net/ipv4/ip_forward"], timeout=30)
                yield replace(topology, hosts=(a, b), gateways=(a, b))
                left = a.tools.run(
                    ["sh", "-c", "ip route; cat /proc/sys/net/ipv4/conf/*/forwarding"], timeout=30
                )
                assert "198.19" not in left.text and "1" not in left.text.split()

    monkeypatch.setattr(testbeds, "find", lambda name, lab: TwoMachines())
    measured = measure("plain", "classical", **OFFER | {"seconds": 1})
    assert [result.reason for result in measured.results if result.reason] == []
    assert [measured.one("loss", subject=name).value for name in ("plain", "classical")] == [0, 0]


def test_jumbo_frames_in_ipv6_arrive_whole(measure):
    measured = measure(
        "plain", **OFFER | {"frames": "9018", "mtu": 9000, "family": "ipv6", "load": "4Mbit/s"}
    )
    if measured.one("packet_rate").status == "skipped":
        pytest.skip(measured.one("packet_rate").reason)
    assert measured.one("loss").value == 0
    assert any(isinstance(r, RawOutput) and r.name.endswith("trials.csv") for r in measured.records)


@pytest.mark.parametrize(
    ("name", "more", "said"),
    [
        ("nested", {}, "cannot load a layer between the hosts"),
        ("plain", {"frames": "9000"}, "need --mtu 8982 or more"),
        ("plain", {"generator": "trex"}, "this testbed has no TRex"),
    ],
)
def test_what_cannot_be_sent_is_skipped_with_the_remedy(measure, name, more, said):
    result = measure(name, **OFFER | more).one("packet_rate")
    assert result.status == "skipped" and said in result.reason


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"frames": "63"}, '"63" is not a frame size'),
        ({"frames": "64,big"}, '"big" is not a frame size'),
        ({"frames": "64", "generator": "iperf3"}, "iperf3 needs a UDP load"),
        ({"frames": "imix", "load": "1Mbit/s"}, "cannot send imix"),
        ({"frames": "64", "mss": "500"}, "takes no mss"),
        ({"frames": "64", "search": "fast"}, "'quick' or 'csit'"),
        ({"generator": "trex", "search": "csit", "load": "1Mbit/s"}, "finds its own load"),
        ({"generator": "t-rex"}, 'Did you mean "trex"'),
    ],
)
def test_bad_options_are_refused(given, said):
    with pytest.raises(InputError, match=said):
        measurements.plan("tunnel", scenarios=["plain"], **given)


def test_frames_are_read_as_people_write_them():
    job = measurements.plan("tunnel", scenarios=["plain"], frames="64B, IMIX ,64,1518")
    assert [(each.operation, each.frame) for each in job.measures] == [("pdr", n) for n in (64, "imix", 1518)]
    assert job.options.trials == 2
