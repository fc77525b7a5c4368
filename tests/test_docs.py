"""The manual's examples, run through the product. A command that measures stops before its run begins."""

import contextlib
import io
import re
import runpy
import shlex
import shutil
import sqlite3
import textwrap
from pathlib import Path

import pytest
import robot
from typer.testing import CliRunner

from pqlab import api
from pqlab.builds import sources
from pqlab.cli import app
from pqlab.config import claims, files, lab, library, profile, scenario
from pqlab.exchange import importing
from pqlab.exchange.bundle import publishing, verifying
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.model.errors import InputError
from pqlab.runner import doctor, session, suite_plan
from report import made_up
from tunnels import swanctl_files

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


class Planned(BaseException):
    """All of the input was accepted."""


def blocks(language):
    pattern = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
    found = [(page, *block) for page in PAGES for block in pattern.findall(page.read_text())]
    return [pytest.param(text, id=page.stem) for page, kind, text in found if kind == language]


def commands():
    lines = [line.partition(" #")[0] for block in blocks("") for line in block.values[0].splitlines()]
    parts = {part.strip() for line in lines for part in line.split(";")}
    return sorted(part for part in parts if part.startswith("pqlab ") and "[" not in part)  # not a synopsis


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    """A user's folder, with all that the examples speak of."""
    folder = tmp_path_factory.mktemp("user") / "work"
    liboqs = sources.pinned("liboqs").path
    shutil.copytree(liboqs / "tests/ACVP_Vectors/ML-KEM-keyGen-FIPS203", folder / "from-nist")
    for checkout in (folder, folder.parent / "main", folder.parent / "liboqs"):
        for part in ("src/kem/kem.h", "src/sig/sig.h", ".CMake/alg_support.cmake"):
            (checkout / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(liboqs / part, checkout / part)
    shutil.copy(ROOT / "platforms/example/lab.toml", folder)
    for name in ("acme.toml", "vendor.toml"):
        (folder / name).write_text('api = "liboqs"\n')
    for own, name in enumerate(["left", "right"], start=1):
        swanctl_files.write(folder, name, own)
    for name in ("strongswan", "strongswan-main"):
        (folder.parent / name / "src/libcharon").mkdir(parents=True)
        (folder.parent / name / "configure.ac").touch()
    [sheet] = blocks("csv")
    (folder / "theirs.csv").write_text(sheet.values[0])
    importing.import_files(folder / "results.db", [folder / "theirs.csv"], ImportOptions(label="acme"))
    for _ in range(12):
        with session.open_session(folder / "results.db", label="nightly") as run:
            run.record([made_up.micro(), made_up.tunnel("classical"), made_up.tunnel("ppk")])
    return folder


@pytest.fixture
def invoke(furnished, monkeypatch):
    def stop(*_, **__):
        raise Planned

    shutil.copy(furnished / "results.db", furnished.parent / "as-furnished.db")
    monkeypatch.chdir(furnished)
    monkeypatch.setattr(session, "open_session", stop)
    monkeypatch.setattr(doctor, "diagnose", stop)  # It would reach for the example's machines.
    for module, slow in ((publishing, "publish"), (verifying, "verify"), (suite_plan, "resumed")):
        monkeypatch.setattr(module, slow, stop)

    def run(command):
        with contextlib.suppress(Planned):
            done = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
            assert done.exit_code in (0, 3), done.output

    yield run
    shutil.copy(furnished.parent / "as-furnished.db", furnished / "results.db")


@pytest.mark.parametrize("command", commands())
def test_a_command_works(invoke, command):
    invoke(command)


def test_a_wrong_command_would_be_noticed(invoke):
    with pytest.raises(InputError, match="ML-KEM-768"):
        invoke("pqlab bench ML-KEM-786")
    with pytest.raises(AssertionError, match="--rat"):
        invoke("pqlab tunnel ppk --rat 1Mbit/s")


@pytest.mark.parametrize("text", blocks("toml"))
def test_a_file_is_read(text, tmp_path):
    path = tmp_path / "example.toml"
    if text.startswith(("ppk", "[layer.")):  # a part of a scenario
        text = '[[layer]]\nike = "aes256-sha384-x25519"\nesp = "aes256gcm16"\n' + text
    elif text.startswith("[testbed."):  # a part of a lab file
        text = (ROOT / "platforms/example/lab.toml").read_text() + text
    path.write_text(text)
    models = (lab.Lab, profile.Profile, library.LibraryFile, scenario.ScenarioFile)
    refusals = []
    for read in (claims.load, *(lambda path, model=model: files.load(path, model) for model in models)):
        try:
            read(path)
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) <= len(models), "\n".join(refusals)


@pytest.mark.parametrize("text", blocks("robotframework"))
def test_a_suite_passes_a_dry_run(text, tmp_path):
    if "***" not in text:
        text = "*** Settings ***\nLibrary    pqlab.keywords\n*** Test Cases ***\nT\n" + textwrap.indent(
            text, "    "
        )
    (tmp_path / "example.robot").write_text(text)
    said = io.StringIO()
    failed = robot.run(
        tmp_path / "example.robot", dryrun=True, output=None, log=None, report=None, stdout=said
    )
    assert not failed, said.getvalue()


@pytest.mark.parametrize("text", blocks("python"))
def test_a_script_runs(text, invoke, monkeypatch):
    monkeypatch.setattr(api, "open_session", session.open_session)  # It stops once its input is accepted.
    with contextlib.suppress(Planned):
        exec(text, {"__file__": "example.py"})


@pytest.mark.parametrize("text", blocks("sql"))
def test_a_query_runs(text, furnished):
    with contextlib.closing(sqlite3.connect(furnished / "results.db")) as db:
        assert db.execute(text).description


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_references_are_current():
    for name, write in runpy.run_path(str(ROOT / "docs/references.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == write(), "Run: python3 run.py docs/references.py"
