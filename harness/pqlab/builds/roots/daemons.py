"""IKE daemons besides the one in `roots.strongswan`. Each is unpacked or built in the cache, and none is
installed, so no service starts."""

import json
import logging
import os
import platform
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pqlab.builds import cache, packages
from pqlab.builds.roots import debian
from pqlab.builds.sources import Source
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

_SHELL = ("base-files", "coreutils", "dash")
_STRONGSWAN = (
    *("strongswan-charon", "strongswan-swanctl", "libcharon-extra-plugins"),
    *("libstrongswan-standard-plugins", "libstrongswan-extra-plugins"),
)
_RECIPE = 1  # Raise it when the steps below change what is made.

_COMPILING = {"make": "make", "gcc": "build-essential", "/usr/include/openssl/evp.h": "libssl-dev"}
_COMPILING |= {"pkg-config": "pkg-config"}
_GENERATING = {name: name for name in ("autoconf", "automake", "bison", "flex", "gperf")}
_GENERATING |= {"libtoolize": "libtool", "msgfmt": "gettext"}
# A release that lacks one of these only warns of it.
_FEATURES = (
    "charon ikev2 vici socket-default kernel-netlink kernel-libipsec random nonce openssl aes ccm ctr gcm"
    " xcbc cmac hmac kdf ml sha3 pem pkcs1 pkcs7 pkcs8 pkcs12 x509 pubkey constraints"
    " revocation eap-identity eap-md5 eap-tls"
)


def libreswan(machine: str) -> Path:
    """A root with Debian 13's Libreswan."""
    return _root("libreswan", machine, ["libreswan"], debian.SUITE)


def strongswan_of_debian_12(machine: str) -> Path:
    return _root("strongswan-debian-12", machine, _STRONGSWAN, "bookworm")


def package_version(root: Path, package: str) -> str:
    return str(json.loads((root.parent / "facts.json").read_text())[package])


def archive(tree: Path) -> Path:
    """One of these trees as a file, to be sent to a machine."""
    name = "tree.tar.gz"

    def pack(folder: Path) -> None:
        tar = ["tar", "--create", "--use-compress-program=gzip -1", f"--file={folder / name}"]
        LocalHost(tree).run([*tar, "--exclude=./dev/*", "."], timeout=debian.SECONDS)

    made = cache.digest((tree.parent / "facts.json").read_text())
    return cache.entry(f"roots/{tree.parent.name}-packed-{made}", pack) / name


def _root(name: str, machine: str, wanted: Sequence[str], suite: str) -> Path:
    architecture = debian.architecture_of(machine)

    def make(folder: Path) -> None:
        log.info("Unpacking %s from Debian %s (once, in under a minute)", wanted[0], suite)
        versions = debian.unpack(folder / "root", architecture, [*_SHELL, *wanted], suite=suite)
        (folder / "facts.json").write_text(json.dumps(versions))

    return cache.entry(f"roots/{name}-{architecture}-{cache.digest([suite, wanted, _RECIPE])}", make) / "root"


def strongswan_from(source: Source, machine: str) -> tuple[Path, str]:
    """The installed tree, and the folder in `roots.strongswan` at which it must be mounted to run."""
    if machine != platform.machine():
        raise UnavailableError(
            f"pqlab builds strongSwan only for this machine's kind of CPU, and a gateway is {machine}.",
            "Install your build on the gateways, and give --daemon strongswan@system.",
        )
    name = f"strongswan-{cache.digest([source.sha256, machine, _FEATURES, _RECIPE])}"
    prefix = f"/run/{name}"
    return cache.entry(f"roots/{name}", lambda folder: _build(source, prefix, folder)) / "root", prefix


def _build(source: Source, prefix: str, folder: Path) -> None:
    # A release's files are generated already. In a checkout they are absent, or of unknown age.
    is_release = (source.path / "configure").exists() and "revision" not in source.facts
    packages.require(_COMPILING | ({} if is_release else _GENERATING))
    log.info("Building strongSwan from %s (in a few minutes)", source.facts.get("git") or source.path)
    with tempfile.TemporaryDirectory() as scratch:
        work, stage = Path(scratch, "source"), Path(scratch, "stage")
        leftovers = shutil.ignore_patterns(".git", ".libs", ".deps", "*.o", "*.lo", "*.la", "config.status")
        shutil.copytree(source.path, work, symlinks=True, ignore=leftovers)
        configure = ["./configure", f"--prefix={prefix}", "--disable-defaults", "--disable-static"]
        configure += [*(f"--enable-{name}" for name in _FEATURES.split()), "--disable-warnings", "CFLAGS=-O2"]
        steps = [] if is_release else [["autoreconf", "--install", "--force"]]
        steps += [configure, ["make", f"-j{os.cpu_count() or 1}"], ["make", "install", f"DESTDIR={stage}"]]
        for step in steps:
            LocalHost(work).run(step, timeout=debian.SECONDS)
        shutil.copytree(f"{stage}{prefix}", folder / "root", symlinks=True)
    compiler = LocalHost().run(["gcc", "--version"], timeout=60).text.partition("\n")[0]
    (folder / "facts.json").write_text(json.dumps({"gcc": compiler}))
