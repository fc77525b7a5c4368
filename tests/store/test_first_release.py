"""What the first release wrote opens whole.

first-release.tar.xz is never made again. In an empty folder, that release ran:

    pqlab bench ML-KEM-768 Kyber768 --build liboqs:avx2 --build liboqs:portable --against ML-KEM-768
        --time-limit 0.02s --label nightly
    pqlab compare liboqs:portable liboqs:avx2 ML-KEM-768 --time-limit 0.1s --label $'two\\nlines'
    pqlab tunnel classical ppk --rate 20Mbit/s --seconds 1 --trials 2 --label tunnels
    pqlab publish bundle 1 2 3
    pqlab export 1 --out one.json    # and likewise one.csv, two.json, two.csv and tunnels.json
"""

import contextlib
import json
import sqlite3
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pqlab.builds.contents import file_hash
from pqlab.cli import app
from pqlab.exchange.bundle import manifest, verifying
from pqlab.model.errors import PqlabError
from pqlab.store import queries
from pqlab.store.database import Database

FIGURES = "subject, operation, library, variant, metric, unit, counter, n, value, ci_low, ci_high, status"


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("first-release.tar.xz")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def command(*words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def rows(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


def contains(whole, part):
    """Whether every key of `part` is in `whole`, with its value, at every depth."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_its_database_keeps_every_row_and_every_reader_works():
    views = [f"SELECT * FROM {view} ORDER BY 1, 2, 3" for view in ("results", "samples", "series", "checks")]
    before = [rows("results.db", sql) for sql in views]
    raw = rows("results.db", "SELECT name FROM raw_output")
    assert all(before) and "two lines" in command("list", "runs")
    assert contains([rows("results.db", sql) for sql in views], before)
    for run, name in (("1", "one"), ("2", "two"), ("3", "tunnels")):
        exported = json.loads(command("export", run, "--format", "json"))
        assert contains(exported, json.loads(Path(f"{name}.json").read_text()))
    with Database(Path("results.db")) as db:
        assert sum(len(list(queries.raw_outputs(db, run))) for run in queries.runs(db)) == len(raw)
    assert "72.7 kcycles" in command("show", "nightly", "--all")
    assert "Mbit/s" in command("show", "tunnels")
    assert "72.7 kcycles" in Path(command("report", "1", "2", "3").strip()).read_text()


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        *(("one.json", "1"), ("one.csv", "1"), ("two.json", "2"), ("two.csv", "2"), ("tunnels.json", "3")),
        *(("results.db", "1, 2, 3"), ("bundle", "1, 2, 3")),
    ],
)
def test_what_it_wrote_is_imported_whole(name, runs):
    def figures(path, condition):
        chosen = f"FROM results WHERE {condition}"
        samples = f"SELECT value FROM samples WHERE result_id IN (SELECT result_id {chosen})"
        found = [*rows(path, f"SELECT {FIGURES} {chosen}"), *rows(path, samples)]
        return Counter(tuple(row.values()) for row in found)

    digest = file_hash(Path("results.db"))
    command("import", name, "--db", "mine.db")
    assert figures("mine.db", "true") == figures("results.db", f"run_id IN ({runs})")
    assert "Nothing is new" in command("import", name, "--db", "mine.db")
    assert file_hash(Path("results.db")) == digest


def test_its_bundle_holds_even_after_it_was_read():
    for words in (["report"], ["show"], ["list", "runs"]):
        command(*words, "--db", "bundle/results.db")
    with pytest.raises(PqlabError, match="belongs to a bundle"):
        command("runs", "note", "1", "Mine.", "--db", "bundle/results.db")
    assert command("verify", "bundle").startswith("HOLDS")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("data/results.csv", "72745.", "62745."),
        ("figures/micro-keygen-key-exchange-on-local.csv", "72745.", "62745."),
        ("figures/comparison-key-exchange-on-local-speed-against-size.csv", "139248.", "129248."),
        ("tables/micro-key-exchange-the-numbers-on-local.csv", "72.7 k", "62.7 k"),
        ("tables/micro-key-exchange-the-numbers-on-local.tex", "72.7 k", "62.7 k"),
    ],
)
def test_a_changed_number_in_its_bundle_fails_even_under_a_new_manifest(name, old, new):
    path = Path("bundle", name)
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    manifest.write(Path("bundle"), [1, 2, 3], {})
    assert (name, "fails") in [(row.name, row.verdict) for row in verifying.verify(Path("bundle")).faults]


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE sample SET value = value + 1 WHERE (result_id, seq) = (1, 0)",
        "DROP VIEW series; CREATE VIEW series AS SELECT result_id, seq, x, value FROM point WHERE seq < 9",
    ],
)
def test_a_changed_database_in_its_bundle_fails_even_under_a_new_manifest(script):
    sqlite3.connect("bundle/results.db").executescript(script).connection.close()
    manifest.write(Path("bundle"), [1, 2, 3], {})
    assert "results.db" in [row.name for row in verifying.verify(Path("bundle")).faults]
