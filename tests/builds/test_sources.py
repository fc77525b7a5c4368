"""What goes into a build's identity, and the cache that keeps it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pqlab.analysis import changes
from pqlab.builds import build, cache, implementations, platform, sources, spec
from pqlab.builds.layouts import Layouts
from pqlab.builds.toolchain import Settings
from pqlab.model.errors import InputError, PqlabError
from pqlab.runner import tidy


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PQLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@lab.invalid", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    for text in ("first", "second"):
        (folder / "code.c").write_text(text)
        git(folder, "add", ".")
        git(folder, "commit", "-m", text)
    return folder


def test_an_uncommitted_edit_changes_a_folders_hash_and_results_do_not(repository):
    before = sources.named(str(repository))
    assert before.facts["revision"] == git(repository, "rev-parse", "HEAD")
    (repository / "results.db").write_text("rows")
    assert sources.named(str(repository)).sha256 == before.sha256
    (repository / "code.c").write_text("edited")
    after = sources.named(str(repository))
    assert after.sha256 != before.sha256
    assert after.facts["revision"].endswith("-dirty")


@pytest.mark.parametrize(("revision", "text"), [("", "second"), ("#main", "second"), ("#HEAD~1", "first")])
def test_a_git_revision_is_fetched_and_recorded(own_cache, repository, revision, text):
    source = sources.named(f"git+file://{repository}{revision}")
    assert (source.path / "code.c").read_text() == text
    assert git(repository, "log", "-1", "--format=%s", source.facts["revision"]) == text


def test_a_revision_that_is_not_there_is_bad_input(own_cache, repository):
    with pytest.raises(InputError, match='cannot get the revision "v9"'):
        sources.named(f"git+file://{repository}#v9")


def test_a_token_in_a_url_is_not_recorded():
    assert (
        sources.without_credentials("git+https://me:token@git.invalid/x#a") == "git+https://git.invalid/x#a"
    )


def test_a_download_with_another_hash_is_refused(own_cache, monkeypatch):
    def tampered(pin, scratch, seconds):
        (scratch / "x.crate").write_text("not what was pinned")
        return scratch / "x.crate"

    monkeypatch.setattr(sources, "_download_crate", tampered)
    with pytest.raises(PqlabError, match="not the pinned"):
        sources.pinned("liboqs")
    assert not any(map(cache.is_whole, own_cache.glob("sources/*")))


def test_an_interrupted_entry_is_made_again_and_clean_takes_only_that(own_cache):
    def interrupted(folder):
        (folder / "half").write_text("x")
        raise KeyboardInterrupt

    for name in ("builds/a", "builds/b"):
        with pytest.raises(KeyboardInterrupt):
            cache.entry(name, interrupted)
    whole = cache.entry("builds/a", lambda folder: (folder / "whole").write_text("xyz"))
    assert not (whole / "half").exists()
    assert cache.entry("builds/a", interrupted) == whole
    (own_cache / "builds/the user's own").mkdir()
    assert tidy.delete(cache.entries(), unfinished_only=True) == 1
    assert tidy.delete(cache.entries()) == 0  # We are using it.
    cache.release(whole)
    assert tidy.delete(cache.entries()) == 3
    assert [path.name for path in own_cache.glob("builds/*")] == ["the user's own"]


def test_flags_make_another_build_and_a_damaged_one_is_made_again(pqclean_copy):
    text = f"pqclean:portable@{pqclean_copy('tree')}"

    def obtain(**settings):
        parsed = spec.parse(text, Settings(**settings))
        return implementations.resolve(parsed, platform.local(), ["ML-KEM-512"])["ML-KEM-512"].build

    usual, small = obtain(), obtain(cflags=("-Os",))
    assert usual.facts["sources"][0]["folder"] == text.partition("@")[2]
    assert usual.build_id != small.build_id
    assert small.facts["flags"].endswith("-Os")
    assert usual.facts["executable_sha256"] != small.facts["executable_sha256"]
    small.executable.write_bytes(b"damaged")
    assert build.cached(small.build_id) is None
    assert obtain(cflags=("-Os",)).facts == small.facts


def test_another_c_runtime_makes_another_build_and_an_old_builds_layouts_get_it_too(
    pqclean_copy, tmp_path, monkeypatch
):
    parsed = spec.parse(f"pqclean:portable@{pqclean_copy('tree')}")

    def obtain():
        return implementations.resolve(parsed, platform.local(), ["ML-KEM-512"])["ML-KEM-512"].build

    def is_upgraded(executable):
        return b"free(): INVALID pointer" in executable.read_bytes()

    old = obtain()
    assert not is_upgraded(Layouts(old).executables([0])[0])

    libc = Path(subprocess.check_output(["g++", "-print-file-name=libc.a"], text=True).strip()).read_bytes()
    (tmp_path / "libc.a").write_bytes(libc.replace(b"free(): invalid pointer", b"free(): INVALID pointer"))
    (tmp_path / "g++").write_text(f'#!/bin/sh\nexec {shutil.which("g++")} -B{tmp_path} "$@"\n')
    (tmp_path / "g++").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    new = obtain()
    assert is_upgraded(new.executable) and not is_upgraded(old.executable)
    assert is_upgraded(Layouts(old).executables([0])[0])
    assert new.facts["code_id"] == old.facts["code_id"]
    changed = changes.between(changes.of_build(old.facts), changes.of_build(new.facts))
    assert changes.describe(changed) == ["the system's C runtime changed"]
