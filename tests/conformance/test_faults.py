"""Each planted fault is caught, by the check that is meant for it."""

import json
import sqlite3

import numpy as np
import pytest

from pqlab.conformance.verdict import examine, run_checks
from pqlab.measurements.conformance import leak

KEM, SIGNATURE = "ML-KEM-768", "ML-DSA-44"


def failures(verdict):
    return {check.name: check for check in verdict.checks if check.is_fatal}


@pytest.mark.parametrize("algorithm", [KEM, SIGNATURE])
def test_with_no_fault_it_passes(faulty, algorithm):
    verdict = examine(faulty[algorithm])
    assert (verdict.failure, verdict.evidence, verdict.summary.verdict) == (None, "full", "pass")
    assert (
        verdict.summary.detail
        == "passed kat, round-trip, acvp, wycheproof, rejection"
        + "; it failed key-check" * (algorithm == KEM)
    )


@pytest.mark.parametrize(
    ("fault", "algorithm", "failed", "name", "words"),
    [
        (
            "wrong-byte",
            KEM,
            {"kat", "acvp"},
            "acvp",
            "projection.json, group 2, case 26: dk differs at byte 2399",
        ),
        ("wrong-byte", KEM, {"kat", "acvp"}, "kat", "matches no known version"),
        ("rare-wrong-byte", KEM, {"kat", "acvp"}, "kat", "all 100 records"),
        (
            "no-implicit-rejection",
            KEM,
            {"acvp", "rejection"},
            "rejection",
            "secret of the unaltered ciphertext",
        ),
        ("short-compare", KEM, {"acvp", "rejection"}, "rejection", "altered in byte 1087"),
        ("accepts-everything", SIGNATURE, {"acvp", "rejection"}, "acvp", "accepted an invalid input"),
        ("accepts-everything", SIGNATURE, {"acvp", "rejection"}, "rejection", "signature altered in byte 0"),
        ("ignores-context", SIGNATURE, {"acvp", "rejection"}, "rejection", "a context that was not signed"),
    ],
)
def test_a_fault_is_caught(faulty, monkeypatch, fault, algorithm, failed, name, words):
    monkeypatch.setenv("FAULT", fault)
    verdict = examine(faulty[algorithm])
    assert set(failures(verdict)) - {"wycheproof"} == failed
    assert words.casefold() in failures(verdict)[name].detail.casefold()
    assert (verdict.evidence, verdict.summary.verdict) == ("none", "fail")


@pytest.mark.parametrize(("fault", "words"), [("crash", "killed by signal 6"), ("hang", "gave no answer")])
def test_a_crash_or_a_hang_is_one_failed_case(faulty, running, monkeypatch, fault, words):
    monkeypatch.setenv("FAULT", fault)
    verdict = run_checks(running(faulty[KEM]), every_record=False, vectors="none")
    rejection = failures(verdict)["rejection"]
    assert (rejection.passed, rejection.total) == (15, 16)
    assert words in rejection.detail


def test_an_early_exit_is_a_leak(faulty, faulty_file, check, monkeypatch):
    monkeypatch.setenv("FAULT", "slow-early-exit")
    [found] = check("timing-leak", KEM, builds=[str(faulty_file)], leak_samples=10_000)
    assert found.verdict == "fail"
    assert "|t| = " in found.detail and "over 10,000 samples" in found.detail


def test_no_leak_is_found_in_constant_time_code(check):
    [found] = check("timing-leak", KEM, builds=["liboqs"], leak_samples=1_000)
    assert found.detail.startswith("no leak found: |t| = ")
    assert "over 1,000 samples" in found.detail and "constant" not in found.detail


@pytest.mark.parametrize(("shift", "leaks"), [(0, False), (30, True)])
def test_the_statistic_sees_a_small_shift_under_a_long_tail(shift, leaks):
    chance = np.random.default_rng(1)
    is_fixed = chance.random(50_000) < 0.5
    interruptions = (chance.random(50_000) < 0.02) * chance.exponential(1e6, 50_000)
    ticks = chance.normal(30_000, 100, 50_000) + interruptions + shift * is_fixed
    assert (leak.largest_t(is_fixed, ticks) > leak.THRESHOLD) == leaks


def test_only_the_faulty_build_fails_to_interoperate(faulty, faulty_file, check, monkeypatch):
    monkeypatch.setenv("FAULT", "ignores-context")
    found = check("interop", SIGNATURE, builds=["openssl", "liboqs", str(faulty_file)])
    assert [(c.library, c.passed, c.total) for c in found if c.verdict == "fail"] == [("faulty", 4, 8)]
    assert [c.library for c in found if c.verdict == "pass"] == ["openssl", "liboqs"]


def test_a_failing_builds_timings_are_invalid_and_a_sound_ones_carry_its_verdict(
    faulty, faulty_file, built, pqlab, tmp_path
):
    built("liboqs")
    builds = ["--build", faulty_file, "--build", "liboqs"]
    done = pqlab("bench", KEM, *builds, "--count", 20, "--json", env={"FAULT": "short-compare"})
    assert done.returncode == 1, done.stderr
    theirs = [result for result in json.loads(done.stdout)["results"] if result["library"] == "faulty"]
    assert {(result["status"], result["value"]) for result in theirs} == {("invalid", None)}
    assert "It also failed rejection" in theirs[0]["reason"]
    query = """SELECT DISTINCT r.library, r.status, c.verdict FROM results r
               LEFT JOIN checks c ON c.result_id = r.result_id AND c.name = 'conformance'
               WHERE r.status != 'skipped'"""
    linked = set(sqlite3.connect(tmp_path / "results.db").execute(query))
    assert linked == {("faulty", "invalid", "fail"), ("liboqs", "ok", "pass")}
