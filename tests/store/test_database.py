import contextlib
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

from pqlab.model.errors import InputError, PqlabError
from pqlab.model.records import Check, Point, RawOutput, Result, Sample
from pqlab.runner.session import open_session
from pqlab.store import database, queries
from pqlab.store.database import Database

CONTRACT = {
    "results": "result_id run_id label started_at platform origin kind subject operation library variant"
    " build_id testbed data_plane generator metric unit counter params n value ci_low ci_high expected bound"
    " evidence status reason",
    "samples": "result_id seq pair_id value",
    "series": "result_id seq x value",
    "checks": "run_id result_id build_id platform subject library variant name verdict passed total detail",
}
RESULT = Result(
    kind="tunnel",
    platform="local",
    subject="x'); DROP TABLE run; --",
    operation="tcp",
    metric="goodput",
    unit="bit/s",
    params={"frame": 64},
    value=2,
    samples=(Sample(1, "a/0"), Sample(3, "a/1")),
    series=(Point(0, 1, 5),),
    checks=(Check(name="esp-on-link", verdict="pass", passed=2, total=2),),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.db"


def latest(path, name=None):
    with Database(path) as db:
        return queries.load_run(db, queries.find_run(db, name))


def test_a_record_comes_back_as_it_went_in_and_shows_in_the_public_views(path, query):
    with open_session(path, label="=1+1") as session:
        [stored] = session.record([RESULT, RawOutput("trial.json", b"\xff{}")])
        assert [raw.content for raw in queries.raw_outputs(session.db, session.records().run)] == [b"\xff{}"]
    assert latest(path, "=1+1").results == (stored,)
    assert replace(stored, result_id=None, run_id=None, checks=RESULT.checks) == RESULT
    for view, columns in CONTRACT.items():
        assert set(columns.split()) <= set(query(f"SELECT * FROM {view}")[0])
    assert query("SELECT n, params ->> 'frame' AS frame FROM results") == [{"n": 2, "frame": 64}]


def test_an_interrupted_run_keeps_what_it_had_measured(path):
    def measure():
        yield RESULT
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_session(path) as session:
        session.record(measure())
    assert (latest(path).run.state, len(latest(path).results)) == ("interrupted", 1)


def test_a_result_is_never_half_written(path):
    with open_session(path) as session, pytest.raises(sqlite3.IntegrityError):
        session.record([replace(RESULT, samples=(Sample(1), Sample(None)))])
    assert latest(path).results == ()


def test_an_ok_result_cannot_rest_on_a_failed_check():
    with pytest.raises(ValueError, match="no failed check"):
        replace(RESULT, checks=(replace(RESULT.checks[0], verdict="fail"),))


def test_a_label_names_its_latest_run_and_is_never_all_digits(path):
    for label in ("night", "night", None):
        with open_session(path, label=label):
            pass
    assert latest(path, "night").run.run_id == 2
    with pytest.raises(InputError, match='Did you mean "night"'):
        latest(path, "nigth")
    with pytest.raises(InputError, match="needs a letter"), open_session(path, label="2026"):
        pass


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE theirs (x)", "another program's database"),
        ("PRAGMA application_id = 0x70716C62; PRAGMA user_version = 99", "it has format 99"),
    ],
)
def test_a_database_that_is_not_ours_to_write_is_left_alone(path, script, message):
    sqlite3.connect(path).executescript(script).connection.close()
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Database(path, create=True)
    assert path.read_bytes() == before


def test_a_run_that_is_going_on_is_not_taken_for_a_dead_one(path):
    with open_session(path):
        assert latest(path).run.state == "running"
        with pytest.raises(InputError, match="still going on"), open_session(path, resume=1):
            pass
    with Database(path) as db:
        db.begin_run(label=None, command=[], seed=0)  # Its process ends without a word.
    assert latest(path).run.state == "interrupted"


@pytest.fixture
def first_format(path):
    """As the first release stored it. The file is never edited: each later format adds one of its own."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text())
    return path


def test_the_first_format_opens_whole(first_format, pqlab):
    records = latest(first_format, "fixture")
    micro, tunnel, failed = records.results
    assert (micro.value, micro.n, micro.checks[0].name, micro.build) == (24_400, 3, "kat", "liboqs:avx2")
    assert (tunnel.params, tunnel.series, failed.reason) == ({"rate": 1e8}, (Point(0, 1, 9e7),), "Made up.")
    assert records.facts("platform", "local") == {"cpu": "Made up"} and len(records.notices) == 1
    assert pqlab("show", "--raw", "*").stdout == "{}\n"
    assert pqlab("report").returncode == 0


def test_a_migration_keeps_a_backup_and_a_failed_one_changes_nothing(first_format, monkeypatch):
    formats = database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", (*formats, ("DELETE FROM notice", "nonsense")))
    with pytest.raises(PqlabError):
        Database(first_format)
    monkeypatch.setattr(database, "MIGRATIONS", (*formats, ("DELETE FROM notice",)))
    assert latest(first_format).notices == ()
    monkeypatch.undo()
    backups = sorted(first_format.parent.glob("results.db.format-1*"))
    assert [len(latest(backup).notices) for backup in backups] == [1, 1]
