"""Replay windows, extended sequence numbers and the kernel's drops. They need the kernel's ESP."""

from dataclasses import replace

import pytest

from pqlab import measurements
from pqlab.builds.roots import guest
from pqlab.config.scenario import Layer
from pqlab.ipsec.planes.kernel import KernelPlane
from pqlab.ipsec.planes.libipsec import Libipsec
from pqlab.ipsec.testbeds.guest import Guest
from pqlab.ipsec.trial import alternation, fast_links
from pqlab.measurements import report
from pqlab.measurements.many_tunnels.trials import ManyTunnels
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Notice, Result
from report.made_up import run
from testbeds.test_guest import AlreadyOpen
from tunnels.test_faults import alter_connections

IKE = "aes256gcm16-prfsha384-x25519"
# Each of 5,000 packets a second is held for 0 to 40 ms, so it may be overtaken by 200 others.
REORDERED = {"load": "4Mbit/s", "frames": "146", "delay": "20ms", "jitter": "20ms"}


@pytest.fixture(scope="module")
def testbed(guest_boots):
    with Guest("guest", [guest.UserModeLinux()]).open() as opened:
        yield AlreadyOpen(opened)


@pytest.fixture
def measure(testbed, tmp_path):
    def records(layer, esp="aes256gcm16", **given):
        (tmp_path / "mine.toml").write_text(f'[[layer]]\nike = "{IKE}"\nesp = "{esp}"\n{layer}')
        job = measurements.plan(
            "tunnel", scenarios=[str(tmp_path / "mine.toml")], seconds=1, trials=1, **given
        )
        found = list(alternation.measure(replace(job, testbeds=[testbed]), 1))
        return [r for r in found if isinstance(r, Result)], [r.text for r in found if isinstance(r, Notice)]

    return records


def check(result, name):
    return next(each for each in result.checks if each.name == name)


def test_a_narrow_window_drops_reordered_packets_and_the_result_says_so(measure):
    results, notices = measure("replay_window = 32", **REORDERED)
    dropped = results[0].details["kernel_drops"]["gateway B: XfrmInStateSeqError"]
    assert all(result.details["kernel_drops"] == results[0].details["kernel_drops"] for result in results)
    assert any(f"dropped {dropped:,} packets that came twice, or too late" in text for text in notices)
    (table,) = (t for name, t in report.artifacts([run(*results)]).tables.items() if name.startswith("drops"))
    assert any("XfrmInStateSeqError" in line for line in table.lines)


def test_the_default_window_drops_none_of_them(measure):
    (result, *_), _ = measure("", esp="aes256gcm16-esn", **REORDERED)
    assert result.status == "ok", result.reason
    assert check(result, "replay-window").detail == "4,096 packets, with extended sequence numbers"
    assert not any("SeqError" in name for name in result.details.get("kernel_drops", ()))


def test_a_window_that_the_kernel_did_not_get_is_caught(measure, monkeypatch):
    def narrowed(connection):
        children = connection["children"].items()
        return connection | {"children": {name: child | {"replay_window": 32} for name, child in children}}

    alter_connections(monkeypatch, narrowed)
    (result,), _ = measure("", measure="rekey")
    assert result.status == "invalid" and "replay window on gateway A is 32, and not 4096" in result.reason


def test_a_load_is_spread_over_several_of_the_kernels_sas(measure):
    (result, *_), _ = measure("", tunnels=4, load="1Mbit/s")
    assert (result.status, result.data_plane) == ("ok", "kernel"), result.reason
    assert check(result, "every-tunnel").passed == 8


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_daemons_that_are_killed_leave_no_sa_and_no_policy(measure, testbed, monkeypatch, family):
    """One that holds thousands of tunnels is killed too, as it takes too long to stop."""
    gateways, seen = testbed.topology.gateways, []

    def held():
        return [node.run("sh", "-c", "ip xfrm state count; ip xfrm policy count") for node in gateways]

    def kill(self, stack, bulk):
        bulk.set_up(4)
        seen.extend(held())
        for node, daemon in stack.context.daemons.items():
            node.run("sh", "-c", f"kill -KILL {daemon.service.pid}")
        raise PqlabError("planted")

    monkeypatch.setattr(ManyTunnels, "_bring_up", kill)
    before = held()
    (result,), _ = measure("", tunnels=4, family=family)
    assert result.reason.startswith("planted") and all("SAD count 8" in each for each in seen)
    assert held() == before


@pytest.mark.parametrize(
    ("given", "rate", "esp", "window"),
    [
        ({}, 1e9, "aes256gcm16", 4096),
        ({}, 10e9, "aes256gcm16-esn", 4096),
        (
            {"esp": "aes256gcm16, aes128gcm16", "replay_window": 64},
            25e9,
            "aes256gcm16-esn,aes128gcm16-esn",
            64,
        ),
        ({"esp": "aes256gcm16-noesn"}, 100e9, "aes256gcm16-noesn", 4096),
        ({"offload": "packet"}, 100e9, "aes256gcm16", None),
    ],
)
def test_what_a_link_of_each_rate_gets(given, rate, esp, window):
    layer = fast_links.fitted(Layer(**{"ike": IKE, "esp": "aes256gcm16", **given}), [KernelPlane()] * 2, rate)
    assert (layer.offer("esp", 0), layer.offer("esp", 1), layer.replay_window) == (esp, esp, window)


@pytest.mark.parametrize("given", [{"esp": "aes256gcm16-esn"}, {"esp": "aes256gcm16", "replay_window": 64}])
def test_user_space_esp_has_neither(given):
    with pytest.raises(UnavailableError, match="the kernel's ESP, and this testbed's is kernel-libipsec"):
        fast_links.fitted(Layer(ike=IKE, **given), [Libipsec()] * 2, None)
