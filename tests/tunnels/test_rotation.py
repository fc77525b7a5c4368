"""Keys that change under load, and each way in which they can fail to."""

import pytest

from pqlab.ipsec.daemons.strongswan import StrongSwan, Vici
from pqlab.ipsec.trial.rotation import Rotator
from tunnels.key_spy import exit_after_three_rotations

KEY = "echo $PQLAB_KEY_INDEX | sha256sum | cut -c1-64"


@pytest.fixture(autouse=True)
def enough_rotations(monkeypatch):
    monkeypatch.setattr(Rotator, "__exit__", exit_after_three_rotations)


@pytest.fixture
def from_agent(measure, scenario):
    def run(script):
        ppk = f"ppk = {{ source = 'command', rotate = '100ms', argv = ['sh', '-c', '{script}'] }}"
        return measure(scenario(ppk), load="1Mbit/s", seconds=2)

    return run


def test_each_rotation_is_proven_and_has_its_loss_and_delay(measure):
    measured = measure("ppk", rotate="200ms", key_source="etsi014", load="1Mbit/s", seconds=2)
    check = measured.check("ppk-rotated")
    log = measured.raw("gateway-b.log").decode()
    assert check.passed == check.total == log.count("using PPK for PPK_ID") - 1 >= 2
    assert len(measured.one("time").series) == check.total
    assert measured.one("latency").series and measured.one("loss", operation="rotation").series
    assert measured.one("key_period").value >= measured.one("key_period").expected == 0.2
    assert "for measurement only" in measured.one().details["caveats"][0]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (KEY.replace("INDEX", "INDEX$PQLAB_END"), "two ends of layer 1 were given different PPKs as key 0"),
        (KEY.replace("$PQLAB_KEY_INDEX", "same"), "key 1 repeats key 0, so nothing rotated"),
        (f"[ $PQLAB_KEY_INDEX -lt 2 ] && {KEY}", "rotation 2 failed: the key source died at key 2"),
        (f"[ $PQLAB_KEY_INDEX = 2 ] || {KEY}", "ran dry: on gateway A it printed nothing for key 2"),
    ],
    ids=["different", "the same for ever", "dies", "runs dry"],
)
def test_a_faulty_source_is_named(from_agent, script, cause):
    result = from_agent(script).one()
    assert (result.status, result.value) == ("invalid", None)
    assert cause in result.reason


def test_a_failed_rotation_does_not_hide_behind_the_old_sa(from_agent, monkeypatch):
    real = Vici.request

    def request(vici, command, message=None):
        if command == "load-shared" and vici.where == "gateway B" and "key2." in message["owners"][0]:
            message = message | {"data": bytes(32)}
        return real(vici, command, message)

    monkeypatch.setattr(Vici, "request", request)
    measured = from_agent(KEY)
    assert measured.check("sa-counters").verdict == "pass"
    assert (measured.check("ppk-rotated").passed, measured.one().status) == (1, "invalid")
    assert "rotation 2 failed" in measured.one().reason
    assert "AUTHENTICATION_FAILED" in measured.one().reason


def test_a_rekey_does_not_count_as_a_rotation(from_agent, monkeypatch):
    real = StrongSwan.initiate

    def initiate(daemon, name):
        sas = daemon.status(name).sas
        return (daemon.rekey(name, sas[0]), None) if sas else real(daemon, name)

    monkeypatch.setattr(StrongSwan, "initiate", initiate)
    assert "new SA did not use the PPK key1" in from_agent(KEY).one().reason
