"""pqlab bench, on the real libraries. No test here depends on how fast anything is."""

import itertools
import json
import platform
import re
import statistics
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pqlab import measurements
from pqlab.microbench import sampling
from pqlab.microbench.cells import Launch
from pqlab.model import comparable, units
from pqlab.runner.session import open_session
from pqlab.store import queries
from pqlab.store.database import Database

KEM_C = "ml-kem-512/clean/kem.c"


def value(query, metric, operation, subject="ML-KEM-768", library="liboqs"):
    sql = "SELECT value FROM results WHERE (metric, operation, subject, library) = (?, ?, ?, ?)"
    [row] = query(sql, metric, operation, subject, library)
    return row["value"]


def stored(tmp_path):
    with Database(tmp_path / "results.db") as db:
        run = queries.find_run(db)
        return queries.load_run(db, run), list(queries.raw_outputs(db, run))


def test_three_libraries_in_one_table_with_each_gap_skipped(pqlab, query, built, tmp_path):
    builds = [word for name in ("liboqs", "pqclean", "openssl") if built(name) for word in ("--build", name)]
    done = pqlab("bench", "ml-kem-768", "falcon-51?", *builds, "--count", 40, "--against", "X25519")
    assert done.returncode == 0, done.stdout + done.stderr
    [row] = [line for line in done.stdout.splitlines() if line.split()[:2] == ["Falcon-512", "sign"]]
    assert (row.count("±"), row.split()[-1]) == (2, "skipped")
    assert "openssl does not have it" in done.stdout

    assert value(query, "public_key_size", "keygen") == 1184  # FIPS 203, table 3
    assert value(query, "ciphertext_size", "encaps", library="openssl") == 1088
    assert 640 < value(query, "signature_size", "sign", "Falcon-512") < 666  # real ones, not the bound of 752
    assert value(query, "stack", "decaps") > 2400
    assert value(query, "heap", "decaps", library="openssl") > 0
    roles = {
        ("ML-KEM-768", "client"): ["keygen", "decaps"],
        ("ML-KEM-768", "server"): ["encaps"],
        ("Falcon-512", "client"): ["verify"],
        ("Falcon-512", "server"): ["sign"],
    }
    for (subject, role), parts in roles.items():
        total = sum(value(query, "cycles", part, subject) for part in parts)
        assert value(query, "cycles", role, subject) == pytest.approx(total)
    assert value(query, "cycles_p50", "encaps") > 0
    assert value(query, "cycles_p99", "encaps") is None  # 40 inputs cannot show it
    assert {r["library"] for r in query("SELECT * FROM results WHERE operation = 'decaps-prepared'")} == {
        "openssl"
    }
    [against] = query(
        "SELECT * FROM results WHERE (metric, operation, library) = ('relative_cost', 'decaps', 'liboqs')"
    )
    assert json.loads(against["params"]) == {"against": "X25519"}
    shown = value(query, "cycles", "decaps") / value(query, "cycles", "decaps", "X25519", "openssl")
    assert against["value"] == pytest.approx(shown)
    rounds = "SELECT pair_id FROM samples JOIN results USING (result_id) WHERE metric = 'cycles'"
    assert len({sample["pair_id"].split("/")[0] for sample in query(rounds)}) == 1  # one alternation

    for result in query("SELECT * FROM results WHERE metric = 'cycles' AND status = 'ok'"):
        samples = [
            s["value"] for s in query("SELECT * FROM samples WHERE result_id = ?", result["result_id"])
        ]
        assert result["n"] == len(samples) == 20
        assert result["counter"] in ("pmu", "calibrated")
        assert result["ci_low"] > 0
        assert result["ci_low"] < statistics.fmean(samples) == pytest.approx(result["value"])
        assert query("SELECT verdict FROM checks WHERE result_id = ?", result["result_id"]) == [
            {"verdict": "pass"}
        ]

    records, raw = stored(tmp_path)
    assert {"sources", "compiler", "flags"} <= set(records.facts("build", records.results[-1].build_id))
    assert {"cpu", "kernel", "counter"} <= set(records.facts("platform", "local"))
    launches = [launch for launch in json.loads(raw[0].content) if launch["operation"] == "keygen"]
    assert sum(len(launch["ticks"]) for launch in launches) == 40
    assert launches[0]["benchmark"]["benchmarks"][0]["name"].endswith("/manual_time")


def test_what_they_replace_is_proven_and_the_cipher_is_given_per_byte(pqlab, query, built):
    built("openssl")
    names = ["ECDH", "FFDHE", "ECDSA", "Ed25519", "RSA-2048", "hybrid", "AES-128-GCM"]
    done = pqlab("bench", *names, "--count", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    proven = query("SELECT DISTINCT subject FROM results WHERE status = 'ok' AND evidence = 'full'")
    assert len(proven) == 12
    multiples = query("SELECT * FROM results WHERE (metric, operation) = ('relative_cost', 'encaps')")
    assert {r["subject"]: json.loads(r["params"])["against"] for r in multiples} == {
        "X25519MLKEM768": "X25519",
        "SecP256r1MLKEM768": "ECDH-P256",
        "SecP384r1MLKEM1024": "ECDH-P384",
    }
    per_byte = query("SELECT * FROM results WHERE metric = 'cycles_per_byte' AND operation = 'encrypt'")
    assert [json.loads(r["params"])["message_bytes"] for r in per_byte] == [64, 256, 512, 1024, 1420]


@pytest.mark.parametrize(
    ("precision", "time_limit", "stopped"), [("90%", "60", "precision"), ("0.0001%", "0.1s", "time limit")]
)
def test_it_says_why_it_stopped(pqlab, built, tmp_path, monkeypatch, precision, time_limit, stopped):
    """Each launch is said to take 10 ms, and every other one to cost twice as much."""
    built("liboqs")
    monkeypatch.setattr(sampling, "time", SimpleNamespace(monotonic=itertools.count(step=0.01).__next__))
    monkeypatch.setattr(Launch, "mean", property(lambda launch: 1000 * (1 + launch.number % 2)))
    monkeypatch.setattr(Launch, "exposure", 0)
    job = measurements.plan("bench", algorithms=["ML-KEM-768"], precision=precision, time_limit=time_limit)
    with open_session(tmp_path / "results.db") as session:
        session.measure(job)
    assert ("time limit" in pqlab("show").stdout) == (stopped == "time limit")
    assert {r.details["stopped"] for r in stored(tmp_path)[0].results if "stopped" in r.details} == {stopped}


def test_a_wrong_known_answer_gives_no_figure(pqlab, query, pqclean_copy):
    # Both halves agree on the wrong secret, so only the known answer can tell.
    tree = pqclean_copy(
        "tree",
        ("ml-kem-512/clean/symmetric.h", "sha3_512(OUT, IN, INBYTES)", "shake256(OUT, 64, IN, INBYTES)"),
    )
    done = pqlab("bench", "ML-KEM-512", "--build", f"pqclean:portable@{tree}")
    assert done.returncode == 1
    assert "failed kat" in done.stdout
    assert {(r["status"], r["value"], r["n"]) for r in query("SELECT * FROM results")} == {
        ("invalid", None, 0)
    }


def test_a_wrong_answer_while_timing_taints_every_figure(pqlab, query, pqclean_copy):
    # Only once it is pinned to a core, which the conformance checks never do.
    fault = """static int calls; extern int sched_getaffinity(); unsigned long cpus[16];
    sched_getaffinity(0, sizeof cpus, cpus);
    fail = (__builtin_popcountl(cpus[0]) == 1 && ++calls > 30) | PQCLEAN"""
    tree = pqclean_copy("tree", (KEM_C, "fail = PQCLEAN", fault))
    assert pqlab("bench", "ML-KEM-512", "--build", f"pqclean:portable@{tree}").returncode == 1
    assert {r["status"] for r in query("SELECT * FROM results")} == {"invalid"}
    assert query("SELECT * FROM checks WHERE name = 'round-trip' AND verdict = 'fail'")


def test_a_debug_build_is_warned_of(pqlab, pqclean_copy):
    build = f"pqclean:portable@{pqclean_copy('tree')}"
    done = pqlab("bench", "ML-KEM-512", "--build", build, "--cflags=-O0", "--count", 2)
    assert "is a debug build (-O0)" in done.stderr


def test_time_and_operations_a_second_stand_beside_the_cycles(pqlab, query, built):
    built("liboqs")
    done = pqlab("bench", "ML-KEM-768", "--count", 20)
    [row] = [line for line in done.stdout.splitlines() if " decaps " in line]
    seconds = value(query, "time", "decaps")
    assert units.format_value(seconds, "s") in row
    assert units.format_value(1 / seconds, "op/s") in row


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has a TSC")
def test_reference_cycles_can_be_asked_for_and_have_no_ratio_to_core_cycles(pqlab, built, tmp_path):
    built("liboqs")
    costs = []
    for options in (["--counter", "TSC"], []):
        assert pqlab("bench", "ML-KEM-768", "--count", 2, *options).returncode == 0
        costs.append(next(r for r in stored(tmp_path)[0].results if r.metric == "cycles"))
    reference, core = costs
    assert reference.counter == "tsc"
    assert "reference cycles" in comparable.obstacle(reference, core)
    assert "no check for a shared core" in comparable.obstacle(reference, replace(reference, params={}))


def test_a_sweep_over_messages_shows_every_result(pqlab, built, tmp_path):
    built("liboqs")
    steps = [f"    Measure Algorithms    ML-DSA-65    count=2    message_bytes={n}" for n in (32, 4096, 32)]
    suite = ["*** Settings ***", "Library    pqlab.keywords", "*** Test Cases ***", "Sweep", *steps]
    (tmp_path / "sweep.robot").write_text("\n".join(suite))
    assert pqlab("run", "sweep.robot").returncode == 0
    rows = [re.split(r"  +", line)[1] for line in pqlab("show").stdout.splitlines() if "cycles" in line]
    assert sorted(rows) == [
        *("keygen", "keygen, repeat 2", "keygen, repeat 3"),
        *("sign 32 B", "sign 32 B, repeat 2", "sign 4096 B"),
        *("verify 32 B", "verify 32 B, repeat 2", "verify 4096 B"),
    ]


def test_a_suite_adds_up_operations_under_a_name_of_its_own(pqlab, query, built, tmp_path):
    built("liboqs")
    (tmp_path / "sums.robot").write_text(
        "*** Settings ***\nLibrary    pqlab.keywords\n*** Test Cases ***\nSums\n"
        "    ${costs}=    Measure Algorithms    ML-DSA-65    count=3\n"
        "    Add Up Operations    ${costs}    key-owner    keygen    decaps    sign\n"
        "    Run Keyword And Expect Error    *name of its own*\n"
        "    ...    Add Up Operations    ${costs}    server    sign\n"
    )
    done = pqlab("run", "sums.robot")
    assert done.returncode == 0, done.stdout + done.stderr
    parts = [value(query, "cycles", name, "ML-DSA-65") for name in ("keygen", "sign")]
    assert value(query, "cycles", "key-owner", "ML-DSA-65") == pytest.approx(sum(parts))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ML-KEM-786"], 'Did you mean "ML-KEM-768"'),
        (["Kyber768", "--build", "liboqz"], 'Did you mean "liboqs"'),
        (["Kyber768", "--build", "liboqs:avx"], 'Did you mean "avx2"'),
        (["Kyber768", "--build", "liboqs@nowhere"], "nowhere: there is no such folder"),
        (["Kyber768", "--build", "liboqs@."], "this is no liboqs source tree"),
        (["Kyber768", "--platform", "locl"], 'Did you mean "local"'),
        (["Kyber768", "--precision", "1"], 'needs a unit, such as in "2%"'),
        (["Kyber768", "--counter", "calibrate"], 'Did you mean "calibrated"'),
        (["Kyber768", "--count", "0"], "count: input should be greater than or equal to 1"),
    ],
)
def test_bad_input_exits_2_and_begins_no_run(pqlab, tmp_path, arguments, message):
    done = pqlab("bench", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "results.db").exists()


def test_what_is_asked_for_by_name_and_yields_nothing_is_a_failure(pqlab):
    done = pqlab("bench", "Falcon-512", "--build", "openssl")
    assert done.returncode == 1
    assert "nothing was measured of Falcon-512, openssl" in done.stderr
