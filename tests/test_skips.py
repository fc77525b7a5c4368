import os
import subprocess
import sys
from pathlib import Path

import pytest

ABSENT = "the outside test files in ../shared are absent"


@pytest.mark.parametrize(
    ("test", "in_ci", "status"),
    [
        ("def test_it(): pytest.skip('it needs root')", "true", 1),
        ("def test_it(): pytest.skip('it needs root')", "", 0),
        (f"def test_it(shared): pytest.skip({ABSENT!r})", "true", 0),
        (f"def test_it(): pytest.skip({ABSENT!r})", "true", 1),
        ("pytest.importorskip('no_such_package')", "true", 2),
    ],
)
def test_ci_fails_on_a_skip_that_it_does_not_expect(tmp_path, test, in_ci, status):
    (tmp_path / "test_one.py").write_text(f"import pytest\n@pytest.fixture\ndef shared(): pass\n{test}\n")
    env = {**os.environ, "CI": in_ci, "PYTHONPATH": str(Path(__file__).parent)}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-p", "skips"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout
