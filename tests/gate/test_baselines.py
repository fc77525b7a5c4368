"""Which run is the baseline, and what a run must have of it."""

import json
import random
from xml.etree import ElementTree

import pytest

from gate.planted import accept, broken, cycles, goodput, judge, store
from pqlab.analysis import baselines
from pqlab.analysis.history import History
from pqlab.model.errors import InputError
from pqlab.model.records import Provenance
from pqlab.store.database import Database

SLOWER = {"of": {"metric": "cycles"}, "against": "baseline", "at_most": 1.05}
STEADY = [1000, 1002, 999, 1001, 998, 1000]


def nights(db, values, label="nightly", baseline=None, **fields):
    """Each is judged as it is stored."""
    found = []
    for value in values:
        store(db, cycles(value, **fields), label=label)
        found.append(judge(db, baseline, **SLOWER).verdict)
    return found


def baseline_runs(db, baseline=None):
    return [finding.against and finding.against.run_id for finding in judge(db, baseline, **SLOWER).findings]


@pytest.mark.parametrize(("label", "baseline"), [("nightly", None), (None, None), ("nightly", "nightly")])
def test_a_regression_fails_until_it_is_mended_or_accepted(db, label, baseline):
    nights(db, STEADY, label)
    assert nights(db, [1100] * 25, label, baseline) == ["fails"] * 25
    assert nights(db, [1000, 1100], label, baseline) == ["holds", "fails"]
    accept(db, 33)
    assert judge(db, baseline, **SLOWER).verdict == "holds"
    assert nights(db, [1100, 1200], label, baseline) == ["holds", "fails"]


def test_good_slow_slow_fails_twice_with_no_history(db):
    assert nights(db, [1000, 2000, 2000, 2000]) == ["inconclusive", "fails", "fails", "fails"]


def test_small_slowdowns_add_up(db):
    chance = random.Random(3)
    verdicts = []
    for night in range(11):
        store(db, cycles(1000 * 1.005**night * chance.gauss(1, 0.002), counter="calibrated"), label="nightly")
        verdicts.append(judge(db, **SLOWER | {"at_most": 1.01}).verdict)
    assert verdicts[-4:] == ["fails"] * 4


def test_a_gain_that_is_lost_again_is_a_regression_however_long_ago_it_came(db):
    nights(db, [*STEADY, *(value / 2 for value in STEADY)])
    assert nights(db, [1000] * 25) == ["fails"] * 25


def test_one_lucky_night_or_a_failed_one_is_no_gain(db):
    assert nights(db, [*STEADY, 500, 1000])[-1] == "holds"
    store(db, cycles(500, build_id="cheat"), broken(cycles(1, "Kyber768")), label="nightly")
    assert judge(db, **SLOWER).verdict == "fails"
    assert nights(db, [1000]) == ["holds"]


def test_plain_noise_seldom_fails_a_night(db):
    chance, claim = random.Random(4), {"of": {"metric": "goodput"}, "against": "baseline", "at_least": 0.95}
    failed = 0
    for _ in range(40):
        levels = [chance.lognormvariate(6, 0.03) for _ in range(5)]
        store(db, *(goodput(f"s{n}", [level, level * 1.001]) for n, level in enumerate(levels)), label="n")
        failed += judge(db, **claim).verdict == "fails"
    assert failed <= 2


def test_no_other_label_comparison_or_killed_run_is_a_baseline(db):
    store(db, cycles(2000), label="pull-17")
    store(db, cycles(2000), Provenance("job", "compare b against a on local", {}), label="nightly")
    store(db, cycles(2000), label="nightly", killed=True)
    store(db, cycles(1000), label="nightly")
    store(db, cycles(2000))
    store(db, cycles(2000, params={"source": "../mine"}), label="nightly")
    assert [baseline_runs(db, name) for name in (None, "nightly", "pull-17", "5")] == [[4], [4], [1], [5]]
    with pytest.raises(InputError, match="the run being judged"):
        judge(db, "6", **SLOWER)
    with Database(db) as database:
        database.set_retracted(4)
    assert baseline_runs(db) == [None]


def test_a_new_counter_begins_a_new_history(db):
    nights(db, STEADY)
    assert nights(db, [1500, 1500, 3000], counter="calibrated")[::2] == ["inconclusive", "fails"]
    assert baseline_runs(db) == [7]


def test_a_disturbed_baseline_gives_way_to_the_same_build_only(db):
    store(db, cycles(1400, build_id="a", details={"disturbed": True}))
    for build_id in "baa":
        store(db, cycles(1000, build_id=build_id))
    assert baseline_runs(db) == [3]


def test_the_builds_to_keep_are_the_baselines(db):
    for build_id in "abcd":
        store(db, cycles(1000, build_id=build_id), label="nightly")
    with Database(db) as database:
        assert baselines.builds(History(database)) == {"a"}
        database.set_accepted(3)
        assert baselines.builds(History(database)) == {"c"}


def test_what_a_killed_run_lacks_never_passes(db, pqlab, tmp_path):
    for value in STEADY:
        store(db, cycles(value), cycles(value, "Kyber768"), label="nightly")
    store(db, cycles(990), label="nightly", killed=True)
    outputs = ["--junit", "j.xml", "--markdown", "m.md"]
    done = pqlab("gate", "no-regression", "--allow-inconclusive", "--json", *outputs)
    lacking = (
        "Kyber768 encaps cycles (liboqs:avx2, local) is missing, and run 6 has it. The run did not finish."
    )
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "fails")
    assert lacking in ElementTree.parse(tmp_path / "j.xml").find("*/testcase/failure").text
    assert "| **fails** |" in (summary := (tmp_path / "m.md").read_text()) and lacking in summary


@pytest.mark.parametrize(
    "other", [{"variant": "portable"}, {"params": {"source": "../mine"}}, {"params": {"message_bytes": 64}}]
)
def test_a_result_that_came_after_the_baseline_is_missed_until_that_is_accepted(db, other):
    nights(db, STEADY)
    store(db, cycles(1000), cycles(1000, **other), label="nightly")
    assert nights(db, [1000] * 7) == ["fails"] * 7
    accept(db, 14)
    assert nights(db, [1000]) == ["holds"]


def test_a_limit_cannot_hold_for_a_part_of_a_run(db, pqlab, tmp_path):
    store(db, cycles(1000), killed=True)
    (tmp_path / "c.toml").write_text('[[claim]]\nname = "c"\nof = { subject = "*" }\nat_most = "2kcycles"')
    done = pqlab("gate", "c.toml", "--allow-inconclusive")
    assert done.returncode == 3 and "may lack results" in done.stdout


def test_a_skipped_result_is_missing_with_its_reason(db):
    store(db, cycles(1000), cycles(1000, "Kyber768"))
    store(db, cycles(500), broken(cycles(1, "Kyber768"), "skipped"))
    judgement = judge(db, **SLOWER)
    assert judgement.verdict == "fails" and "Now it was skipped: a planted fault" in judgement.text


def test_runs_with_no_label_owe_nothing_to_unrelated_ones(db, monkeypatch):
    for subject, value in (("Kyber768", 1000), ("ML-KEM-768", 1000), ("ML-KEM-768", 500)):
        monkeypatch.setattr("sys.argv", ["pqlab", "bench", subject])
        store(db, cycles(value, subject))
    assert judge(db, **SLOWER).verdict == "holds"


@pytest.mark.parametrize(("value", "verdict"), [(1100, "holds"), (3000, "inconclusive")])
def test_the_same_executable_does_not_excuse_a_disturbed_figure_that_is_far_off(db, value, verdict):
    same = {"build_id": "a", "counter": "calibrated"}
    store(db, cycles(1000, **same))
    store(db, cycles([value * 0.9, value, value * 1.1], details={"disturbed": True}, **same))
    assert judge(db, **SLOWER).verdict == verdict
