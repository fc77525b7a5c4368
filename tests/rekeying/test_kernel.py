"""The agents on a real kernel. They share one boot of the guest."""

import contextlib
import secrets

import pytest

from pqlab import measurements
from pqlab.config.lab import Lab
from pqlab.files import paths
from pqlab.ipsec import testbeds
from pqlab.ipsec.keying.rapid import RapidKeying
from pqlab.ipsec.rapid import ciphers
from pqlab.ipsec.trial import alternation
from pqlab.keys.base import KeyPair
from pqlab.keys.random import RandomKeys
from pqlab.model.records import Result


@pytest.fixture(scope="module")
def topology(guest_boots):
    with testbeds.find("guest", Lab()).open() as opened:
        yield opened


@pytest.fixture
def measure(topology, monkeypatch):
    def run(name, **options):
        job = measurements.plan(
            "tunnel", scenarios=[str(name)], testbeds=["guest"], **{"seconds": 1, "trials": 1, **options}
        )
        monkeypatch.setattr(job.testbeds[0], "open", lambda: contextlib.nullcontext(topology))
        run.records = list(alternation.measure(job, 1))
        assert (
            not topology.gateways[1].tools.run(["sh", "-c", "ip xfrm state; ip xfrm policy"], timeout=30).text
        )
        return {record.metric: record for record in run.records if isinstance(record, Result)}

    return run


def verdicts(result):
    return {check.name: check.verdict for check in result.checks}


def test_keys_change_under_load_and_none_is_recorded(measure, monkeypatch):
    keys = []
    monkeypatch.setattr(
        RandomKeys, "key", lambda *_: keys.append(secrets.token_bytes(32)) or KeyPair(keys[-1], keys[-1])
    )
    found = measure("rapid-rekey", load="1Mbit/s", direction="both", seconds=2)
    assert (found["goodput"].status, found["goodput"].evidence) == ("ok", "full"), found["goodput"].reason
    assert {"key-rotated", "control-ah", "sas-bounded", "sa-counters"} < verdicts(found["goodput"]).keys()
    assert set(verdicts(found["goodput"]).values()) == {"pass"}
    assert found["deciphered"].value == 1
    assert found["key_period"].details["keys_seen"] > 20
    assert 50 < found["sas"].value < 66
    recorded = repr(measure.records)
    assert not [key for key in keys if key[:8].hex() in recorded or repr(key)[2:-1] in recorded]


def test_packets_out_of_sync_are_told_from_those_that_the_link_lost(measure, tmp_path):
    path = tmp_path / "poor.toml"
    text = (paths.shipped("suites") / "rekeying/rapid-blowfish.toml").read_text()
    path.write_text(f'family = "ipv6"\n{text}')
    found = measure(path, measure="ping", window=2, delay="60ms", jitter="60ms", loss="10%", seconds=2)
    assert found["returned"].status == "ok", found["returned"].reason
    assert "obsolete" in found["returned"].details["caveats"][0]
    assert 0.05 < found["link_loss"].value < 0.15
    assert found["out_of_sync"].value > 0 and found["resets"].value > 0


def test_it_recovers_from_an_outage_and_from_a_crash(measure):
    found = measure(paths.shipped("suites") / "rekeying/rapid-ccm.toml", measure="recovery")["time"]
    assert (found.status, found.params) == ("ok", {"event": "restart"}), found.reason
    assert found.details["resets_so_far"] >= 2


def test_messages_without_ah_and_another_cipher_are_found(measure, topology, monkeypatch):
    """Gateway A loses its policy for the control channel, so that its messages go bare. B refuses them."""
    real, refused = RapidKeying.observed, []

    @contextlib.contextmanager
    def observed(keying, *given):
        a, b = topology.gateways
        traffic = (
            f"src {a.addresses['ipv4']} dst {b.addresses['ipv4']} proto 17 sport 15202 dport 15202 dir out"
        )
        with real(keying, *given) as found:
            a.tools.run(["ip", "xfrm", "policy", "update", *traffic.split()], timeout=30)
            yield found
        keying._suite = ciphers.suite("aes128gcm16")
        refused.append(b.tools.run(["cat", "/proc/net/xfrm_stat"], timeout=30).text)

    monkeypatch.setattr(RapidKeying, "observed", observed)
    found = measure("rapid-rekey", measure="ping")["returned"]
    assert "control messages crossed the link without AH" in found.reason
    assert "has rfc4106(gcm(aes)) with a key of 288 bits" in found.reason
    assert int(refused[0].partition("XfrmInTmplMismatch")[2].split()[0]) > 0
