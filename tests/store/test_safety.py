"""No command loses results or reports, and a damaged database is named as such."""

import contextlib
import os
import random
import shutil
import sqlite3
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pqlab.cli import app
from pqlab.config.lab import Limits
from pqlab.model.errors import InputError
from pqlab.model.records import Provenance, RawOutput
from pqlab.runner import tidy
from pqlab.runner.session import open_session
from pqlab.store.database import Database
from report import made_up

PAGE = 4096


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def measure(name, subject="ML-KEM-768"):
    with open_session(Path(name), seed=1) as session:
        session.record([made_up.micro(subject), made_up.tunnel(), Provenance("job", "j", {"a": 1})])
        session.record([RawOutput("t.json", b"{}" * 99)])


@pytest.mark.parametrize(
    "words",
    [
        ["export", "--out", "other.db"],
        ["export", "--out", "other"],
        ["export", "--out", "link.csv"],
        ["gate", "ml-kem-budget", "--junit", "other.db"],
        ["gate", "ml-kem-budget", "--markdown", "other.db"],
        ["report", "--out", "link.html"],
    ],
)
def test_no_output_overwrites_a_database(words):
    measure("results.db"), measure("other.db")
    shutil.copy("other.db", "other")
    for name in ("link.csv", "link.html"):
        Path(name).symlink_to("other.db")
    before = Path("other.db").read_bytes()
    with pytest.raises(InputError, match="database"):
        command(*words)
    assert Path("other.db").read_bytes() == Path("other").read_bytes() == before


def test_two_databases_keep_their_own_reports():
    subjects = {"results.db": "ML-KEM-512", "other.db": "Kyber512", "far/other.db": "Kyber1024"}
    for name, subject in subjects.items():
        measure(name, subject)
    for _ in range(2):
        pages = [command("report", "--db", name).strip() for name in subjects]
        assert pages == [f"reports/out/{name}/report.html" for name in ("1", "1-other", "1-other-2")]
    for page, subject in zip(pages, subjects.values(), strict=True):
        assert subject in Path(page).read_text()
    tidy.tidy(Path("results.db"), Limits(logs="1B"))
    assert all(Path(page).exists() for page in pages)


def test_a_new_database_of_the_same_name_keeps_the_old_logs():
    folders = []
    for _ in range(2):
        with open_session(Path("results.db")) as session:
            (session.folder / "log.html").write_text("")
        folders.append(session.folder.name)
        Path("results.db").unlink()
    assert folders == ["1", "1-results"]


def test_a_folder_that_names_no_owner_is_the_default_databases():
    measure("results.db"), measure("other.db")
    (folder := Path("reports/out/1")).mkdir(parents=True)
    (folder / "log.html").write_text("")
    os.utime(folder, (later := folder.stat().st_mtime + 60, later))
    assert command("report", "--db", "other.db") == "reports/out/1-other/report.html\n"
    assert command("report") == "reports/out/1/report.html\n"


def test_a_run_that_writes_no_file_leaves_no_folder():
    with open_session(Path("results.db")) as session:
        assert session.folder.is_dir()
    assert not Path("reports").exists()


@pytest.mark.parametrize("filler", [bytes(PAGE), random.Random(1).randbytes(PAGE)], ids=["zeros", "noise"])
def test_any_damaged_page_is_named_or_changes_no_output(filler):
    measure("results.db")
    sound = Path("results.db").read_bytes()
    readers = (["show"], ["show", "--raw", "*"], ["export", "--format", "json"], ["list", "runs"])
    expected, refusals = [command(*words) for words in readers], []
    for start in range(0, len(sound), PAGE):
        Path("results.db").write_bytes(sound[:start] + filler + sound[start + PAGE :])
        for words, output in zip(readers, expected, strict=True):
            try:
                assert command(*words) == output
            except InputError as error:
                refusals.append(str(error))
    assert len(refusals) > 20
    assert all("results.db: the database is damaged" in text for text in refusals[len(readers) :])


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE result SET params = '{'",
        "UPDATE result SET details = CAST(x'ff' AS TEXT)",
        "UPDATE raw_output SET deflated = x'0000'",
    ],
)
def test_a_damaged_record_is_named(harm):
    measure("results.db")
    with contextlib.closing(sqlite3.connect("results.db")) as db, db:
        db.execute(harm)
    with pytest.raises(InputError, match=r"results\.db: the database is damaged"):
        command("show"), command("show", "--raw", "*")


def test_a_run_that_the_damage_spared_can_be_exported():
    measure("results.db"), measure("results.db", "Kyber512")
    with contextlib.closing(sqlite3.connect("results.db")) as db, db:
        db.execute("UPDATE result SET details = '' WHERE run_id = 1")
    assert "Kyber512" in command("export", "2", "--format", "json")


def test_nothing_is_measured_into_a_damaged_database():
    measure("results.db")
    with contextlib.closing(sqlite3.connect("results.db")) as db:
        [[page]] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'sample'")
    with Path("results.db").open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    with pytest.raises(InputError, match="damaged"):
        measure("results.db")


def test_a_bug_is_not_blamed_on_a_sound_database():
    measure("results.db")
    with pytest.raises(sqlite3.OperationalError), Database(Path("results.db")) as db:
        db.connection.execute("SELECT * FROM nonsense")
