"""Plans, budgets and resuming, with a suite whose tests only leave a mark."""

import json
import subprocess
import sys

import pytest

from pqlab.model.records import Step
from pqlab.runner import schedule
from pqlab.runner.schedule import Slot
from pqlab.store import steps
from pqlab.store.database import Database

SUITE = """
*** Settings ***
Library    OperatingSystem
*** Variables ***
${MARK}    usual
*** Test Cases ***
First
    [Tags]    estimate:1h
    Measure    first
Second
    [Tags]    estimate:1h
    Measure    second
    ${signal} =    Get Environment Variable    SIGNAL    0
    Evaluate    os.kill(os.getpid(), ${signal}), time.sleep(${signal})
Gate
    [Tags]    always    once    estimate:1s
    Measure    gate
*** Keywords ***
Measure
    [Arguments]    ${name}
    Append To File    done    ${name} ${MARK},
    ${run} =    Evaluate    pqlab.keywords.current.session()    modules=pqlab.keywords.current
    Evaluate    $run.record([pqlab.model.records.Result(kind='micro', platform='p', subject=$name, operation='o', metric='time', unit='s', value=1)])
"""  # noqa: E501


@pytest.fixture
def done(tmp_path):
    """What the tests have marked since it was last asked."""
    (tmp_path / "own.robot").write_text(SUITE)

    def read():
        text = (tmp_path / "done").read_text()
        (tmp_path / "done").write_text("")
        return text

    return read


def test_a_dry_run_takes_the_labs_night_and_touches_nothing(pqlab, tmp_path):
    machines = "".join(f'[machine.{n}]\nprofile = "riscv"\nssh = "{n}.invalid"\n' for n in "ab")
    (tmp_path / "lab.toml").write_text(f'{machines}[nightly]\nbudget = "3min"\nset = {{ trials = 2 }}\n')
    plan = json.loads(pqlab("run", "nightly", "--dry-run", "--json").stdout)
    assert [step["place"] for step in plan["steps"] if step["name"] == "nightly: Falcon"] == ["a", "b"]
    assert 120 < plan["seconds"] <= 180 and {step["state"] for step in plan["steps"]} == {
        "planned",
        "left out",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["lab.toml"]
    (tmp_path / "lab.toml").write_text("[nightly]\nset = { trails = 2 }\n")
    assert 'lab.toml, nightly, set: unknown suite variable "trails"' in pqlab("run", "nightly").stderr


def test_what_a_budget_left_out_has_its_turn_next(pqlab, done, query):
    assert pqlab("run", "own.robot", "--budget", "90min").returncode == 0
    assert done() == "first usual,gate usual,"
    assert "Second" in query("SELECT text FROM notice")[0]["text"]
    assert (
        "(a guess)" not in pqlab("run", "own.robot", "--dry-run").stdout.partition("First")[2].split("\n")[0]
    )
    pqlab("run", "own.robot", "--budget", "90min")  # The first is now known to be quick.
    assert done() == "first usual,second usual,gate usual,"


def test_platforms_run_side_by_side_and_the_longest_waiting_goes_first(tmp_path):
    def slot(name, lane):
        return Slot(Step(name=name, place=lane or "all", settings="", estimate=10), lane)

    slots = [slot("x", "a"), slot("y", "a"), slot("x", "b"), slot("z", None)]
    assert schedule.seconds(slots) == 30
    with Database(tmp_path / "results.db", create=True) as db:
        had_its_turn = Step(name="x", place="a", settings="", estimate=10, state="passed", seconds=10)
        steps.save(db, db.begin_run(label=None, command=[], seed=0), [had_its_turn])
        assert [each.step.state for each in schedule.fitted(db, slots, 20)] == ["left out", *["planned"] * 3]


@pytest.mark.parametrize(("signal", "status"), [("9", -9), ("15", 130)])
def test_a_resumed_run_measures_what_it_lacks_with_its_own_settings(pqlab, done, query, signal, status):
    assert pqlab("run", "own.robot", "--set", "MARK=mine", env={"SIGNAL": signal}).returncode == status
    assert done() == "first mine,second mine,"
    assert json.loads(pqlab("show", "--json").stdout)["run"]["state"] == "interrupted"
    assert "other settings" in pqlab("run", "own.robot", "--resume", "--set", "MARK=other").stderr
    assert pqlab("run", "own.robot", "--resume").returncode == 0
    assert done() == "second mine,gate mine,"
    assert [
        tuple(row.values()) for row in query("SELECT run_id, subject FROM results ORDER BY result_id")
    ] == [(1, name) for name in ("first", "second", "gate")]
    assert "nothing to resume" in pqlab("run", "own.robot", "--resume").stderr


def test_each_of_several_platforms_has_its_own_steps(pqlab, done, query, tmp_path):
    (tmp_path / "lab.toml").write_text("[machine.a]\n[machine.b]\n")
    assert pqlab("run", "own.robot", "--platform", "a", "--platform", "b").returncode == 0
    assert sorted(done().split(",")) == ["", *["first usual"] * 2, "gate usual", *["second usual"] * 2]
    assert [row["place"] for row in query("SELECT place FROM step WHERE state = 'passed'")] == [
        *"abab",
        "a, b",
    ]


def test_help_imports_nothing_heavy():
    script = (
        "import sys, pqlab.cli; print(*{'scipy', 'plotly', 'robot', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    paths = f"import sys; sys.path[:] = {sys.path!r}; "
    assert subprocess.check_output([sys.executable, "-c", paths + script], text=True) == "\n"
