import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from gate.planted import cycles, goodput, store
from pqlab.model.verdicts import VerdictRow
from pqlab.runner.session import open_session
from pqlab.views import verdicts

WILD = (goodput("classical", [90, 20, 150], "a"), goodput("ppk", [30, 140, 95], "a"))
SHAPED = [
    goodput(name, [value, value + 0.1, value - 0.1], "a", bound="link")
    for name, value in (("classical", 89.7), ("ppk", 89.6), ("nested", 84.9))
]


def test_exit_statuses_and_outputs(db, pqlab, tmp_path):
    store(db, *SHAPED, label="shaped")
    store(db, *WILD)
    assert pqlab("gate", "ppk-is-free", "--run", "shaped").returncode == 0
    failed = pqlab("gate", "nesting-is-free", "--run", "1", "--junit", "j.xml", "--markdown", "m.md")
    assert failed.returncode == 1 and "FAILS  Nesting costs nothing" in failed.stdout
    assert "-5.4%" in ElementTree.parse(tmp_path / "j.xml").find("*/testcase/failure").text
    assert "| **fails** | Nesting costs nothing |" in (tmp_path / "m.md").read_text()
    assert pqlab("gate", "ppk-is-free").returncode == 3
    allowed = pqlab("gate", "ppk-is-free", "--allow-inconclusive", "--json")
    assert allowed.returncode == 0 and json.loads(allowed.stdout)["verdict"] == "inconclusive"
    refused = pqlab("gate", "ppk-is-free", "--junit", "results.db")
    assert refused.returncode == 2 and db.read_bytes().startswith(b"SQLite")


def test_the_drift_command(db, pqlab):
    for value in (100, 101, 100, 101, 150, 151):
        store(db, cycles(value))
    assert "Run 5: ML-KEM-768 encaps cycles (liboqs:avx2, local) moved +50%" in pqlab("drift").stdout
    assert [step["run_id"] for step in json.loads(pqlab("drift", "ml-kem-*", "--json").stdout)["steps"]] == [
        5
    ]


def test_users_text_stays_text_in_junit_and_markdown(tmp_path):
    rows = [VerdictRow("a|b <b>[x](y)\x1b", "inconclusive", "one\n*two*"), VerdictRow("c", "same", "")]
    for allowed, counts in ((False, ("1", "0")), (True, ("0", "1"))):
        verdicts.write_junit(rows, tmp_path / "j.xml", title="t", allow_inconclusive=allowed)
        suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
        assert (suite.get("failures"), suite.get("skipped")) == counts
        assert suite[0].get("name").startswith("a|b <b>[x](y)")
    verdicts.write_markdown(rows, tmp_path / "m.md", title="t")
    assert r"| a\|b \<b\>\[x\](y)" in (tmp_path / "m.md").read_text()
    assert r"one<br>\*two\* |" in (tmp_path / "m.md").read_text()


def run_suite(db, records, *calls):
    """Each call is a test of its own, in a run that has these records. Returns how it all ended."""
    tests = "".join(f"Test {number}\n    {call}\n" for number, call in enumerate(calls))
    suite = db.with_name("own.robot")
    suite.write_text(f"*** Settings ***\nLibrary    pqlab.keywords\n\n*** Test Cases ***\n{tests}")
    script = f"""
import pathlib, sys
from pqlab.config.lab import Lab
from pqlab.runner import suite_plan, suites
from pqlab.runner.session import Session
from pqlab.store.database import Database
db = pathlib.Path(sys.argv[1])
plan = suite_plan.plan([{str(suite)!r}], Lab())
sys.exit(suites.run(Session(Database(db), int(sys.argv[2]), db.parent), plan))"""
    with open_session(db) as session:
        session.record(records)
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(
            [sys.executable, "-c", script, db, str(session.run_id)], env=env, capture_output=True, check=False
        )
    ended = ElementTree.parse(db.with_name("output.xml")).findall(".//test/status")
    return done.returncode, [status.get("status") for status in ended]


def test_each_keyword_can_pass_and_fail(db):
    for value in (100, 100.1, 99.9, 100):
        store(db, cycles(value), goodput("ppk", [value, value + 0.1]))
    calls = {
        "Goodput Should Be Within    2%    of=ppk    against=classical": "PASS",
        "Goodput Should Be Within    2%    of=nested    against=classical": "FAIL",
        "Goodput Should Be At Least    85Mbit/s    of=ppk": "PASS",
        "Goodput Should Be At Least    0.99    of=nested    against=classical": "FAIL",
        "Result Should Be At Most    95cycles    of=ML-KEM-768    variant=avx2": "PASS",
        "Result Should Be At Most    95cycles    of=ML-KEM-768": "FAIL",
        "Result Should Be At Least    1.5    of=ML-KEM-768    against=variant=avx2": "PASS",
        "Result Should Be Within    5%    of=ML-KEM-768    against=baseline    variant=avx2": "FAIL",
        "Result Should Not Regress    2%    of=ML-KEM-768    variant=avx2": "PASS",
        "Result Should Not Regress    2%    of=ppk": "FAIL",
        "Claims Should Hold    ppk-is-free": "PASS",
        "Claims Should Hold    nesting-is-free": "FAIL",
    }
    records = (*SHAPED, cycles(90), cycles(200, variant="portable"))
    assert run_suite(db, records, *calls) == (1, list(calls.values()))


@pytest.mark.parametrize(("now", "ended"), [(386, "FAIL"), (900_000, "PASS")])
def test_a_rate_of_set_ups_regresses_downwards(db, now, ended):
    def rate(value):
        fields = {"operation": "handshake", "metric": "set_up_rate", "unit": "tunnel/s"}
        return goodput("ppk", [value * 0.999e-6, value * 1.001e-6], **fields)

    for value in (100_000, 100_100, 99_900, 100_000):
        store(db, rate(value))
    calls = [f"Result Should Not Regress    5%    of=ppk{more}" for more in ("", "    metric=set_up_rate")]
    assert run_suite(db, [rate(now)], *calls)[1] == [ended] * 2


def test_a_metric_with_no_direction_cannot_regress(db):
    other = goodput("ppk", [5, 5.001], metric="score", unit="points")
    store(db, other)
    assert run_suite(db, [other], "Result Should Not Regress    5%    of=ppk") == (2, ["FAIL"])


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ("Fail    Inconclusive: so its message says", 1),
        ("Fail    InputError: so its message says", 1),
        ("Measure Algorithms    ML-KEM-786", 2),
        ("Run Keyword And Ignore Error    Measure Algorithms    ML-KEM-786\n    Fail", 1),
        ("Run Keyword And Continue On Failure    Measure Algorithms    ML-KEM-786\n    Fail", 2),
        ("No Operation\n*** Settings ***\nSuite Setup    Begin Study    longest", 2),
        ("No Operation\n*** Settings ***\nSuite Teardown    Fail", 1),
    ],
)
def test_the_exit_status_comes_from_what_was_raised_and_not_from_its_words(db, call, status):
    assert run_suite(db, [], call)[0] == status


def test_an_inconclusive_keyword_makes_the_run_exit_3_unless_allowed(db):
    call = "Goodput Should Be Within    2%    of=ppk    against=classical"
    assert run_suite(db, WILD, call, f"{call}    allow_inconclusive=True") == (3, ["FAIL", "PASS"])
