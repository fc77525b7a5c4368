"""Gates on libraries that are really built and timed. Each planted slowdown is far above any noise."""

import subprocess

import pytest

from pqlab.builds import driver
from pqlab.config import claims
from pqlab.config.lab import Lab
from pqlab.runner import gate
from pqlab.store import queries
from pqlab.store.database import Database

KEM, ANCHOR = "crypto_kem/ml-kem-512/clean/kem.c", "fail = PQCLEAN"
CLAIM = """[[claim]]
name = "No slower"
of = { metric = "cycles", operation = "decaps" }
against = "baseline"
at_most = 1.3
"""


def spin(count):
    return f"for (volatile int i = 0; i < {count}; i++) {{}}\n    {ANCHOR}"


@pytest.fixture
def night(pqlab, tmp_path):
    """Times the folder `mine`, and judges it. Returns the gate's exit status and words."""
    (tmp_path / "claim.toml").write_text(CLAIM)

    def run():
        done = pqlab("bench", "ML-KEM-512", "--build", "pqclean:portable@mine", "--count", 20, "--label", "n")
        assert done.returncode == 0, done.stderr
        done = pqlab("gate", "claim.toml")
        return done.returncode, " ".join(done.stdout.split()) + done.stderr

    return run


def commit(tree):
    git = ["git", "-C", tree, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *words], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:7]


def test_a_slow_commit_fails_until_it_is_accepted(night, pqlab, pqclean_copy, query, db, monkeypatch):
    tree = pqclean_copy("mine")
    good = commit(tree)
    night()
    (tree / KEM).write_text((tree / KEM).read_text().replace(ANCHOR, spin(1_000_000), 1))
    slow = commit(tree)
    assert night()[0] == 1
    status, said = night()
    assert status == 1 and "(pqclean:portable@mine, local) is" in said and "slower than in run 1" in said
    assert f"commit from {good} to {slow}" in said and "`pqlab runs accept 3`" in said
    assert [row["verdict"] for row in query("SELECT * FROM runs")] == ["inconclusive", "fails", "fails"]

    # A baseline's build that an upgrade has made useless leaves the stored figures to go by.
    monkeypatch.setattr("pqlab.runner.remeasure.PROTOCOL_VERSION", driver.PROTOCOL_VERSION + 1)
    with Database(db) as database:
        [judgement] = gate.judge(
            database, queries.find_run(database), claims.load(db.with_name("claim.toml")), lab=Lab()
        )
    assert judgement.verdict == "fails" and "made by another version of pqlab" in judgement.text

    # Still far slower than run 1, and so much faster than run 3 that a busy core cannot turn the verdict.
    (tree / KEM).write_text((tree / KEM).read_text().replace(spin(1_000_000), spin(400_000)))
    assert night()[0] == 1
    assert pqlab("runs", "accept", 3).returncode == 0
    assert night()[0] == 0


@pytest.fixture
def turns(pqclean_copy, tmp_path, monkeypatch):
    """A file that `mine` loads, with the turns that its decapsulation spins. At 1 it gives wrong answers."""
    loads = """static int turns = -1;
    if (turns < 0) fscanf(fopen(getenv("TURNS_FILE"), "r"), "%d", &turns);
    """
    headers = ("ml-kem-512/clean/kem.c", "#include", "#include <stdio.h>\n#include <stdlib.h>\n#include")
    body = loads + spin("turns").replace(ANCHOR, "fail = turns == 1 || PQCLEAN")
    pqclean_copy("mine", headers, ("ml-kem-512/clean/kem.c", ANCHOR, body))
    monkeypatch.setenv("TURNS_FILE", str(tmp_path / "turns"))
    (tmp_path / "turns").write_text("0")
    return tmp_path / "turns"


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_slowdown_in_a_file_that_both_builds_load_is_a_finding(night, turns, tmp_path, is_rebuilt):
    night()
    turns.write_text("1000000")
    if is_rebuilt:
        (tmp_path / "mine/common/unused.h").write_text("")
    status, said = night()
    assert status == 1 and "a file that it loads" in said, said
    assert ("again contradicts that" if is_rebuilt else "the same executable") in said


def test_a_build_that_is_wrong_when_it_is_measured_again_fails(night, turns, pqlab, query, tmp_path):
    night()
    (tmp_path / "mine/common/unused.h").write_text("")
    night()
    turns.write_text("1")
    done = pqlab("gate", "claim.toml")
    assert done.returncode == 1 and "is invalid" in done.stdout, done.stdout
    assert query("SELECT DISTINCT status FROM results WHERE metric = 'cycles'") == [{"status": "invalid"}]
