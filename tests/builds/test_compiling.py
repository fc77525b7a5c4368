"""A compiler takes turns with the timings on this machine, and holds no other lock."""

import fcntl
import logging
import os
import time

import pytest

from pqlab.builds import build, cache, progress, toolchain
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.sources import Source
from pqlab.builds.spec import Spec
from pqlab.builds.toolchain import Settings, Variant
from pqlab.config import lab
from pqlab.hosts import locks
from pqlab.microbench import platforms


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PQLAB_CACHE", str(tmp_path / "cache"))


def is_free(name, mode=fcntl.LOCK_EX):
    descriptor = locks._open(name)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True


def test_a_board_is_free_while_its_code_is_compiled(tmp_path):
    (tmp_path / "lab.toml").write_text('[machine.board]\nlock = "rack"\n')
    seen = []

    def compile_it(_):
        seen.extend(
            [is_free("rack"), is_free(locks.THIS_MACHINE), is_free(locks.THIS_MACHINE, fcntl.LOCK_SH)]
        )

    target = platforms.find("board", lab.find(tmp_path / "lab.toml"))
    with target.open(lambda _: cache.entry("builds/one", compile_it)):
        assert not is_free("rack")
    # No timing can start here, and another compiler can.
    assert seen == [True, False, True]


def test_a_process_that_is_timing_may_compile_without_waiting_for_itself():
    with locks.hold([locks.THIS_MACHINE]):
        assert cache.is_whole(cache.entry("builds/one", lambda _: None))


def test_a_long_build_says_how_far_it_has_got(monkeypatch, caplog):
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.01)

    def compile_it(folder):
        (folder / "kem.o").touch()
        deadline = time.monotonic() + 60
        while "1 file compiled" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)

    with caplog.at_level(logging.INFO, "pqlab"):
        cache.entry("builds/one", compile_it)
    assert "so far, 1 file compiled" in caplog.text


class WithSharedObjects(Library):
    def compile(self, wanted, scratch, kept):
        shared = cache.entry("builds/shared-part", lambda folder: (folder / "part.o").touch())
        return Compiled(table=[], objects=[f"{shared}/part.o"], flags=[])


def test_a_library_whose_shared_objects_were_trimmed_is_compiled_again(tmp_path):
    named = Spec("toy", WithSharedObjects([Source(tmp_path, "0", {})]), None, None, Settings())
    wanted = Configuration(toolchain.toolchain_for("x86_64"), Variant("portable"), Settings(), ["X25519"])
    library, shared = build._compile(named, wanted), tmp_path / "cache/builds/shared-part"
    cache.release(shared)
    assert cache.remove(shared)
    assert build._compile(named, wanted) == library and (shared / "part.o").exists()
