"""Publishing a real run in real Chromium, and verifying it."""

import contextlib
import json
import shutil
import socket
import sqlite3
import zlib
from xml.etree import ElementTree

import pytest

from pqlab import measurements
from pqlab.builds.contents import file_hash
from pqlab.config.lab import Lab
from pqlab.exchange import importing
from pqlab.exchange.bundle import drawing, manifest, publishing, verifying
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.files.spreadsheet import csv_lines
from pqlab.model.errors import InputError, PqlabError, UnavailableError
from pqlab.model.records import Notice, Provenance, RawOutput, Sample
from pqlab.runner.session import open_session
from pqlab.stats.intervals import with_samples
from pqlab.store import queries
from pqlab.store.database import Database
from pqlab.views import latex
from report import made_up

SECRETS = ["alice", "rack7", "203.0.113.9", "2001:db8::7", "02:42:ac:11:00:07"]
HOSTILE = r"=1+1 </script><b> \input{x} 50% $a_b$"


def publish(db, folder):
    with Database(db) as database:
        publishing.publish(database, [queries.find_run(database)], folder, Lab())
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory, built):
    try:
        drawing.browser()
    except UnavailableError as error:
        pytest.skip(str(error))
    built("liboqs"), built("liboqs:portable")
    folder = tmp_path_factory.mktemp("published")
    with open_session(folder / "results.db") as session:
        session.measure(
            measurements.plan(
                "bench", algorithms=["ML-KEM-768"], builds=["liboqs", "liboqs:portable"], time_limit="0.2s"
            )
        )
        session.record(
            [
                with_samples(made_up.tunnel(HOSTILE), [Sample(v, f"a-{v}") for v in (1e7, 1.1e7, 1.2e7)]),
                Provenance("testbed", "local", {"ssh": "alice@rack7.invalid", "mac": SECRETS[4]}),
                Notice(f"/home/alice/lab.toml: {SECRETS[2]} and {SECRETS[3]} are slow, as is RACK7."),
                RawOutput("t.json", json.dumps({"system_info": "Linux rack7 6.1.0"}).encode()),
            ]
        )
    return publish(folder / "results.db", folder / "bundle")


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bundle")


def change_a_sample(path):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE sample SET value = value + 1 WHERE (result_id, seq) = (1, 0)")


def test_publishing_twice_gives_the_same_bytes(original, tmp_path):
    again = publish(original.with_name("results.db"), tmp_path / "again")
    assert manifest.hashes(again) == (hashes := manifest.hashes(original))
    assert {name.rpartition(".")[2] for name in hashes if "/" in name} == {"svg", "pdf", "csv", "tex"}
    [build, _] = json.loads((again / "builds.json").read_text()).values()
    assert build["compiler"] and build["sources"][0]["sha256"]


def test_a_sound_bundle_holds_and_can_be_imported(pqlab, bundle, tmp_path):
    done = pqlab("verify", "bundle")
    assert (done.returncode, "HOLDS" in done.stdout) == (0, True), done.stdout + done.stderr
    assert importing.import_files(tmp_path / "mine.db", [bundle], ImportOptions()).results > 40


def test_one_changed_sample_fails_even_under_a_new_manifest(pqlab, bundle, tmp_path):
    change_a_sample(bundle / "results.db")
    with pytest.raises(InputError, match="differs from the hash in the manifest"):
        importing.import_files(tmp_path / "mine.db", [bundle], ImportOptions())
    listed = json.loads((bundle / "manifest.json").read_text())
    listed["files"]["results.db"] = file_hash(bundle / "results.db")
    (bundle / "manifest.json").write_text(json.dumps(listed))
    done = pqlab("verify", "bundle")
    assert done.returncode == 1
    assert "result 1, ML-KEM-768 keygen" in done.stdout and "data/samples.csv" in done.stdout


@pytest.mark.parametrize("pattern", ["figures/*.csv", "figures/*.svg", "tables/*.tex", "data/samples.csv"])
def test_an_altered_file_is_named(bundle, pattern):
    path = min(bundle.glob(pattern))
    content = path.read_bytes()
    digit = next(each for each in (b"1", b"2") if each in content)  # A measured table may have no 1.
    path.write_bytes(content.replace(digit, b"3", 1))
    assert {row.name for row in verifying.verify(bundle).faults} == {str(path.relative_to(bundle))}


def test_a_bundle_whose_tables_are_in_words_still_holds_unless_a_number_was_changed(bundle):
    def faults():
        manifest.write(bundle, [1], {})
        listed = json.loads((bundle / "manifest.json").read_text())
        del listed["layout"]
        (bundle / "manifest.json").write_text(json.dumps(listed))
        return {row.name for row in verifying.verify(bundle).faults}

    for name, table in verifying.verify(bundle).contents.artifacts.tables.items():
        (bundle / f"tables/{name}.csv").write_bytes(csv_lines(table.lines).encode())
    assert faults() == set()
    path = min(bundle.glob("tables/tunnels-goodput*.csv"))
    path.write_bytes(path.read_bytes().replace(b"11.0 Mbit/s", b"21.0 Mbit/s"))
    assert faults() & {f"tables/{path.name}", f"tables/{path.stem}.tex"}


def test_names_and_addresses_are_left_out(original):
    def everything(folder, pattern):
        with contextlib.closing(sqlite3.connect(folder / "results.db")) as db:
            raw = [zlib.decompress(row) for (row,) in db.execute("SELECT deflated FROM raw_output")]
        return b"".join(
            [*raw, *(path.read_bytes() for path in folder.glob(pattern) if path.is_file())]
        ).lower()

    before, after = everything(original.parent, "*.db"), everything(original, "**/*")
    assert [name for name in SECRETS if name.encode() in before] == SECRETS
    assert [name for name in SECRETS if name.encode() in after] == []
    assert f'"host_name": "{socket.gethostname().lower()}"'.encode() not in after


def test_a_label_stays_text(original):
    table = (original / "tables").glob("tunnels-goodput*")
    csv, tex = (path.read_text() for path in sorted(table))
    assert f"'{HOSTILE}" in csv and latex.text(HOSTILE) in tex
    assert latex.text(HOSTILE).endswith(r"\textbackslash{}input\{x\} 50\% \$a\_b\$")
    assert HOSTILE in ElementTree.parse(min(original.glob("figures/tunnels-*.svg"))).getroot().itertext()


def test_nothing_of_the_users_is_overwritten_and_no_altered_run_published(original, bundle, tmp_path):
    (bundle / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"would lose notes\.txt"):
        publish(original.with_name("results.db"), bundle)
    change_a_sample(db := shutil.copy(original.with_name("results.db"), tmp_path))
    with pytest.raises(PqlabError, match="changed after it was measured"):
        publish(tmp_path / db, tmp_path / "new")
    assert not (tmp_path / "new").exists()
