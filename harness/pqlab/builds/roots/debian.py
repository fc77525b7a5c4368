"""Root file systems from Debian's packages, which are unpacked and never run: so any architecture will do."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pqlab.builds.packages import require
from pqlab.builds.roots import keyring
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import UnavailableError

SUITE = "trixie"
SECONDS = 1800
NEEDS = {"mmdebstrap": "mmdebstrap", str(keyring.OWN): "debian-archive-keyring"}
# Debian's name for each architecture, and the GNU one.
TRIPLES = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu", "riscv64": "riscv64-linux-gnu"}

# Runs while the downloaded packages, and mmdebstrap's own apt configuration, still exist.
_HOOK = """
set -e
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
cd "$1/.."
for deb in "$1"/var/cache/apt/archives/*.deb; do dpkg-deb --show "$deb"; done > versions
"""
_FETCH_SOURCE = """
sed 's/^deb /deb-src /' "$1/etc/apt/sources.list" > "$1/etc/apt/sources.list.d/source.list"
apt-get -qq update
apt-get -qq source --download-only """


def architecture_of(machine: str) -> str:
    """Debian's name for what `uname -m` prints."""
    for name, triple in TRIPLES.items():
        if triple.startswith(f"{machine}-"):
            return name
    raise UnavailableError(f"pqlab has Debian's programs for {', '.join(TRIPLES)}, and not for {machine}.")


def unpack(
    tree: Path, architecture: str, packages: Sequence[str], source: str = "", suite: str = SUITE
) -> dict[str, str]:
    """Returns the version of each package in it. The files of the package `source` are left beside it."""
    require(NEEDS)
    hook = _HOOK + (_FETCH_SOURCE + source if source else "")
    command = ["mmdebstrap", "--variant=extract", "--mode=chrootless", "--skip=check/chrootless"]
    command += [f"--architectures={architecture}", f"--include={','.join(packages)}"]
    command += ['--aptopt=APT::Sandbox::User "root"', '--aptopt=Acquire::Retries "3"']
    # A folder of its own. An older mmdebstrap stops at apt's warning about a single file of keys, and at any
    # key in ASCII in /etc/apt/trusted.gpg.d.
    with tempfile.TemporaryDirectory() as keys:
        shutil.copy(keyring.path(), keys)
        command += [f"--keyring={keys}"]
        LocalHost().run([*command, f"--extract-hook={hook}", suite, str(tree)], timeout=SECONDS)
    _settle(tree)
    return dict(line.split("\t") for line in (tree.parent / "versions").read_text().splitlines())


def _settle(tree: Path) -> None:
    """Do the little that the packages' install scripts would have done, and drop what no tool reads."""
    (tree / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
    (tree / "etc/group").write_text("root:x:0:\n")
    for unused in ("usr/share/doc", "usr/share/locale", "usr/share/man", "var/cache/apt", "var/lib/apt"):
        shutil.rmtree(tree / unused, ignore_errors=True)
    if not (tree / "var/run").is_symlink():
        shutil.rmtree(tree / "var/run", ignore_errors=True)
        (tree / "var/run").symlink_to("../run")
    # A cache is no place for programs that are setuid root.
    LocalHost().run(["chmod", "-R", "ug-s", str(tree)], timeout=SECONDS)
