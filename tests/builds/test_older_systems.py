"""Set-up on a system that is not Debian 12: Ubuntu 22.04 has older tools, and 25.10 a RISC-V of its own."""

import contextlib
import importlib
import io
import os
import pkgutil
import re
import shutil
import subprocess
import sys

import pytest

import pqlab
from pqlab.builds import packages, toolchain
from pqlab.builds.roots import debian, keyring
from pqlab.files import paths
from pqlab.model.errors import UnavailableError


def test_a_keyring_from_2021_gets_the_keys_that_verify_trixie(tmp_path, monkeypatch):
    packages.require(debian.NEEDS)
    monkeypatch.setenv("PQLAB_CACHE", str(tmp_path / "cache"))
    assert keyring.path() == keyring.OWN
    old = b"".join(path.read_bytes() for path in keyring.OWN.parent.glob("debian-archive-bullseye-*.gpg"))
    assert old and b"trixie" not in old
    real = type(keyring.OWN).read_bytes
    monkeypatch.setattr(
        type(keyring.OWN), "read_bytes", lambda path: old if path == keyring.OWN else real(path)
    )
    made = keyring.path().read_bytes()
    assert b"(13/trixie)" in made and old in made


@pytest.mark.parametrize(
    ("installed", "offered", "chosen"),
    [
        ([], ["clang-14", "clang-15"], "clang-15"),  # Ubuntu 22.04
        (["clang-14"], ["clang-14", "clang-15"], "clang-14"),
        (["clang-14"], ["clang-14", "clang-19", "clang-22"], "clang-19"),
        (["clang-14"], [], "clang-19"),  # apt has no lists yet.
    ],
)
def test_a_system_without_clang_19_uses_its_own_for_risc_v(monkeypatch, installed, offered, chosen):
    monkeypatch.setattr(shutil, "which", lambda name: name in installed)
    monkeypatch.setattr(packages, "offered", lambda _: set(offered))
    assert [name for name in toolchain.needs("riscv64") if "clang" in name] == [chosen]


def test_a_c_library_for_more_than_the_board_has_is_named(tmp_path, monkeypatch):
    tools = toolchain.toolchain_for("riscv64")
    tools.require_runtime_on("board", frozenset())
    gcc = tmp_path / tools.tool("gcc")
    gcc.write_text(f'#!/bin/sh\nexec {shutil.which(gcc.name, path=os.defpath)} -march=rv64gcv_zba_zbb "$@"\n')
    gcc.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    tools.require_runtime_on("board", frozenset({"v", "zba", "zbb"}))
    with pytest.raises(UnavailableError, match="uses v, zba, which board lacks"):
        tools.require_runtime_on("board", frozenset({"zbb"}))


def test_what_run_py_imports_before_it_has_an_environment_needs_no_package():
    harness = str(paths.shipped("micro").parent / "harness")
    imports = "import pqlab.builds.packages, pqlab.files.outputs"
    subprocess.run([sys.executable, "-S", "-c", imports], env={"PYTHONPATH": harness}, check=True)


def needs_python_3_11(pattern):
    """Whether it has a possessive repeat or an atomic group, which no linter notices."""
    with contextlib.redirect_stdout(io.StringIO()) as parsed:
        re.compile(pattern.pattern, pattern.flags | re.DEBUG)
    return "POSSESSIVE" in parsed.getvalue() or "ATOMIC" in parsed.getvalue()


def test_no_pattern_needs_python_3_11():
    if sys.version_info[:2] != (3, 10):
        assert needs_python_3_11(re.compile("a*+")) and needs_python_3_11(re.compile("(?>a)"))
    names = [each.name for each in pkgutil.walk_packages(pqlab.__path__, "pqlab.")]
    modules = [importlib.import_module(name) for name in names if name != "pqlab.__main__"]
    patterns = {each for module in modules for each in vars(module).values() if isinstance(each, re.Pattern)}
    assert len(patterns) > 50
    assert [pattern for pattern in patterns if needs_python_3_11(pattern)] == []
