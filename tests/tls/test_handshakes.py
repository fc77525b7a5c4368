"""Real handshakes in every library, and each proof failing on a planted fault."""

import base64
import json
from dataclasses import replace

import pytest

import pqlab as api
import sshd
from pqlab import measurements
from pqlab.analysis import drift
from pqlab.builds import platform
from pqlab.builds.driver import Driver
from pqlab.builds.libraries.dispatching import DispatchingLibrary
from pqlab.config import lab
from pqlab.exchange.bundle import drawing, publishing, recompute
from pqlab.measurements import report
from pqlab.measurements.tls import building, chains, proofs, registry
from pqlab.measurements.tls.cases import Place
from pqlab.measurements.tls.setups import Setup
from pqlab.model.records import Result
from pqlab.runner import replication
from pqlab.runner.session import open_session, stored
from pqlab.stats.intervals import with_samples
from pqlab.store import queries
from pqlab.store.database import Database
from tls.pem import key_pem, write

LIBRARIES = ["openssl", "aws-lc", "wolfssl"]
QUICK = {"count": 2, "counter": "clock"}


def prove(**options):
    """The cases that passed, and the results that stand for the others. Nothing is timed."""
    job = measurements.plan("tls", **options)
    passed = []

    def records():
        cases = job.cases(Place("local", "measured"))
        passed.extend((yield from proofs.proven(platform.local(), cases, job.peers, [("server", "cycles")])))

    return passed, [record for record in records() if isinstance(record, Result)]


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        ({"groups": ["ECDH", "hybrid", "ML-KEM"], "certificates": "ECDSA-P256"}, 9),
        ({"groups": ["X25519"], "certificates": "RSA-2048,ECDSA-P384,Ed25519,ML-DSA"}, 6),
        ({"handshakes": "resumed,mutual,retry"}, 9),
    ],
)
def test_each_library_proves_each_handshake_and_shakes_hands_with_another(options, cases):
    passed, lacking = prove(builds=LIBRARIES, **options)
    assert [result.reason for result in lacking] == []
    assert len(passed) == cases * len(LIBRARIES)
    for case in passed:
        assert [check.verdict for check in case.checks] == ["pass"] * 3, case.checks
        assert f"with {case.spec.name}:" not in case.checks[-1].detail
        assert len(case.flights[0]) == (5 if case.setup.handshake == "retry" else 3)


def test_the_flights_grow_by_what_the_standards_say():
    (classical, hybrid), _ = prove(
        groups=["X25519", "X25519MLKEM768"], certificates="Ed25519", builds="aws-lc"
    )
    growth = [new - old for old, new in zip(classical.flights[0], hybrid.flights[0], strict=True)]
    assert growth == [1184, 1088, 0]  # ML-KEM-768's key and ciphertext


def test_a_group_that_a_library_lacks_is_skipped():
    passed, [skipped] = prove(groups=["ffdhe3072"], certificates="Ed25519", builds="openssl,aws-lc")
    assert (skipped.library, skipped.status) == ("aws-lc", "skipped")
    assert "does not take the group ffdhe3072" in skipped.reason
    assert [case.spec.name for case in passed] == ["openssl"]


def test_the_systems_openssl_has_what_it_has():
    passed, lacking = prove(builds="openssl@system")
    assert (passed[0].setup.group, passed[0].evidence) == ("X25519", "full")
    assert {result.status for result in lacking} <= {"skipped"}  # Before 3.5 it has no ML-KEM.


def plant(monkeypatch, **faults):
    """Each fault changes one side's settings, and not what was asked for."""
    honest = Setup.settings_of

    def faulty(setup, side):
        settings = honest(setup, side) | faults.get(side, {})
        return {key: value for key, value in settings.items() if value is not None}

    monkeypatch.setattr(Setup, "settings_of", faulty)


X25519, HYBRID, PURE = (str(registry.GROUPS[name]) for name in ("X25519", "X25519MLKEM768", "ML-KEM-768"))
ED25519 = chains.generate("Ed25519")
OTHER_SCHEME = Setup("X25519MLKEM768", "full", ED25519)
FAULTS = {
    "used the group 0x001d in place of 0x11ec": (
        "full",
        {"client": {"group1": X25519}, "server": {"group0": X25519}},
    ),
    "the server sent a HelloRetryRequest": ("full", {"client": {"group0": PURE, "group1": HYBRID}}),
    "the server sent no HelloRetryRequest": ("retry", {"client": {"group0": HYBRID, "group1": None}}),
    "the handshake was not resumed": ("resumed", {"server": {"tickets": 0}}),
    "used the signature scheme 0x0807 in place of 0x0403": (
        "full",
        {side: OTHER_SCHEME.settings_of(side) for side in ("client", "server")},
    ),
    "the server verified no certificate": ("mutual", {"server": {"trusts": None}}),
    "the client refused the handshake": ("full", {"client": {"trusts": chains.der(ED25519.root)}}),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("said", FAULTS)
def test_a_planted_fault_makes_the_handshake_invalid(monkeypatch, library, said):
    handshake, faults = FAULTS[said]
    plant(monkeypatch, **faults)
    options = {"groups": ["X25519MLKEM768"], "certificates": "ECDSA-P256", "handshakes": handshake}
    passed, [result] = prove(builds=library, **options)
    assert (passed, result.status, result.evidence) == ([], "invalid", "none")
    assert said in result.reason


def test_a_library_that_takes_a_forgery_is_invalid(monkeypatch):
    monkeypatch.setattr(chains.Chain, "forged", lambda chain: chain)
    _, [result] = prove(groups=["X25519"], certificates="Ed25519")
    assert [check.name for check in result.checks if check.verdict == "fail"] == ["tls-forgery"]


def test_a_library_that_only_understands_itself_is_invalid(monkeypatch):
    honest = Driver.ask

    def garbling(driver, verb, **words):
        if len(flight := words.get("flight", "")) > 1000:
            words["flight"] = flight[:-2] + f"{int(flight[-2:], 16) ^ 1:02x}"
        return honest(driver, verb, **words)

    monkeypatch.setattr(Driver, "ask", garbling)
    _, [result] = prove(groups=["X25519"], certificates="Ed25519")
    assert [check.name for check in result.checks if check.verdict == "fail"] == ["tls-interop"]
    assert "as a client of wolfssl" in result.reason


def test_with_no_peer_the_evidence_is_partial():
    [case], _ = prove(groups=["X25519"], certificates="Ed25519", peer="none")
    assert case.evidence == "partial"


def test_a_fallback_that_begins_only_in_the_timed_rounds_is_caught(monkeypatch, tmp_path):
    honest = proofs.proven

    def then_falling_back(*arguments):
        cases = yield from honest(*arguments)
        plant(monkeypatch, client={"group0": PURE}, server={"group0": PURE})
        return cases

    monkeypatch.setattr(proofs, "proven", then_falling_back)
    done = api.measure("tls", groups=["X25519"], certificates="Ed25519", db=tmp_path / "results.db", **QUICK)
    assert {row["status"] for row in done.results if row["operation"] in ("client", "server")} == {"invalid"}
    assert "0x0201 in place of 0x001d" in done.problems[0]


@pytest.mark.parametrize("library", ["aws-lc", "wolfssl"])
def test_a_handshake_is_held_to_the_code_that_its_variant_names(monkeypatch, tmp_path, library):
    options = {"groups": ["X25519MLKEM768"], "certificates": "ECDSA-P256", "builds": library, "peer": "none"}

    def server():
        done = api.measure("tls", db=tmp_path / "results.db", **options, **QUICK)
        return next(row for row in done.results if row["operation"] == "server")

    assert server()["status"] == "ok"
    elsewhere = dict.fromkeys(["avx512", "avx2"], "no_such_function")
    monkeypatch.setattr(DispatchingLibrary, "tuned_functions", lambda *_: elsewhere)
    fallen = server()
    assert fallen["status"] == "invalid" and "failed which-code: none of its avx" in fallen["reason"]


def test_the_command_gives_three_handshakes_side_by_side(pqlab, query, tmp_path):
    done = pqlab("tls", "--count", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Cores for 10,000 a second" in done.stdout and "Server's rest" in done.stdout
    assert "Other results" not in done.stdout and "Results of kind" not in done.stdout
    costs = query("SELECT * FROM results WHERE operation = 'server' AND metric = 'cycles'")
    sums = query("SELECT * FROM results WHERE operation = 'server-primitives'")
    assert [(row["subject"], json.loads(row["params"])["certificate"], row["evidence"]) for row in costs] == [
        ("X25519", "ECDSA-P256", "full"),
        ("X25519MLKEM768", "ECDSA-P256", "full"),
        ("X25519MLKEM768", "ML-DSA-65", "full"),
    ]
    assert [row["expected"] for row in costs] == pytest.approx([row["value"] for row in sums])
    [rate, *_] = query("SELECT value FROM results WHERE operation = 'server' AND metric = 'handshake_rate'")
    page = report.render([stored(tmp_path / "results.db", 1)])
    assert f"need {10_000 / rate['value']:,.{2 if rate['value'] > 1000 else 1}f} " in page


def test_an_own_key_is_in_no_database_log_or_bundle(pqlab, monkeypatch, tmp_path):
    chain = chains.generate("Ed25519")
    (tmp_path / "secret").mkdir()
    files = [word for name, path in write(tmp_path / "secret", chain).items() for word in (f"--{name}", path)]
    measured = pqlab("tls", "X25519", *files, "--handshake", "mutual", "--count", 2)
    assert measured.returncode == 0 and "your chain" in measured.stdout, measured.stderr
    monkeypatch.setattr(drawing, "draw", lambda figures: {})  # A browser would draw only what the CSVs have.
    monkeypatch.setattr(drawing, "versions", dict)
    with Database(tmp_path / "results.db") as db:
        run = queries.find_run(db, "1")
        publishing.publish(db, [run], tmp_path / "bundle", lab.find(), [])
        outputs, published = list(queries.raw_outputs(db, run)), queries.load_run(db, run)
    assert "TLS 1.3 handshakes were made in" in (tmp_path / "bundle/method.txt").read_text()
    assert list(recompute.faults(published, outputs)) == []
    [repeat] = replication.plan(published, [])
    assert "never has their key" in repeat.jobs

    raw = chain.key.private_bytes_raw()
    forms = [raw, raw.hex().encode(), key_pem(chain).splitlines()[1], base64.b64encode(raw)]
    written = [
        path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and "secret" not in path.parts
    ]
    written += [(measured.stdout + measured.stderr).encode(), *(output.content for output in outputs)]
    assert not [form for form in forms if any(form in content for content in written)]


def test_a_run_is_measured_again_gated_and_compared(pqlab, tmp_path):
    with open_session(tmp_path / "results.db") as session:
        session.measure(measurements.plan("tls", groups=["X25519"], certificates="Ed25519", **QUICK))
        published = session.records()
    [repeat] = replication.plan(published, [])
    assert [str(setup) for setup in repeat.jobs[0].setups] == ["X25519 with Ed25519, full"]
    assert {"client", "server", "handshake"} < {result.operation for result in repeat.results}

    def steady(result, factor):
        samples = tuple(
            replace(each, value=factor * (1 + n / 1e4)) for n, each in enumerate(result.samples * 4)
        )
        return with_samples(replace(result, result_id=None, details={}), samples)

    for factor in (1, 2):
        with open_session(tmp_path / "results.db", label="nightly") as session:
            session.record([*published.provenance, *(steady(result, factor) for result in repeat.results)])
    assert "slower" in pqlab("diff", 2, 3).stdout
    claim = ["[[claim]]", 'name = "TLS"', 'of = { kind = "tls", metric = "time" }', 'against = "baseline"']
    (tmp_path / "claims.toml").write_text("\n".join([*claim, "at_most = 1.05"]))
    gated = pqlab("gate", "claims.toml")
    assert gated.returncode == 1 and "server" in gated.stdout, gated.stdout
    assert [result.operation for result in drift.headlines(published.results)][-2:] == ["server", "client"]


def test_a_board_over_ssh_is_measured_and_left_clean(tmp_path):
    with sshd.serve(busybox=True) as board:
        (tmp_path / "lab.toml").write_text(board.table("board"))
        where = {"lab": tmp_path / "lab.toml", "db": tmp_path / "results.db", "platforms": ["board"]}
        done = api.measure("tls", groups=["X25519"], certificates="Ed25519", **where, **QUICK)
        assert not [*board.folder.iterdir()]
    [cost] = (row for row in done.results if (row["operation"], row["metric"]) == ("server", "time"))
    assert (cost["platform"], cost["evidence"], done.problems) == ("board", "full", [])


def test_every_library_with_tls_is_tested_here():
    assert sorted(building.libraries()) == sorted(LIBRARIES)
