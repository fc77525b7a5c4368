"""A gate watches what a handshake costs without being asked."""

import pytest

from gate.planted import goodput, judge, store
from pqlab.analysis import regression
from pqlab.analysis.history import History
from pqlab.config.lab import Lab
from pqlab.model.records import Provenance
from pqlab.runner import gate
from pqlab.store import queries
from pqlab.store.database import Database


def handshake(value, metric="time", unit="s", **fields):
    samples = [value * 0.999, value * 1.001]
    return goodput("mine", samples, operation="handshake", metric=metric, unit=unit, **fields)


def verdicts(path, result):
    store(path, result)
    with Database(path) as db:
        history, run = History(db), queries.find_run(db)
        claims = regression.usual_claims({}, 0.05, history.records(run.run_id), history)
        return [judgement.verdict for judgement in gate.judge(db, run, claims, baseline=None, lab=Lab())]


@pytest.mark.parametrize(
    ("metric", "unit", "worse"),
    [("responder_time", "s", 2), ("bytes", "B", 2), ("capacity", "tunnel/s", 0.5)],
)
def test_a_handshake_that_got_worse_fails_the_gate(db, metric, unit, worse):
    for value in (100, 100.1, 99.9, 100):
        store(db, handshake(value, metric, unit))
    assert verdicts(db, handshake(100, metric, unit)) == ["holds"]
    assert verdicts(db, handshake(100 * worse, metric, unit)) == ["fails"]


def test_a_fallback_to_a_classical_exchange_fails_the_gate_though_it_is_faster(db):
    store(db, handshake(100, params={"negotiated": "x25519-ke1_mlkem768"}))
    assert verdicts(db, handshake(50, params={"negotiated": "x25519"})) == ["fails"]


def test_the_gate_names_a_new_default_daemon_and_what_a_users_tunnel_now_uses(db):
    for value, version, cipher in [(100, "6.0.1", "aes128gcm16"), (300, "6.0.2", "aes256-sha256")]:
        testbed = Provenance("testbed", "local", {"root": {"packages": {"strongswan-charon": version}}})
        store(db, testbed, handshake(value, details={"algorithms": f"ESP {cipher}"}))
    (finding,) = judge(db, of={"metric": "time"}, against="baseline", at_most=1.05).findings
    assert "strongswan-charon from 6.0.1 to 6.0.2" in finding.text
    assert "algorithms from ESP aes128gcm16 to ESP aes256-sha256" in finding.text
