import contextlib
import functools
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import undisturbed
from pqlab.builds import implementations, packages, platform, sources, spec, toolchain
from pqlab.builds.roots.guest import UserModeLinux
from pqlab.config import algorithms
from pqlab.ipsec.testbeds.guest import Guest
from pqlab.microbench import calibration
from pqlab.model import metrics
from pqlab.model.errors import UnavailableError

pytest_plugins = ["skips"]

ROOT = Path(__file__).resolve().parents[1]
# For `-m fast`. Together they take under a minute.
FAST = (
    *("test_algorithm_names.py", "test_files.py", "test_metrics.py", "test_model.py", "test_public_names.py"),
    *("test_spreadsheet.py", "test_units.py", "boards/test_lab_file.py", "gate/test_baselines.py"),
    *("gate/test_claims.py", "gate/test_lower_bounds.py", "gate/test_regression.py", "gate/test_studies.py"),
    *("imports/test_samples.py", "rekeying/test_protocol.py", "report/test_html.py", "report/test_night.py"),
    *("report/test_terminal.py", "store/test_database.py", "store/test_failures.py", "store/test_runs.py"),
    *(
        "testbeds/test_table.py",
        "traffic/test_iperf3_json.py",
        "tunnels/test_model.py",
        "tunnels/test_own_input.py",
    ),
    "tls/test_arithmetic.py",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if item.path.relative_to(ROOT / "tests").as_posix() in FAST:
        item.add_marker("fast")


@pytest.fixture(scope="session", autouse=True)
def own_locks(tmp_path_factory):
    """No test depends on a speed, so one worker need not wait for another's measurement."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PQLAB_LOCKS", str(tmp_path_factory.mktemp("locks")))
        patch.setattr(calibration, "_level", undisturbed.lax_level)
        yield


@pytest.fixture(scope="session", autouse=True)
def tools():
    """What tests themselves run, beside what pqlab installs when it needs it."""
    packages.require({"git": "git", **toolchain.NATIVE_NEEDS})


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test files, beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the outside test files in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def built():
    """`built("liboqs")["ML-KEM-768"]` is an implementation on this machine, or a gap.

    Each library is compiled once, with all that the tests use; a later command that asks for less reuses it.
    """
    few = ["ML-KEM-768", "Kyber768", "ML-DSA-65", "Dilithium3", "Falcon-512"]
    most = algorithms.select_all([*few, "ML-KEM", "ML-DSA"])

    @functools.cache
    def build(name):
        parsed = spec.parse(name)
        wanted = parsed.offered() if name == "openssl" else few if parsed.variant == "portable" else most
        return implementations.resolve(parsed, platform.local(), wanted)

    return build


@pytest.fixture(scope="session")
def guest_boots():
    """Where User-Mode Linux does not boot, pqlab takes QEMU, in which one trial lasts minutes."""
    try:
        with Guest("guest", [UserModeLinux()]).open():
            pass
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def query(tmp_path):
    """Reads the public views of the test's own results.db, as a user's script would."""

    def rows(sql, *values):
        with contextlib.closing(sqlite3.connect(tmp_path / "results.db")) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]

    return rows


@pytest.fixture
def pqclean_copy(tmp_path):
    """A user's checkout of PQClean with a few schemes. Each edit is (file, old text, new text)."""

    def copy(name, *edits, schemes=("crypto_kem/ml-kem-512",)):
        for part in ("common", *schemes):
            shutil.copytree(sources.pinned("pqclean").path / part, tmp_path / name / part)
        for file, old, new in edits:
            [path] = (tmp_path / name).glob(f"**/{file}")
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1))
        return tmp_path / name

    return copy


@pytest.fixture
def pqlab(tmp_path):
    """Runs the real command in the test's own folder."""

    def run(*args, env=None, timeout=1200):
        may_time = args and args[0] in ("bench", "compare", "gate", "run", "tls", "verify")
        return subprocess.run(
            [sys.executable, *([undisturbed.__file__] if may_time else ["-m", "pqlab"]), *map(str, args)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT / "harness"), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    yield run
    assert _metrics_with_no_row(tmp_path / "results.db") == set()


def _metrics_with_no_row(path):
    sql = """SELECT DISTINCT metric, unit FROM results
        WHERE origin NOT IN ('imported', 'published') AND status = 'ok'"""
    try:
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
            return set(db.execute(sql)) - {(row.name, row.unit) for row in metrics.TABLE.values()}
    except sqlite3.DatabaseError:  # The test made no database, or damaged it on purpose.
        return set()
