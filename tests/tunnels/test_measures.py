"""Real tunnels, with no fault planted."""

import json
import logging
import os
import re
from dataclasses import replace

import pytest

from pqlab import measurements
from pqlab.config import scenario as scenarios
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.ipsec.trial import alternation, capture
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.errors import PqlabError
from pqlab.model.records import Result
from pqlab.stats import ratios

IKE = [
    name for name in scenarios.shipped() if {x.keying for x in scenarios.load(name).file.layers} == {"ike"}
]
IKE.remove("ppk-intermediate")  # Only Libreswan has it.
HOSTS = 'between = "hosts"'


@pytest.mark.parametrize("name", IKE)
def test_a_shipped_scenario_carries_its_load_and_survives_a_rekey(measure, name):
    measured = measure(name, measure="tcp,rekey")
    assert {(result.status, result.evidence) for result in measured.results} == {("ok", "full")}
    assert 0 < measured.one().value < 1.02 * measured.one().expected
    assert measured.check("rekey", metric="time", operation="rekey").verdict == "pass"


@pytest.mark.parametrize(
    ("layers", "options"),
    [
        ([], {}),
        (["", "", HOSTS], {"esp": "aes128-sha256"}),
        (['auth = "certificate"\nudp = true', HOSTS], {"top": 'family = "ipv6"'}),
        (["", HOSTS], {"top": 'inner_mtu = "default"'}),
    ],
    ids=["plain", "three layers of CBC", "IPv6", "default MTUs"],
)
def test_the_model_has_the_frames_that_are_on_the_link(measure, scenario, monkeypatch, layers, options):
    layouts, real = [], TunnelStack.prepare
    monkeypatch.setattr(
        TunnelStack, "prepare", lambda s, seconds: layouts.append(s.context.layout) or real(s, seconds)
    )
    measured = measure(scenario(*layers, **options), load="1Mbit/s")
    assert measured.one().status == "ok", measured.one().reason
    model = layouts[0].model
    expected = model.packets(model.udp_packet(model.largest_datagram))
    seen = {packet.length - 14 for packet in capture.read(measured.raw("link.pcap"))}
    assert max(seen) == max(expected)
    if "default" in options.get("top", ""):
        assert (measured.one("fragment_rate").value > 0) == (len(expected) > 1)


def test_iperf3s_options_reach_it_and_tell_results_apart(measure):
    options = {"mss": 1000, "tos": 8, "streams": 2, "omit": 1, "direction": "reverse"}
    measured = measure("classical", **options | {"tos": "0x08"}, seconds=2)
    start = json.loads(measured.raw("iperf3.json"))["start"]
    asked = start["test_start"]
    assert (start["tcp_mss"], asked["tos"], asked["num_streams"], asked["omit"], asked["reverse"]) == (
        1000,
        8,
        2,
        1,
        1,
    )
    assert measured.one().params == {"rate": 10e6, **options}
    assert [point.x for point in measured.one().series] == [1, 2]


def test_a_capture_that_filled_up_says_so(measure, monkeypatch):
    monkeypatch.setattr(capture, "LIMIT", 10)
    check = measure("classical").check("capture-whole")
    assert check.verdict == "skip" and "full at 5 packets" in check.detail


def test_latency_and_resources_under_more_than_the_link_can_carry(measure):
    measured = measure("classical", load="20Mbit/s", measure="udp,latency,resources")
    assert measured.one("loss").value > 0.4
    assert measured.one("latency_p99").value > 0.01  # The link's queue holds 20 ms.
    daemons = [r for r in measured.results if r.metric == "memory" and r.params.get("process") == "charon"]
    assert {r.params["host"]: r.value > 1e6 for r in daemons} == {"gateway A": True, "gateway B": True}
    assert any(r.metric == "cpu_per_byte" and r.value > 0 for r in measured.results)


def test_ml_kem_makes_a_larger_handshake_that_a_small_mtu_fragments(measure):
    measured = measure("classical", "hybrid", measure="handshake", mtu=576)
    found = {(result.subject, result.metric): result.value for result in measured.results}
    assert (found["classical", "frames"], found["classical", "fragments"]) == (4, 0)
    assert found["hybrid", "bytes"] - found["classical", "bytes"] > 1184 + 1088  # its key and ciphertext
    assert found["hybrid", "fragments"] >= 5
    assert found["hybrid", "set_up_rate"] > 0


def test_without_root_a_tunnel_is_skipped_with_the_remedy(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    job = measurements.plan("tunnel", scenarios=["classical"])
    *_, result = alternation.measure(job, seed=1)
    assert result.status == "skipped"
    assert "sudo" in result.reason
    assert job.fruitless([result], []) == ["classical"]


def test_testbeds_take_turns_and_one_that_is_lost_does_not_stop_the_others(namespaces, caplog):
    class Other(Namespaces):
        name = "other"

    class Lost(Namespaces):
        name = "lost"

        def open(self):
            raise PqlabError("it does not answer.")

    job = measurements.plan("tunnel", scenarios=["plain"], rate="5Mbit/s", seconds=1, trials=2)
    with caplog.at_level(logging.INFO, "pqlab"):
        *_, lost, one, other = (
            record
            for record in alternation.measure(replace(job, testbeds=[Lost(), Namespaces(), Other()]), seed=1)
            if isinstance(record, Result)
        )
    assert (lost.status, lost.reason) == ("failed", "it does not answer.")
    assert re.findall(r"trial (\d) of", caplog.text) == ["1", "1", "2", "2"]
    assert len(ratios.pairs(one, other)) == 2
