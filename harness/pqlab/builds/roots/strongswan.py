"""A small root file system with strongSwan 6 and the tools that load and watch a tunnel.

Debian 12 and Ubuntu 24.04 have strongSwan 5, which lacks multiple key exchanges (RFC 9370). So the root comes
from Debian 13.
"""

import json
import logging
import platform
import shutil
import tempfile
from pathlib import Path

from pqlab.builds import cache, packages
from pqlab.builds.contents import file_hash
from pqlab.builds.roots import debian
from pqlab.files import paths
from pqlab.hosts.local import LocalHost

log = logging.getLogger(__name__)

PACKAGES = (
    *("base-files", "coreutils", "dash", "grep", "mount", "sed", "util-linux"),
    *("strongswan-charon", "strongswan-swanctl", "libcharon-extra-plugins"),
    *("libstrongswan-standard-plugins", "libstrongswan-extra-plugins"),
    *("ethtool", "iperf3", "iproute2", "iputils-ping", "openssl", "tcpdump", "tcpreplay"),
)
_RECIPE = 1  # Raise it when the steps below change what is made.


def needs(machine: str = platform.machine()) -> dict[str, str]:
    """What it takes to make the root, for `packages.require`."""
    architecture = debian.architecture_of(machine)
    compiler = "build-essential" if machine == platform.machine() else f"crossbuild-essential-{architecture}"
    return debian.NEEDS | {"make": "make", "bzip2": "bzip2", f"{debian.TRIPLES[architecture]}-gcc": compiler}


def is_built(machine: str = platform.machine()) -> bool:
    return cache.is_whole(paths.cache() / _entry(machine))


def root(machine: str = platform.machine()) -> Path:
    """The root for this kind of CPU, made at its first use. Nothing in it changes afterwards."""
    return cache.entry(_entry(machine), lambda folder: _make(folder, machine)) / "root"


def archive(machine: str) -> Path:
    """The root as one file, to be sent to a machine."""
    tree, name = root(machine), "strongswan-root.tar.gz"

    def pack(folder: Path) -> None:
        tar = ["tar", "--create", "--use-compress-program=gzip -1", f"--file={folder / name}"]
        LocalHost(tree).run([*tar, "--exclude=./dev/*", "."], timeout=debian.SECONDS)

    return cache.entry(f"{_entry(machine)}-packed-{cache.digest(facts(tree))}", pack) / name


def facts(root: Path) -> dict[str, object]:
    """The versions of its packages, and the hash of the source that its ML-KEM plugin came from."""
    return dict(json.loads((root.parent / "facts.json").read_text()))


def _entry(machine: str) -> str:
    recipe = cache.digest([debian.SUITE, PACKAGES, _RECIPE])
    return f"roots/strongswan-{debian.architecture_of(machine)}-{recipe}"


def _make(folder: Path, machine: str) -> None:
    packages.require(needs(machine))
    log.info(
        "Making a root file system with strongSwan 6, from Debian %s (once, in about a minute)", debian.SUITE
    )
    architecture, tree = debian.architecture_of(machine), folder / "root"
    versions = debian.unpack(tree, architecture, PACKAGES, source="strongswan")
    source = next(folder.glob("strongswan_*.orig.tar.bz2"))
    _add_ml_kem(tree, source, debian.TRIPLES[architecture])
    wanted = {name: version for name, version in versions.items() if name.startswith((*PACKAGES, "libssl"))}
    made = {"suite": debian.SUITE, "packages": wanted, "ml_plugin_source_sha256": file_hash(source)}
    (folder / "facts.json").write_text(json.dumps(made))


def _add_ml_kem(tree: Path, source: Path, triple: str) -> None:
    """Debian's strongSwan accepts an ML-KEM proposal, but leaves out the plugin that computes it."""
    log.info("Building strongSwan's ML-KEM plugin")
    with tempfile.TemporaryDirectory() as work:
        here = LocalHost(Path(work))
        plugin = "src/libstrongswan/plugins/ml"
        for step in (
            ["tar", "--extract", "--strip-components=1", "--no-same-owner", f"--file={source}"],
            ["./configure", f"--host={triple}", "--disable-defaults", "--enable-ml", "CFLAGS=-O2"],
            ["make", "-j2", "-C", plugin],
        ):
            here.run(step, timeout=debian.SECONDS)
        shutil.copy(Path(work, plugin, ".libs/libstrongswan-ml.so"), tree / "usr/lib/ipsec/plugins")
