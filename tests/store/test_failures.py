"""A failed check stays with its build."""

from dataclasses import replace

import pytest

from pqlab.exchange import importing
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.model.records import Check, Provenance, Result, Sample
from pqlab.runner.session import open_session
from pqlab.store import queries
from pqlab.store.database import Database

BUILD = {"platform": "local", "subject": "ML-KEM-768", "library": "acme", "build_id": "a"}
KAT = Check(name="kat", verdict="pass", passed=100, total=100, cases="nist", **BUILD)
PASSED = Check(name="acvp", verdict="pass", passed=10, total=10, cases="file-1", **BUILD)
FAILED = replace(PASSED, verdict="fail", passed=9, detail="case 3 differs")
TIMED = Result(
    kind="micro",
    operation="keygen",
    metric="cycles",
    unit="cycles",
    value=2,
    samples=(Sample(1), Sample(3)),
    evidence="full",
    checks=(Check(name="conformance", verdict="pass", passed=100, total=100),),
    **BUILD,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.db"


@pytest.fixture
def store(path):
    def run(*records):
        with open_session(path) as session:
            return session.record(records)

    return run


@pytest.fixture
def statuses(query):
    return lambda: [row["status"] for row in query("SELECT status FROM results ORDER BY result_id")]


def test_a_failure_bears_on_earlier_and_later_results_until_the_same_check_passes(store, query, statuses):
    store(KAT, TIMED)
    store(FAILED)
    [later] = store(KAT, TIMED)
    assert (later.status, later.evidence) == ("invalid", "none")
    assert later.reason == "failed acvp in run 2: case 3 differs"
    assert query("SELECT status, value FROM results") == [{"status": "invalid", "value": None}] * 2
    summaries = query("SELECT DISTINCT verdict, passed, total FROM checks WHERE name = 'conformance'")
    assert summaries == [{"verdict": "fail", "passed": 109, "total": 110}]
    store(replace(PASSED, cases="file-2"), replace(PASSED, platform="board"), replace(PASSED, build_id="b"))
    assert statuses() == ["invalid", "invalid"]
    store(PASSED)
    assert statuses() == ["ok", "ok"]


def test_a_failure_bears_on_the_same_code_and_on_ratios_against_it_and_on_nothing_else(store, statuses):
    codes = {"a": "one", "wider": "one", "b": "other"}
    ratio = replace(TIMED, build_id="b", metric="ratio", unit="ratio", details={"against_build_id": "a"})
    store(Provenance("build", "a", {"code_id": "one"}), FAILED)
    store(
        *(Provenance("build", name, {"code_id": code}) for name, code in codes.items()),
        *(replace(TIMED, build_id="wider"), ratio),
        *(replace(TIMED, build_id="b"), replace(TIMED, subject="ML-KEM-512")),
    )
    assert statuses() == ["invalid", "invalid", "ok", "ok"]


def test_a_retracted_run_neither_fails_nor_clears_a_build(store, path, statuses):
    for record in (TIMED, FAILED, PASSED):
        store(record)
    with Database(path) as db:
        db.set_retracted(3)
        assert statuses() == ["invalid"]
        db.set_retracted(2)
        assert statuses() == ["ok"]
        db.set_retracted(2, False)
        assert statuses() == ["invalid"]
        db.delete_run(2)
        assert statuses() == ["ok"]


def test_a_run_whose_own_checks_passed_has_the_failure_among_its_checks(store, path):
    store(KAT, TIMED)
    store(FAILED)
    with Database(path) as db:
        checks = queries.load_run(db, queries.find_run(db, "1")).checks
    assert [(c.name, c.verdict) for c in checks] == [
        ("kat", "pass"),
        ("conformance", "fail"),
        ("acvp", "fail"),
    ]


@pytest.fixture
def theirs(tmp_path):
    def run(*records):
        with open_session(tmp_path / "theirs.db") as session:
            session.record(records)
        return importing.import_files(tmp_path / "results.db", [tmp_path / "theirs.db"], ImportOptions())

    return run


def test_an_imported_check_neither_clears_nor_fails_a_build_here(store, theirs, statuses, path):
    store(TIMED, replace(TIMED, build_id="b"))
    store(FAILED)
    with Database(path) as db:
        db.connection.execute("UPDATE run SET started_at = '2020-01-01T00:00:00Z'")
    theirs(PASSED, replace(FAILED, build_id="b"))
    assert statuses() == ["invalid", "ok"]


def test_importing_again_brings_a_later_failure_and_a_retraction(theirs, statuses, tmp_path):
    theirs(KAT, TIMED)
    theirs(FAILED)
    assert statuses() == ["invalid"]
    assert theirs().results == 0
    with Database(tmp_path / "theirs.db") as db:
        db.set_retracted(1)
    theirs()
    assert statuses() == []
