"""The suite `quick`, from a wheel, away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHORT = [
    word
    for setting in ("ANSWER_TIME_LIMIT=0.05s", "TIME_LIMIT=0.05s", "SECONDS=1", "TRIALS=1", "RATE=10Mbit/s")
    for word in ("--set", setting)
]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return {"PYTHONPATH": str(folder / "site")}


def test_quick_measures_cycles_and_tunnels_and_writes_the_report(pqlab, query, built, installed, tmp_path):
    built("liboqs"), built("liboqs:portable")
    done = pqlab("run", *SHORT, "--label", "first", env=installed)
    assert done.returncode == 0, done.stdout + done.stderr
    micro = query("SELECT * FROM results WHERE metric = 'cycles' AND variant = 'portable' AND status = 'ok'")
    assert (
        len([r for r in micro if r["operation"] not in ("client", "server") and r["evidence"] == "full"])
        == 15
    )
    tunnels = {r["subject"]: r["status"] for r in query("SELECT * FROM results WHERE metric = 'goodput'")}
    assert tunnels == dict.fromkeys(
        ["plain", "classical", "ppk", "nested"], "skipped" if os.geteuid() else "ok"
    )
    assert "Report: reports/out/1/report.html" in done.stdout
    assert "Falcon-512" in (tmp_path / "reports/out/1/report.html").read_text()
    assert (tmp_path / "reports/out/1/log.html").exists()

    shown = json.loads(pqlab("show", "first", "--json", env=installed).stdout)
    assert len(shown["results"]) == len(query("SELECT * FROM results"))
    assert "first" in pqlab("list", "runs", env=installed).stdout


def test_the_wheel_carries_all_that_is_shipped(installed):
    tracked = subprocess.run(
        ["git", "ls-files", "micro", "tunnels", "platforms", "suites", "reports"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    if tracked.returncode:
        pytest.skip("this is no git checkout")
    data = Path(installed["PYTHONPATH"], "pqlab/data")
    assert [name for name in tracked.stdout.splitlines() if not (data / name).exists()] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quik"], 'Did you mean "quick"'),
        (["run", "--set", "TRAILS=1"], 'Did you mean "TRIALS"'),
        (["run", "--set", "TRIALS"], "NAME=VALUE"),
        (["run", "conformance", "--set", "BUILDS=liboqz"], 'Did you mean "liboqs"'),
        (["show"], "there is no such database"),
        (["list", "scenario"], 'Did you mean "scenarios"'),
    ],
)
def test_bad_usage_exits_2_with_the_nearest_names(pqlab, arguments, message):
    done = pqlab(*arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_list_and_doctor_set_nothing_up(pqlab, tmp_path):
    empty = {"PQLAB_CACHE": str(tmp_path / "cache")}
    listed = json.loads(pqlab("list", "--json", env=empty).stdout)
    assert {"quick", "micro"} <= set(listed["suites"])
    assert "ppk" in listed["scenarios"]
    findings = json.loads(pqlab("doctor", "--json", "--no-self-test", env=empty).stdout)
    assert "CPU" in [finding["what"] for finding in findings]
    assert list(tmp_path.iterdir()) == []


def test_a_users_suite_runs_under_plain_robot(built, query, tmp_path):
    built("liboqs")
    (tmp_path / "mine.robot").write_text(
        "*** Settings ***\nLibrary    pqlab.keywords\n*** Test Cases ***\nSmall Enough\n"
        "    Measure Algorithms    ML-KEM-768    count=5\n"
        "    Result Should Be At Most    1200B    of=ML-KEM-768    metric=public_key_size\n"
    )
    robot = [sys.executable, "-m", "robot", "--pythonpath", ROOT / "harness", "mine.robot"]
    done = subprocess.run(robot, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert query("SELECT DISTINCT subject FROM results") == [{"subject": "ML-KEM-768"}]
