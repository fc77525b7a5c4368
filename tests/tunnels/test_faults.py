"""Each check must fail, and name the cause, when its fault is planted in real tunnels."""

import pytest

from pqlab.ipsec.daemons.strongswan import Vici
from pqlab.ipsec.testbeds.wiring import OURS
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.records import RawOutput
from pqlab.traffic import iperf3, iperf3_json


def after_up(monkeypatch, plant):
    real = TunnelStack.up

    def up(stack):
        took = real(stack)
        plant(stack.context)
        return took

    monkeypatch.setattr(TunnelStack, "up", up)


def route_around_outermost(context):
    for end, gateway in enumerate(context.topology.gateways):
        far = context.layout.levels[1].points[1 - end].address
        gateway.tools.run(
            ["ip", "route", "replace", far, "table", OURS, *gateway.way_out("ipv4")], timeout=30
        )
        gateway.tools.run(["ip", "xfrm", "policy", "flush"], timeout=30, check=False)


def alter_connections(monkeypatch, alter):
    real = Vici.request

    def request(vici, command, message=None):
        if command == "load-conn":
            message = {name: alter(dict(connection)) for name, connection in message.items()}
        return real(vici, command, message)

    monkeypatch.setattr(Vici, "request", request)


def assert_not_ok(result, status, *words):
    assert (result.status, result.value) == (status, None)
    for word in words:
        assert word in result.reason


def test_traffic_routed_around_the_tunnel(measure, monkeypatch):
    after_up(monkeypatch, route_around_outermost)
    measured = measure("classical")
    assert_not_ok(measured.one(), "invalid", "went around the tunnel", "in the clear")
    assert measured.check("esp-on-link").verdict == measured.check("sa-counters").verdict == "fail"


def test_an_inner_tunnel_that_bypasses_the_outer(measure, monkeypatch):
    after_up(monkeypatch, route_around_outermost)
    assert_not_ok(measure("nested").one(), "invalid", "layer 2 bypasses layer 1")


def test_a_tunnel_that_came_up_without_its_ppk(measure, monkeypatch):
    alter_connections(monkeypatch, lambda c: {key: v for key, v in c.items() if not key.startswith("ppk")})
    measured = measure("ppk")
    assert_not_ok(measured.one(), "invalid", "came up without its PPK on gateway A and gateway B")
    assert measured.check("ppk-used").verdict == "fail"


def test_a_hybrid_that_came_up_without_ml_kem(measure, monkeypatch):
    alter_connections(monkeypatch, lambda c: c | {"proposals": ["aes256gcm16-prfsha384-x25519"]})
    assert_not_ok(measure("hybrid").one(), "invalid", "has nothing where ML_KEM_768 was asked for")


def test_ends_that_cannot_agree(measure, monkeypatch):
    proposals = iter(["aes128gcm16-prfsha384-x25519", "aes256gcm16-prfsha384-x25519"])
    alter_connections(monkeypatch, lambda c: c | {"proposals": [next(proposals)]})
    measured = measure("classical")
    assert_not_ok(measured.one(), "failed", "layer 1 did not come up", "NO_PROPOSAL_CHOSEN")
    assert any(isinstance(r, RawOutput) and r.name.endswith("gateway-b.log") for r in measured.records)


def test_esp_that_does_not_encrypt(measure, scenario):
    assert_not_ok(measure(scenario("", esp="null-sha256")).one(), "invalid", "the payload can be read")


def test_offload_that_is_asked_for_and_absent(measure, scenario):
    measured = measure(scenario('offload = "packet"'))
    assert_not_ok(measured.one(), "invalid", "asks for packet offload, and it is absent")
    assert measured.check("offload").verdict == "fail"


def test_fragments_that_the_mtus_do_not_explain(measure, monkeypatch):
    def narrow(context):
        host, far = context.topology.hosts[0], context.layout.endpoints[1].address
        route = [far, "table", OURS, *host.way_out("ipv4"), "mtu", "1000"]
        host.tools.run(["ip", "route", "replace", *route], timeout=30)

    after_up(monkeypatch, narrow)
    assert_not_ok(measure("classical", load="2Mbit/s").one(), "invalid", "IP fragments")


@pytest.mark.parametrize(
    ("sample", "cause"),
    [("refused", "Connection refused"), ("busy", "the server is busy"), ("interrupted", "has terminated")],
)
def test_a_failed_iperf3(measure, monkeypatch, shared, sample, cause):
    text = (shared / "samples/iperf3" / f"{sample}.json").read_text()
    monkeypatch.setattr(iperf3.Iperf3, "run", lambda *_: iperf3_json.read(text)[0])
    assert_not_ok(measure("plain").one(), "failed", cause)


def test_a_later_failure_keeps_earlier_trials_and_other_scenarios(measure, monkeypatch):
    trials = []

    def kill_the_second_daemon(context):
        if context.daemons and trials.append(context) is None and len(trials) == 2:
            gateway = context.topology.gateways[1]
            gateway.tools.run(["sh", "-c", f"kill -KILL {context.daemons[gateway].service.pid}"], timeout=30)

    after_up(monkeypatch, kill_the_second_daemon)
    measured = measure("plain", "classical", trials=2)
    assert_not_ok(measured.one(subject="classical"), "failed", "strongSwan on gateway B is gone")
    assert measured.one(subject="classical").n == 1
    assert (measured.one(subject="plain").status, measured.one(subject="plain").n) == ("ok", 2)
