"""How a run of suites ends, with a suite whose tests store made-up figures."""

import pytest

from pqlab.store.database import Database

SUITE = """
*** Settings ***
Library    pqlab.keywords
*** Variables ***
${SECOND}    1000
${THIRD}    1000
*** Test Cases ***
First
    [Tags]    estimate:1s
    Measure    first    1000
    Nothing Should Regress    1%    subject=*
Second
    [Tags]    estimate:1h
    Measure    second    ${SECOND}
Gate
    [Tags]    always    estimate:1s
    Nothing Should Regress    1%
    [Teardown]    Measure    third    ${THIRD}
*** Keywords ***
Measure
    [Arguments]    ${name}    ${value}
    IF    not $value    RETURN
    ${run} =    Evaluate    pqlab.keywords.current.session()    modules=pqlab.keywords.current
    Evaluate    $run.record([pqlab.model.records.Result(kind='micro', platform='local', subject=$name, operation='o', metric='instructions', unit='instructions', value=${value}, ci_low=${value}, ci_high=${value})])
"""  # noqa: E501


@pytest.fixture
def night(pqlab, tmp_path):
    """Returns the exit status and the words of one more night. The first has been run."""
    (tmp_path / "nightly.robot").write_text(SUITE)

    def run(*words):
        done = pqlab("run", "nightly.robot", *words)
        return done.returncode, " ".join(done.stdout.split())

    assert run()[1].endswith("Verdict of run 1: holds.")
    return run


def test_a_night_ends_with_its_verdict_and_starting_it_again_does_not_change_that(night, query):
    assert night()[0] == 0
    status, said = night("--set", "SECOND=1080")
    assert status == 1 and "second o instructions (local) is 8.0% slower than in run 1" in said
    assert said.endswith("`pqlab runs accept 3`. Verdict of run 3: fails.")
    assert night("--resume")[0] == 1
    assert [row["verdict"] for row in query("SELECT * FROM runs")] == ["holds", "holds", "fails"]


@pytest.mark.parametrize("dropped", ["second", "third"])
def test_what_no_test_measured_fails_the_night(night, dropped):
    status, said = night("--set", f"{dropped}=")
    assert status == 1 and said.count(f"{dropped} o instructions (local) is missing") == 1, said


def test_what_the_budget_left_out_leaves_the_night_open(night, tmp_path):
    with Database(tmp_path / "results.db") as db:
        db.connection.execute("UPDATE step SET seconds = 3600 WHERE name LIKE '%Second'")
    status, said = night("--budget", "10min")
    assert status == 3 and "The budget left its test out." in said
    assert said.endswith("Verdict of run 2: inconclusive.")
