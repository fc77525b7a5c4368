"""A new measurement is one folder. These tests add one to a copy of pqlab, and edit nothing."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CLAIM = '[[claim]]\nname = "steady"\nof = { kind = "toy" }\nagainst = "baseline"\nat_least = 0.9\n'


@pytest.fixture
def command(pqlab, tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "harness", copy / "harness")
    for folder in ("micro", "tunnels", "platforms", "suites", "reports"):
        (copy / folder).symlink_to(ROOT / folder)
    shutil.copytree(HERE / "toy", copy / "harness/pqlab/measurements/toy")

    def run(*words, status=0):
        done = pqlab(*words, "--db", "toy.db", env={"PYTHONPATH": str(copy / "harness")})
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


def test_it_shows_everywhere(command, tmp_path):
    assert "How many a second" in command("toy", "--help")
    assert "widget/s" in command("toy", "lathe", "--seed", 1)
    command("toy", "lathe", "--pace", 400, "--seed", 2)

    [line] = [line for line in command("show").splitlines() if "widget/s" in line]
    assert "lathe" in line and "400" in line and "no evidence" in line

    [pair] = json.loads(command("diff", 1, 2, "--json"))["results"]
    assert (pair["finding"], pair["ratio"]) == ("slower", pytest.approx(0.4, rel=0.01))
    assert "lathe" in command("diff", 1, 2)

    (tmp_path / "claims.toml").write_text(CLAIM)
    assert "slower than in run 1" in " ".join(command("gate", "claims.toml", status=1).split())

    [row] = csv.DictReader(io.StringIO(command("export")))
    assert (row["kind"], row["metric"], row["n"]) == ("toy", "widget_rate", "8")

    page = (tmp_path / command("report").strip()).read_text()
    assert (
        "1 result got slower: lathe" in page
    )  # by the nightly threshold of its kind, and its metric's direction
    assert "widget/s" in page[page.index("<main>") : page.index("</main>")]

    command("publish", "bundle", 2)
    tables = [path.read_text() for path in (tmp_path / "bundle/tables").glob("*.csv")]
    assert any("lathe" in table and "widget/s" in table for table in tables)


def test_its_bundle_verifies_and_its_export_is_imported(command, pqlab, tmp_path):
    command("toy", "lathe")
    command("publish", "bundle")
    env = {"PYTHONPATH": str(tmp_path / "checkout/harness")}
    assert pqlab("verify", "bundle", env=env).returncode == 0
    command("export", "--out", "run.csv")
    assert "widget/s" in pqlab("import", "run.csv", "--db", "other.db", env=env).stdout
    assert "widget/s" in pqlab("show", "--db", "toy.db").stdout  # even in a pqlab that lacks the folder


def test_bad_options_are_refused_before_a_run_is_begun(command, tmp_path):
    command("toy", "lathe", "--pace", "quick", status=2)
    assert not (tmp_path / "toy.db").exists()
