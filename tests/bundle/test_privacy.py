"""What a bundle leaves out, and what it must leave as it is."""

import contextlib
import re
import sqlite3
import subprocess
import zlib
from dataclasses import replace

import pytest

from pqlab.builds import sources
from pqlab.config import lab
from pqlab.exchange.bundle import drawing, publishing, verifying
from pqlab.exchange.bundle.privacy import Redactor
from pqlab.model.records import Check, Notice, Provenance, RawOutput
from pqlab.runner.session import open_session
from pqlab.store import queries
from pqlab.store.database import Database
from report import made_up


def redacted(value):
    redactor = Redactor()
    return redactor.redact(redactor.learn(value))


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Publishes the first run of results.db, with empty pictures."""

    def draw(figures):
        return {f"{name}.{suffix}": b"" for name in figures for suffix in ("svg", "pdf")}

    monkeypatch.setattr(drawing, "draw", draw)
    monkeypatch.setattr(drawing, "versions", dict)

    def run():
        with Database(tmp_path / "results.db") as db:
            publishing.publish(db, [queries.find_run(db, "1")], tmp_path / "bundle", lab.find())
        return tmp_path / "bundle"

    return run


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("/data/users/carol/liboqs", "path-1"),
        ("liboqs:avx2@/scratch/carol/liboqs", "liboqs:avx2@path-1"),
        ("--lab=/srv/carol/lab.toml", "--lab=path-1.toml"),
        ("-O2 -I/opt/carol/include -Wl,-rpath,/opt/carol/lib", "-O2 -Ipath-1 -Wl,-rpath,path-2"),
        ("/nfs/carol/kem.c:12:3: error (see /nfs/carol/kem.c).", "path-1.c:12:3: error (see path-1.c)."),
        ("PATH=/carol:/mnt/carol/bin", "PATH=path-1:path-2"),
        ("git+file:///vol/carol/x", "git+file://path-1"),
        ("ssh://rack7:22/vol/carol/x.git", "ssh://host-1:22/path-1"),
        ("no '/vol/carol de vries/x' here", "no 'path-1' here"),
        ("in /vol/Carol O'Neil/x at 3 Mbit/s", "in path-1 at 3 Mbit/s"),
        (r"C:\work\carol\x.exe ran", "path-1 ran"),
        ("../users/carol/x", "../users/user-1/x"),
        ("liboqs@../../../vol/carol/x", "liboqs@path-1"),
    ],
)
def test_a_path_has_a_stand_in(text, left):
    assert redacted(text) == left


@pytest.mark.parametrize(
    "text",
    ["3 Mbit/s", "12 /s", "a / b", "src/kem.c", "../liboqs", "~/liboqs", "</b>", "AES_GCM/PRF_SHA2", "1/2"],
)
def test_what_is_no_absolute_path_stays(text):
    assert redacted(text) == text


def test_a_path_with_blanks_is_learnt_from_its_setting():
    told = {"folder": "/vol/carol de vries/my code", "log": "/vol/carol de vries/a.c is wrong"}
    assert redacted(told) == {"folder": "path-1", "log": "path-2.c is wrong"}


def test_no_bundle_holds_a_librarys_code_or_binary(tmp_path, publish):
    tree = tmp_path / "acme"
    tree.mkdir()
    (tree / "kem.c").write_text("int secret_context;\nint secret_before;\n")
    (tree / "gone.c").write_text("int secret_deleted;\n")
    git = ["git", "-C", tree, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *words], check=True)
    (tree / "kem.c").write_text("int secret_context;\nint secret_after;\n")
    (tree / "new.c").write_text("int secret_new = ;\n")
    (tree / "libacme.so").write_bytes(b"\x7fELF secret_binary")
    (tree / "gone.c").unlink()
    error = subprocess.run(["gcc", "-c", "new.c"], cwd=tree, capture_output=True, text=True).stderr
    assert "secret_new" in error
    source = sources.named(str(tree))
    with open_session(tmp_path / "results.db") as session:
        facts = {"sources": [{**source.facts, "sha256": source.sha256}]}
        session.record([Provenance("build", "id-liboqs:avx2", facts), replace(made_up.micro(), samples=())])
        session.record([Notice(error), Notice("old.c:1:9: error: no\nint secret_clang = ;\n        ^")])
        session.record([RawOutput(f"patches/{'0' * 16}.patch", b"+int secret_stored;\n")])
        session.record([RawOutput("core", (tree / "libacme.so").read_bytes() + b"\0")])
    bundle = publish()
    with contextlib.closing(sqlite3.connect(bundle / "results.db")) as db:
        held = [zlib.decompress(deflated) for (deflated,) in db.execute("SELECT deflated FROM raw_output")]
    held += [path.read_bytes() for path in bundle.rglob("*") if path.is_file()]
    assert not re.findall(rb"secret_\w+", b"".join(held)) and b"new.c:1:18: error" in b"".join(held)
    [listed] = bundle.glob("patches/*")
    checked = subprocess.run(["sha256sum", "--check", listed], cwd=tree, capture_output=True, text=True)
    assert checked.stdout == "kem.c: OK\nnew.c: OK\n" and "gone.c" in listed.read_text()
    assert not verifying.verify(bundle).faults


@pytest.mark.parametrize("target", ["ssh://rack7", "ssh://carol@rack7:2222"])
def test_a_failed_login_costs_no_ordinary_word(target):
    said = f"board: cannot log in to {target}: ssh: connect to host rack7 port 22. Run: ssh-copy-id {target}"
    found = redacted({"ssh": target, "reason": said})
    hidden = target.replace("rack7", "host-1").replace("carol", "user-1")
    assert found == {"ssh": hidden, "reason": said.replace(target, hidden).replace("rack7", "host-1")}


def test_pqlabs_own_words_are_taken_for_no_ones_name():
    told = {
        "params": [{"host": "all"}, {"host": "gateway A"}],
        "command": ["--measure", "all", "--build", "acme.toml:fast@main", "--build", "acme.toml@main"],
        "log": "a.layer1.pqlab.invalid is fast",
    }
    redactor = Redactor(["acme", "fast"])
    assert redactor.redact(redactor.learn(told)) == told


def test_a_user_who_has_a_librarys_name_is_left_out():
    redactor = Redactor(["carol"])
    assert redactor.redact(redactor.learn({"ssh": "carol@rack7"})) == {"ssh": "user-1@host-1"}


def test_no_file_of_a_bundle_has_an_absolute_path(tmp_path, publish, monkeypatch):
    folder = "/data/groups/carol/liboqs"
    monkeypatch.setattr("sys.argv", ["pqlab", "bench", f"--build=liboqs@{folder}", "--db", "/x/carol b/r.db"])
    with open_session(tmp_path / "results.db") as session:
        facts = {"flags": f"-I{folder}/include", "sources": [{"folder": folder, "sha256": "0" * 64}]}
        session.record([Provenance("build", "id-liboqs:avx2", facts), Notice(f"{folder} is slow.")])
        session.record([replace(made_up.micro(params={"source": folder}), samples=())])
        session.record([RawOutput("b.json", b'{"executable": "/var/cache/carol/driver"}')])
        session.db.set_note(1, f"Built in {folder}.")
    bundle = publish()
    with contextlib.closing(sqlite3.connect(bundle / "results.db")) as db:
        texts = [zlib.decompress(raw) for (raw,) in db.execute("SELECT deflated FROM raw_output")]
    texts += [path.read_bytes() for path in bundle.rglob("*") if path.is_file()]
    assert re.findall(rb"carol|/data/|/var/|b/r\.db", b"".join(texts)) == []
    assert "--build=liboqs@path-1" in (bundle / "commands.txt").read_text()
    assert verifying.verify(bundle).faults == []


def test_a_bundle_keeps_a_failure_that_another_run_found(tmp_path, publish):
    wrong, sound = (replace(made_up.micro(build=name), samples=()) for name in ("acme:fast", "liboqs:avx2"))
    build = {"subject": wrong.subject, "build_id": wrong.build_id, "platform": "local", "cases": "file"}
    passed = Check(name="kat", verdict="pass", passed=1, total=1, **build)
    failed = Check(name="acvp", verdict="fail", passed=0, total=1, detail="case 1 differs", **build)
    for records in ([passed, wrong, sound], [failed]):
        with open_session(tmp_path / "results.db") as session:
            session.record(records)
    bundle = publish()
    with Database(bundle / "results.db") as db:
        published = queries.load_run(db, queries.find_run(db))
    assert [result.status for result in published.results] == ["invalid", "ok"]
    assert [check.name for check in published.checks if check.verdict == "fail"] == ["acvp"]
    assert verifying.verify(bundle).faults == []
