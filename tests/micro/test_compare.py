"""pqlab compare, and the gate's use of it. The planted slowdown is far above any machine's noise."""

import contextlib
import itertools
import json
import re
import shutil
import sqlite3
import statistics
from xml.etree import ElementTree

import pytest

from pqlab.builds import platform
from pqlab.builds.driver import Case, Driver
from pqlab.builds.layouts import Layouts
from pqlab.files import paths
from pqlab.measurements.compare.paired import PairedComparison, Terms
from pqlab.microbench.calibration import Calibration
from pqlab.microbench.tasks import Task
from pqlab.stats import paired

SPIN = "for (volatile int i = 0; i < 200000; i++) {}\n    fail = PQCLEAN"
SLOW_DECAPS = ("ml-kem-512/clean/kem.c", "fail = PQCLEAN", SPIN)
SLOWED = "PQCLEAN_MLKEM512_CLEAN_crypto_kem_dec"
CLAIM = """[[claim]]
name = "No slower"
of = { metric = "cycles", operation = "%s" }
against = "baseline"
at_most = 1.2
"""


@pytest.fixture
def builds(pqclean_copy):
    return [
        f"pqclean:portable@{tree.name}" for tree in (pqclean_copy("base"), pqclean_copy("slow", SLOW_DECAPS))
    ]


def verdicts(done):
    rows = r"^ML-KEM\S+ +(\w+) .*?\((slower|faster|same|inconclusive)\b"
    return dict(re.findall(rows, done.stdout, re.MULTILINE))


def test_a_slowdown_is_caught_in_its_own_operation_only(pqlab, query, builds, tmp_path):
    done = pqlab("compare", *builds, "--threshold", "20%", "--junit", "out.xml", "--markdown", "out.md")
    assert done.returncode == 1, done.stdout + done.stderr
    assert verdicts(done) == {"keygen": "same", "encaps": "same", "decaps": "slower"}
    failures = ElementTree.parse(tmp_path / "out.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failures] == ["ML-KEM-512 decaps"]
    assert "| **slower** | ML-KEM-512 decaps |" in (tmp_path / "out.md").read_text()
    assert re.search(rf"^ML-KEM-512 +decaps +{SLOWED} +\+", done.stdout, re.MULTILINE)
    assert f"earlier cost: {SLOWED} +" in (tmp_path / "out.md").read_text().replace("\\", "")
    [row] = query("SELECT * FROM results WHERE metric = 'ratio' AND operation = 'decaps'")
    assert 1.1 < row["ci_low"] < row["value"] < row["ci_high"]
    assert len(query("SELECT * FROM results WHERE metric = 'cycles' AND operation = 'decaps'")) == 2
    [stored] = query("SELECT details FROM result WHERE metric = 'ratio' AND operation = 'decaps'")
    shown = json.loads(stored["details"])["costs"]
    assert shown["new"] / shown["base"] == pytest.approx(row["value"])

    done = pqlab("compare", *reversed(builds), "--threshold", "20%")
    assert (done.returncode, verdicts(done)["decaps"]) == (0, "faster")


def test_too_little_time_is_inconclusive_and_can_be_let_pass(pqlab, builds):
    hopeless = ["compare", builds[0], builds[0], "--threshold", "0.0001%", "--time-limit", "0.01s"]
    done = pqlab(*hopeless)
    # With no threshold to speak of, 1% of tables raise a false alarm.
    assert "inconclusive" in verdicts(done).values()
    assert done.returncode == (1 if "slower" in verdicts(done).values() else 3)
    done = pqlab(*hopeless, "--allow-inconclusive")
    assert done.returncode == ("slower" in verdicts(done).values())


def test_an_algorithm_on_one_side_is_added_or_removed(pqlab, builds, pqclean_copy):
    other = pqclean_copy("other", schemes=["crypto_kem/ml-kem-1024"])
    done = pqlab("compare", builds[0], f"pqclean:portable@{other}")
    assert done.returncode == 1, done.stdout + done.stderr
    assert [line.split()[:2] for line in done.stdout.splitlines()[-2:]] == [
        ["ML-KEM-512", "removed"],
        ["ML-KEM-1024", "added"],
    ]
    assert pqlab("compare", builds[0], builds[0], "Falcon").returncode == 1
    assert pqlab("compare", f"pqclean:portable@{other}", builds[0], "ML-KEM-512").returncode == 0


def test_an_algorithm_that_was_named_and_that_the_new_build_lacks_fails(pqlab, built, builds):
    built("liboqs")
    done = pqlab("compare", "liboqs", builds[0], "Falcon-512")
    assert (done.returncode, "The new build does not have Falcon-512." in done.stdout) == (1, True)


def test_a_faster_build_with_wrong_answers_fails(pqlab, builds, pqclean_copy):
    cheat = pqclean_copy("cheat", ("ml-kem-512/clean/kem.c", "fail = PQCLEAN", "fail = 1 || PQCLEAN"))
    done = pqlab("compare", builds[0], f"pqclean:portable@{cheat}")
    assert (done.returncode, verdicts(done), "\nInvalid: ML-KEM-512 " in done.stdout) == (1, {}, True)


def test_a_wrong_answer_while_timing_stays_with_the_side_that_gave_it(pqlab, query, builds, pqclean_copy):
    fault = """static int calls; extern int sched_getaffinity(); unsigned long cpus[16];
    sched_getaffinity(0, sizeof cpus, cpus);
    fail = (__builtin_popcountl(cpus[0]) == 1 && ++calls > 3) | PQCLEAN"""
    tree = pqclean_copy("wrong", ("ml-kem-512/clean/kem.c", "fail = PQCLEAN", fault))
    done = pqlab("compare", f"pqclean:portable@{tree}", builds[0], "--threshold", "20%")
    assert (done.returncode, "the base build: a round trip" in " ".join(done.stdout.split())) == (1, True)
    failed = query("SELECT * FROM checks WHERE verdict = 'fail' AND name != 'key-check'")
    blamed = {check["build_id"] for check in failed}
    [new] = {row["build_id"] for row in query("SELECT * FROM results WHERE metric = 'ratio'")}
    assert len(blamed - {new}) == 1
    assert not query(
        "SELECT * FROM checks WHERE name = 'round-trip' AND verdict = 'fail' AND build_id = ?", new
    )


def test_layouts_differ_and_give_the_same_answers(built):
    build = built("liboqs")["ML-KEM-768"].build
    executables = [build.executable, *Layouts(build).executables([0, 1])]
    answers = []
    for executable in executables:
        with Driver(platform.local(), executable) as driver:
            answers += driver.cases("ML-KEM-768", [Case("keygen", {"random": bytes(range(64))})])
    assert answers[0].status == "ok"
    assert answers[0] == answers[1] == answers[2]
    assert len({executable.read_bytes() for executable in executables}) == 3


def test_an_outliers_inputs_are_timed_in_two_more_layouts_once(built, monkeypatch):
    monkeypatch.setattr(paired, "outliers", lambda *_: [1])
    monkeypatch.setattr(paired, "MOST_LAUNCHES", 12)
    implementation = built("liboqs")["ML-KEM-768"]
    comparison = PairedComparison(
        [implementation] * 2, Task("encaps"), Calibration("clock"), Terms(time_limit=6), seed=1
    )
    monkeypatch.setattr(comparison, "_elapsed", itertools.count(step=0.1).__next__)
    comparison.run()
    assert len(comparison.samples) == 8
    tries = [launch for launch in comparison.launches if launch.inputs == comparison.samples[1].inputs]
    assert [launch.layout for launch in tries] == [1, 4, 5]
    assert comparison.samples[1].log_ratio == statistics.median(launch.log_ratio for launch in tries)


def test_a_regression_claim_measures_the_baselines_build_again(pqlab, query, builds, tmp_path):
    for build in builds:
        assert pqlab("bench", "ML-KEM-512", "--build", build, "--count", 20).returncode == 0
    # The machine's load may differ between the two runs, so the unchanged operation gets one stored figure.
    with contextlib.closing(sqlite3.connect(tmp_path / "results.db")) as db, db:
        db.execute("""UPDATE result SET value = 1e5, ci_low = 0.99e5, ci_high = 1.01e5
            WHERE operation = 'encaps' AND metric = 'cycles'""")
    for operation in ("encaps", "decaps"):
        (tmp_path / f"{operation}.toml").write_text(CLAIM % operation)
    done = pqlab("gate", "decaps.toml", "--markdown", "gate.md")
    assert (done.returncode, "measured again" in " ".join(done.stdout.split())) == (1, True), (
        done.stdout + done.stderr
    )
    assert f"earlier cost: {SLOWED} +" in " ".join(done.stdout.split())
    assert f"earlier cost: {SLOWED} +" in (tmp_path / "gate.md").read_text().replace("\\", "")
    assert pqlab("gate", "encaps.toml").returncode == 0
    assert len(query("SELECT * FROM results WHERE run_id = 2 AND metric = 'ratio'")) == 2

    assert pqlab("gate", "decaps.toml", "--no-remeasure").returncode == 1
    [base] = query("SELECT DISTINCT build_id FROM results WHERE run_id = 1")
    shutil.rmtree(paths.cache() / "builds" / base["build_id"])
    done = pqlab("gate", "decaps.toml")
    assert (done.returncode, "is not in the cache" in " ".join(done.stdout.split())) == (1, True)


def test_the_keyword_fails_a_suite(pqlab, builds, tmp_path):
    (tmp_path / "pull.robot").write_text(
        "*** Settings ***\nLibrary    pqlab.keywords\n*** Test Cases ***\nNo Slower\n"
        f"    Build Should Not Be Slower    {builds[1]}    {builds[0]}    threshold=20%\n"
    )
    done = pqlab("run", "pull.robot")
    assert (done.returncode, "ML-KEM-512 decaps, slower" in done.stderr) == (1, True), done.stderr
