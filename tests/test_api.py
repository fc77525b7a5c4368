import pandas
import pytest

import pqlab
from gate.planted import cycles, goodput, store

SWEEP = {"window": [5, 40], "rotate": "50ms", "load": "1Mbit/s", "runs": 2, "seconds": 2}


@pytest.fixture
def db(tmp_path):
    path = tmp_path / "results.db"
    store(path, cycles(100), goodput("ppk", [90, 92]), label="monday")
    store(path, cycles(110), label="tuesday")
    return path


def test_results_and_samples_go_into_pandas_as_they_are(db, query):
    with pqlab.open(db) as results:
        frame, samples = pandas.DataFrame(results.results()), pandas.DataFrame(results.samples(subject="PPK"))
        assert [run["label"] for run in results.runs()] == ["monday", "tuesday"]
    view = pandas.DataFrame(query("SELECT * FROM results"))
    assert set(view.columns) <= set(frame.columns)
    same = ["result_id", "label", "subject", "metric", "n", "value", "ci_low", "status"]
    assert frame[same].equals(view[same])
    assert samples["value"].tolist() == [90e6, 92e6]


def test_runs_and_selectors_choose(db):
    with pqlab.open(db) as results:
        assert [row["run_id"] for row in results.results(subject="ML-KEM-*")] == [1, 2]
        assert [row["run_id"] for row in results.results("tuesday")] == [2]
        assert [row["metric"] for row in results.results(label="monday")] == ["cycles", "goodput"]
        with pytest.raises(pqlab.PqlabError, match='Did you mean "subject"'):
            results.results(subjct="ppk")


def test_reading_changes_nothing_and_leaves_out_a_retracted_run(db, request):
    request.getfixturevalue("pqlab")("runs", "retract", 1)
    before = db.read_bytes()
    with pqlab.open(db) as results:
        assert {row["run_id"] for row in results.results()} == {2}
    assert db.read_bytes() == before


def test_a_measurement_is_the_commands(tmp_path, request, query):
    done = pqlab.measure("simulate", db=tmp_path / "results.db", seed=7, label="python", **SWEEP)
    words = ["--window", "5,40", "--rotate", "50ms", "--load", "1Mbit/s", "--runs", 2, "--seconds", 2]
    assert request.getfixturevalue("pqlab")("simulate", "--seed", 7, *words).returncode == 0
    by_command = [row["value"] for row in query("SELECT value FROM results WHERE run_id = 2")]
    assert (done.run_id, done.problems) == (1, [])
    assert by_command and [row["value"] for row in done.results] == by_command


def test_what_gave_nothing_is_a_problem(tmp_path, built):
    built("openssl")
    done = pqlab.measure("bench", algorithms="Falcon-512", builds="openssl", db=tmp_path / "results.db")
    assert "Nothing was measured of Falcon-512." in done.problems


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        ("benchmark", {}, 'Did you mean "bench"'),
        ("bench", {"algorithms": "ML-KEM-768", "bulds": "liboqs"}, 'Did you mean "builds"'),
        ("bench", {"algorithms": "ML-KEM-768", "count": 0}, "count: input should be greater"),
        ("compare", {"base": "liboqs"}, 'the option "new" is missing'),
    ],
)
def test_bad_input_is_refused_before_a_run_is_begun(tmp_path, command, options, said):
    with pytest.raises(pqlab.PqlabError, match=said):
        pqlab.measure(command, db=tmp_path / "results.db", **options)
    assert not (tmp_path / "results.db").exists()
