#!/usr/bin/env python3
"""Sets pqlab up from a checkout, then hands over to it. It needs only the standard library.

python3 run.py         run the suite `quick`
python3 run.py test    run the tests; further arguments go to pytest
python3 run.py lint    run the linters, the format checks and the type checker
python3 run.py FILE.py run a script that imports pqlab, such as one in benchmarks/
python3 run.py ARGS    pqlab ARGS
"""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 10)
# Many tests only wait, for a link or a deadline, so there are more workers than most runners have cores.
SIDE_BY_SIDE = ("--numprocesses=4", "--dist=loadfile", "--no-loadscope-reorder")
# Not `-m pqlab`: a folder named like one of our imports, in the user's working folder, must not shadow it.
PQLAB = "import sys; sys.path = [each for each in sys.path if each]; from pqlab.cli import main; main()"
PLAN = """\
Setting up pqlab in {cache}.
Now: a Python environment from {lock}.
Then, each only when a command needs it and if it is missing:
  - system packages, through apt (and sudo): gcc, g++, cmake, ninja-build, cargo; mmdebstrap for tunnels
  - the sources pinned in micro/libraries, and builds of them
  - for tunnels, a Debian root with strongSwan 6 and iperf3, apart from this system's own
"""


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        use_newer_python()
    sys.path.insert(0, str(ROOT / "harness"))
    sys.dont_write_bytecode = True
    from pqlab.files import paths

    if "SUDO_UID" in os.environ:  # Root's bytecode would be in the way in the user's checkout.
        os.environ["PYTHONPYCACHEPREFIX"] = str(paths.cache() / "bytecode")
    os.environ["PYTHONPATH"] = str(ROOT / "harness")
    # The environment is installed without bytecode, to save time. Each module must keep it once compiled.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    command, arguments = sys.argv[1:2], sys.argv[2:]
    if command == ["test"]:
        programs = environment("requirements-dev.lock")
        os.chdir(ROOT)
        hand_over(programs / "python", "-m", "pytest", *SIDE_BY_SIDE, *arguments)
    if command == ["lint"]:
        sys.exit(lint(environment("requirements-dev.lock")))
    if command and command[0].endswith(".py"):
        # Some benchmarks use the tests' helpers.
        is_benchmark = Path(command[0]).resolve().parent == ROOT / "benchmarks"
        lock = "requirements-dev.lock" if is_benchmark else "requirements.lock"
        hand_over(environment(lock) / "python", *command, *arguments)
    hand_over(environment("requirements.lock") / "python", "-c", PQLAB, *(sys.argv[1:] or ["run", "quick"]))


def hand_over(program: str | Path, *arguments: str) -> NoReturn:
    os.execv(program, [str(program), *arguments])


def use_newer_python() -> NoReturn:
    for minor in range(OLDEST_PYTHON[1], 20):
        if found := shutil.which(f"python3.{minor}"):
            hand_over(found, *sys.argv)
    sys.exit("pqlab needs Python 3.10 or later, as Ubuntu 22.04 and Debian 12 have.")


def environment(lock_name: str) -> Path:
    """The programs folder of a virtual environment that has just what the lock file says."""
    from pqlab.files import outputs, paths

    lock = ROOT / lock_name
    identity = hashlib.sha256(lock.read_bytes() + f"{sys.base_prefix} {sys.version}".encode())
    folder = paths.cache() / "python" / identity.hexdigest()[:16]
    whole = folder / ".whole"
    if not whole.exists():
        outputs.make_folder(folder.parent)
        with folder.with_suffix(".lock").open("a") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if not whole.exists():
                print(PLAN.format(cache=paths.cache(), lock=lock_name), file=sys.stderr)
                install(folder, lock)
                whole.touch()
                outputs.hand_back(paths.cache())
    return folder / "bin"


def install(folder: Path, lock: Path) -> None:
    if not importlib.util.find_spec("ensurepip"):  # Debian and Ubuntu ship it apart from Python.
        from pqlab.builds import packages

        packages.install([f"python3.{sys.version_info[1]}-venv", "ca-certificates"])
    pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    for step in (
        [sys.executable, "-m", "venv", "--clear", str(folder)],
        [*pip, "--no-compile", "--no-deps", "--require-hashes", "-r", str(lock)],
    ):
        if subprocess.run(step, stdout=sys.stderr, check=False).returncode:
            sys.exit("pqlab: the Python environment could not be set up; see above. Running again resumes.")


def lint(programs: Path) -> int:
    native = sorted(
        str(path) for path in ROOT.glob("*/**/*") if path.suffix in (".c", ".cc", ".h") and is_ours(path)
    )
    # From 3.12 on, numpy's types are written in a syntax that 3.10 lacks.
    oldest = ["--python-version=3.10"] if sys.version_info < (3, 12) else []
    checks = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy", *oldest],
        ["lint-imports"],
        ["robocop", "check"],
        ["clang-format", "--dry-run", "--Werror", *native],
    ]
    failed = [name for name, *rest in checks if subprocess.call([str(programs / name), *rest], cwd=ROOT)]
    print(f"Failed: {', '.join(failed)}" if failed else "All static checks passed.")
    return 1 if failed else 0


def is_ours(path: Path) -> bool:
    return path.relative_to(ROOT).parts[0] in ("micro", "tests", "benchmarks", "docs")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not hasattr(error, "exit_status"):  # Only pqlab's own errors are explained; any other is a bug.
            raise
        sys.exit(f"pqlab: {error}")
