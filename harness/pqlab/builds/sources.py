"""Source trees, each named by a hash: pinned releases, users' folders, and git revisions."""

import contextlib
import hashlib
import logging
import os
import platform
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from pqlab.builds import cache, packages
from pqlab.builds.contents import file_hash
from pqlab.files import paths
from pqlab.hosts.local import LocalHost
from pqlab.hosts.process import CommandError
from pqlab.model.errors import InputError, PqlabError, unknown

log = logging.getLogger(__name__)

MAX_FILES = 200_000  # OpenSSL with its fuzzing corpora has about 30,000.
_DOWNLOAD_SECONDS = 900
_IMPATIENT_SECONDS = 60
_RETRY_SECONDS = 3600
_FAILURE = ".failure"  # in an unfinished entry of the cache: why its download failed
# What no build reads, and what pqlab itself may write into a checkout. Everything else is in the hash.
_NO_SOURCE = re.compile(r"^(\.git|\.venv|__pycache__)$|\.(db|db-journal|html|log|md|xml)$")
# Vectors, results, settings and documents. They may come and go while the code stays the same.
_NO_CODE = re.compile(
    r"\.(json|jsonl|rsp|req|gz|zip|csv|toml|ya?ml|robot|pdf|png|svg|tex|rst|db-wal|db-shm)$"
    r"|(?<!CMakeLists)\.txt$|^(README|LICEN[SC]E|NOTICE|CHANGE|\.git)[^.]*$"
)


@dataclass(frozen=True)
class Source:
    path: Path
    sha256: str  # of the archive for a pinned source, and else of the files
    facts: Mapping[str, str]
    code_sha256: str | None = None  # of a tree's files, less those of data


# What is installed. It stands in for the files until a library is asked about a platform.
SYSTEM = Source(Path("system"), "", {})


def pins(folder: Path | None = None) -> dict[str, Any]:
    """The tables of each source.toml in a folder of micro/, or in all. docs/libraries.md has their keys."""
    found = sorted((folder or paths.shipped("micro")).rglob("source.toml"))
    return {name: pin for path in found for name, pin in tomli.loads(path.read_text("utf-8")).items()}


def pins_for_here(folder: Path) -> list[str]:
    """The names of a library's pins. One that holds programs is for the `machine` that runs them."""
    here = platform.machine()
    return [name for name, pin in pins(folder).items() if pin.get("machine", here) == here]


def pinned(name: str, folder: Path | None = None, *, patient: bool = True) -> Source:
    """`folder` is as for `pins`. Unless `patient`, a download that failed lately is not tried again."""
    pin = pins(folder)[name]
    entry = f"sources/{name}-{pin['sha256'][:16]}"
    failure = paths.cache() / entry / _FAILURE
    with contextlib.suppress(OSError):
        if not patient and 0 <= time.time() - failure.stat().st_mtime < _RETRY_SECONDS:
            raise PqlabError(failure.read_text("utf-8"))

    def make(into: Path) -> None:
        log.info("Downloading %s %s", name, pin["version"])
        seconds = _DOWNLOAD_SECONDS if patient else _IMPATIENT_SECONDS
        try:
            with tempfile.TemporaryDirectory(dir=into) as scratch:
                (_copy_from_go_module if "go_module" in pin else _unpack)(pin, Path(scratch), into, seconds)
        except PqlabError as error:
            failure.write_text(without_credentials(str(error)), "utf-8")
            raise

    path = cache.entry(entry, make) / pin.get("folder", "")
    return Source(path, pin["sha256"], {"name": name, "version": pin["version"]})


def _unpack(pin: Mapping[str, str], scratch: Path, into: Path, seconds: float) -> None:
    archive = _download_crate(pin, scratch, seconds) if "crate" in pin else _download_file(pin, scratch)
    _require_hash(archive.name, file_hash(archive), pin)
    tar = ["tar", "-xf", str(archive), "--strip-components=1", "--no-same-owner", "-C", str(into)]
    LocalHost().run([*tar, "--wildcards", pin["only"]] if "only" in pin else tar, timeout=_DOWNLOAD_SECONDS)


def _copy_from_go_module(pin: Mapping[str, str], scratch: Path, into: Path, seconds: float) -> None:
    """Through go, so that the user's proxy settings apply.

    Two proxies may pack one module differently, so the hash is that of the folder's files.
    """
    packages.require({"go": "golang-go"})
    (scratch / "go.mod").write_text("module scratch\n")  # so that no module or workspace above it counts
    env = {
        "GOMODCACHE": str(scratch / "modules"),
        "GOFLAGS": "-modcacherw",
        "GOWORK": "off",
        "GO111MODULE": "on",
    }
    env |= {"GOTOOLCHAIN": "local", "GIT_TERMINAL_PROMPT": "0"}
    LocalHost(scratch).run(["go", "mod", "download", pin["go_module"]], timeout=seconds, env=env)
    folder = scratch / "modules" / pin["go_module"] / pin["folder"]
    if not folder.is_dir():
        raise PqlabError(f"{pin['go_module']} has no folder {pin['folder']}.")
    _require_hash(f"{pin['folder']} of {pin['go_module']}", tree_hash(folder), pin)
    shutil.copytree(folder, into / pin["folder"], copy_function=shutil.copyfile, dirs_exist_ok=True)
    for pattern in pin.get("programs", ()):  # A module keeps no file's mode.
        for program in (into / pin["folder"]).glob(pattern):
            program.chmod(0o755)


def _require_hash(what: str, found: str, pin: Mapping[str, str]) -> None:
    if found != pin["sha256"]:
        raise PqlabError(f"{what} has the SHA-256 {found}, not the pinned {pin['sha256']}.")


def named(text: str, relative_to: Path = Path()) -> Source:
    """A folder as it is now, uncommitted edits included; `git+URL#REV`; `pinned:NAME`; or `system`."""
    if text.casefold() == "system":
        return SYSTEM
    if text.startswith("pinned:"):
        if (name := text.removeprefix("pinned:")) not in pins():
            raise unknown("pinned source", name, pins())
        return pinned(name)
    if text.startswith("git+"):
        url, _, revision = text.removeprefix("git+").partition("#")
        return _from_git(url, revision or "HEAD")
    folder = (relative_to / Path(text).expanduser()).resolve()
    if not folder.is_dir():
        raise InputError(f"{text}: there is no such folder.", "A source is a folder or git+URL#REV.")
    return _tree(folder, {"folder": str(folder), **_checkout_facts(folder)})


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]*@", r"\1", text)


def tree_hash(folder: Path) -> str:
    return _tree(folder, {}).sha256


def _tree(folder: Path, facts: Mapping[str, str]) -> Source:
    tree, code = hashlib.sha256(), hashlib.sha256()
    for count, path in enumerate(files_of(folder)):
        if count == MAX_FILES:
            raise InputError(f"{folder}: it has over {MAX_FILES:,} files.", "Name the library's own folder.")
        entry = os.fsencode(path.relative_to(folder)) + b"\0" + file_hash(path).encode()
        tree.update(entry)
        if not _NO_CODE.search(path.name):
            code.update(entry)
    return Source(folder, tree.hexdigest(), facts, code.hexdigest())


def files_of(folder: Path) -> Iterator[Path]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry.path)
        if _NO_SOURCE.search(entry.name):
            continue
        if entry.is_file():
            yield path
        elif entry.is_dir() and not _is_output(path) and not (entry.is_symlink() and _loops(path)):
            yield from files_of(path)


def _is_output(folder: Path) -> bool:
    is_ours = folder == paths.cache() or folder.parts[-2:] == ("reports", "out")
    return is_ours or (folder / "CMakeCache.txt").exists()


def _loops(link: Path) -> bool:
    return any(parent.resolve() == link.resolve() for parent in link.parents)


def _checkout_facts(folder: Path) -> dict[str, str]:
    if not (folder / ".git").exists() or not shutil.which("git"):
        return {}
    describe = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = LocalHost().run(describe, timeout=60, check=False)
    return {} if described.status else {"revision": described.text.strip()}


def _from_git(url: str, revision: str) -> Source:
    packages.require({"git": "git"})
    url = str(Path(url).resolve()) if Path(url).is_dir() else url
    shown = without_credentials(url)
    mirror = cache.entry(f"sources/git-{cache.digest(shown)}", lambda folder: _git(folder, "init", "--bare"))
    with cache.locked(mirror.name):
        try:
            commit = _fetch_commit(mirror, url, revision)
        except CommandError as error:
            cause = without_credentials(error.output)
            raise InputError(f'{shown}: cannot get the revision "{revision}": {cause}') from None
        folder = cache.entry(
            f"sources/commit-{commit}",
            lambda folder: _git(mirror, f"--work-tree={folder}", "checkout", "--force", commit, "--", "."),
        )
    return _tree(folder, {"git": shown, "revision": commit})


def _fetch_commit(mirror: Path, url: str, revision: str) -> str:
    if cache.is_whole(mirror.with_name(f"commit-{revision}")):
        return revision
    log.info("Fetching %s from %s", revision, without_credentials(url))
    try:
        _git(mirror, "fetch", "--depth=1", "--", url, revision)
        revision = "FETCH_HEAD"
    except CommandError:  # A server gives out only names and whole hashes; `main~1` takes the history.
        deepen = ["--unshallow"] if (mirror / "shallow").exists() else []
        refspecs = ["+refs/heads/*:refs/heads/*", "+HEAD:refs/their-head"]
        _git(mirror, "fetch", *deepen, "--tags", "--", url, *refspecs)
        revision = re.sub(r"^HEAD", "refs/their-head", revision)
    return _git(mirror, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def _git(repository: Path, *arguments: str) -> str:
    command = ["git", f"--git-dir={repository}", *arguments]
    return LocalHost().run(command, timeout=_DOWNLOAD_SECONDS, env={"GIT_TERMINAL_PROMPT": "0"}).text.strip()


def cargo_needs() -> dict[str, str]:
    if shutil.which("cargo"):
        return {}
    # Debian 12's plain cargo is too old to ask the registry for one crate; cargo-web is its newer build.
    return {"cargo": "cargo-web" if packages.is_offered("cargo-web") else "cargo"}


def _download_crate(pin: Mapping[str, str], scratch: Path, seconds: float) -> Path:
    """Maintainers publish their C code in Rust crates. Through cargo, the user's registry settings apply."""
    packages.require(cargo_needs())
    settings = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "config.toml"
    if settings.exists():
        (scratch / settings.name).symlink_to(settings)
    # `install` downloads this crate alone, with none of its dependencies, and then finds no program to build.
    command = ["cargo", "install", pin["crate"]]
    # Ubuntu 22.04's cargo 1.75 downloads no crate that is for a later Rust. Older ones lack the option.
    for argv in (command, [*command, "--ignore-rust-version"]):
        done = LocalHost(scratch).run(argv, timeout=seconds, env={"CARGO_HOME": str(scratch)}, check=False)
        for archive in scratch.glob("registry/cache/*/*.crate"):
            return archive
        if b"requires rustc" not in done.stderr:
            break
    raise CommandError("this machine", command, "downloaded nothing", done.stderr)


def _download_file(pin: Mapping[str, str], scratch: Path) -> Path:
    """From the machine's own apt mirror, or else from upstream. It needs no root."""
    host, archive = LocalHost(), scratch / Path(pin["url"]).name
    if not shutil.which("apt-get"):
        host.run(["curl", "-fsSL", "-o", str(archive), pin["url"]], timeout=_DOWNLOAD_SECONDS)
        return archive
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = sorted(set(host.run(listing, timeout=60).text.split()), key=len)
    places = [
        f"{mirror}pool/{'universe' if 'ubuntu' in mirror else 'main'}/{pin['apt_pool']}"
        for mirror in mirrors
        if "apt_pool" in pin and re.search(r"/(debian|ubuntu|ubuntu-ports)/$", mirror)
    ]
    for url in [*places, pin["url"]]:
        command = ["/usr/lib/apt/apt-helper", "download-file", url, str(archive), f"SHA256:{pin['sha256']}"]
        done = host.run(command, timeout=_DOWNLOAD_SECONDS, check=False)
        if not done.status:
            return archive
    raise CommandError("this machine", command, "failed", done.stderr)
