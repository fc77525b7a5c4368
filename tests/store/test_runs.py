"""Looking after runs, through the commands."""

import json
import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from pqlab.cli import app
from pqlab.model.errors import InputError
from pqlab.model.records import Check, Step
from pqlab.runner.session import open_session
from pqlab.store import queries, steps
from pqlab.store.database import Database
from report import made_up

GOOD = made_up.micro()
BROKEN = replace(GOOD, status="failed", reason="It crashed.", value=None, samples=())
WRONG = Check(
    **{"name": "acvp", "verdict": "fail", "passed": 0, "total": 1, "detail": "case 1 differs"},
    **{"cases": "file", "subject": GOOD.subject, "build_id": GOOD.build_id},
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["pqlab", "run"])  # A run stores its command.
    return tmp_path / "results.db"


@pytest.fixture
def store(path):
    def run(*records, label="nightly"):
        with open_session(path, label=label) as session:
            session.record(records)

    return run


def command(*words, typed=None):
    return CliRunner().invoke(app, words, input=typed, catch_exceptions=False)


def verdicts():
    header, _, *lines = command("list", "runs").stdout.strip("\n").splitlines()
    start, end = header.index("Verdict"), header.index("Results")
    return [line[start:end].strip() for line in lines]


def test_the_list_has_a_header_and_each_runs_verdict(store, path):
    for records in ([GOOD], [BROKEN], [GOOD, BROKEN], [], [GOOD], [GOOD], [GOOD], [GOOD]):
        store(*records)
    with Database(path) as db:
        db.add_verdict(5, "holds")
        for verdict in ("fails", "holds"):
            db.add_verdict(6, verdict)
        steps.save(db, 8, [Step(name="T", place="local", settings="", estimate=1, state="failed")])
        db.begin_run(label=None, command=[], seed=0)
    command("runs", "accept", "6")
    command("runs", "retract", "7")
    assert verdicts() == [
        *("ok", "fails", "fails", "nothing measured", "holds", "fails, accepted", "retracted", "fails"),
        "interrupted",
    ]


def test_a_run_in_which_all_failed_is_not_listed_as_complete(store):
    store(BROKEN)
    listed = json.loads(command("list", "runs", "--json").stdout)["runs"]["1"]
    assert "Z  nightly  fails  1 failed  pqlab" in listed


def test_a_comparison_is_listed_with_its_worst_verdict(store):
    for found in (["faster", "slower", "inconclusive"], ["same", "inconclusive"], ["same", "faster"]):
        store(*(replace(GOOD, metric="ratio", unit="ratio", details={"verdict": each}) for each in found))
    assert verdicts() == ["fails", "inconclusive", "holds"]


def test_the_list_says_how_many_runs_it_leaves_out(store):
    for _ in range(22):
        store()
    assert "the 2 before these" in command("list", "runs").stdout
    assert len(json.loads(command("list", "runs", "--all", "--json").stdout)["runs"]) == 22


def test_only_a_finished_run_with_results_is_accepted_and_the_last_word_holds(store, path, query):
    for record in (GOOD, GOOD, BROKEN):
        store(record)
    with pytest.raises(InputError, match="no ok result"):
        command("runs", "accept", "nightly")
    with open_session(path) as session:
        session.record([GOOD])
        for action in (["accept"], ["retract"], ["delete", "--yes"]):
            with pytest.raises(InputError, match=r"has not finished|still going on"):
                command("runs", *action, "4")
    accepted = "SELECT run_id FROM runs WHERE accepted_at NOT NULL"
    command("runs", "accept", "2")
    command("runs", "accept", "1")
    assert query(accepted) == [{"run_id": 1}]
    command("runs", "accept", "1", "--undo")
    assert query(accepted) == []


def test_a_label_and_a_note_can_be_changed_and_an_acceptance_does_not_move(store, query):
    store(GOOD)
    command("runs", "accept", "1")
    command("runs", "label", "nightly", "release")
    command("runs", "note", "release", "The fan\nwas off.")
    assert query("SELECT label, note, accepted_at FROM runs") == [
        {"label": "release", "note": "The fan\nwas off.", "accepted_at": None}
    ]
    assert all("The fan was off." in command(*words).stdout for words in (["show"], ["list", "runs"]))
    for action in ("label", "note"):
        command("runs", action, "1", "")
    assert query("SELECT label, note FROM runs") == [{"label": None, "note": None}]


@pytest.mark.parametrize("label", ["a\nb", "a\r", "a\x1b[2J", "a\u2028b", "a\udcff", "a" * 501])
def test_a_label_is_one_line_of_text(store, label):
    store(GOOD, label="Überprüfung 夜\N{NO-BREAK SPACE}1")
    with pytest.raises(InputError, match=r"line break|over the limit"):
        store(GOOD, label=label)
    with pytest.raises(InputError, match=r"line break|over the limit"):
        command("runs", "label", "1", label)


def test_a_retracted_run_is_kept_and_used_by_nothing(store, path, query):
    store(GOOD)
    store(replace(GOOD, build_id="later"), WRONG)
    assert verdicts() == ["fails", "fails"]
    assert "No longer counts: ML-KEM-768 failed acvp in run 2" in command("runs", "retract", "2").stdout
    assert verdicts() == ["ok", "retracted"]
    for view in ("results", "checks"):
        assert query(f"SELECT * FROM {view} WHERE run_id = 2") == []
    assert query("SELECT DISTINCT result_id FROM samples") == [{"result_id": 1}]
    for words in (["show"], ["show", "nightly"]):
        assert command(*words).stdout.startswith("Run 1 ")
    assert re.match("Run 2 was retracted.*ML-KEM-768", command("show", "2").stdout, re.DOTALL)
    for words in (["export"], ["report"], ["publish", "bundle"], ["runs", "accept"]):
        with pytest.raises(InputError, match="run 2 was retracted"):
            command(*words, "2")
    with Database(path) as db:
        assert queries.baseline_builds(db) == {GOOD.build_id}
    command("runs", "retract", "2", "--undo")
    assert verdicts() == ["fails", "fails"]


def test_a_retracted_run_is_no_baseline_and_in_no_trend(store, path):
    store(made_up.micro(value=12_345.0))
    for _ in range(2):
        store(GOOD)
    gate = ("gate", "no-regression", "--no-remeasure")
    assert command(*gate).exit_code == 1
    assert "12.3 kcycles" in (path.parent / command("report").stdout.strip()).read_text()
    command("runs", "retract", "1")
    assert command(*gate).exit_code != 1
    assert "12.3 kcycles" not in (path.parent / command("report").stdout.strip()).read_text()
    for words in (["diff", "1", "3"], [*gate, "--baseline", "1"], [*gate, "--run", "1"]):
        with pytest.raises(InputError, match="run 1 was retracted"):
            command(*words)


def test_an_accepted_runs_builds_stay_in_the_cache(store, path):
    for build_id in ("accepted", "slow", "slower"):
        store(replace(GOOD, build_id=build_id))
    command("runs", "accept", "1")
    with Database(path) as db:
        assert queries.baseline_builds(db) == {"accepted", "slower"}


def test_delete_asks_first_and_an_id_is_never_used_again(store, query):
    for _ in range(3):
        store(GOOD)
    for typed in ("", "\n", "n\n"):
        assert command("runs", "delete", "3", typed=typed).exit_code == 1
    assert len(query("SELECT * FROM runs")) == 3
    command("runs", "delete", "3", typed="y\n")
    command("runs", "delete", "1", "--yes")
    store(GOOD)
    assert query("SELECT run_id FROM results") == [{"run_id": 2}, {"run_id": 4}]
    assert len(query("SELECT * FROM samples")) == 2 * GOOD.n
