"""Installs the Debian or Ubuntu packages that a step needs, when it needs them."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from pqlab.hosts.local import LocalHost
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

_INSTALL_SECONDS = 1800


def missing(needs: Mapping[str, str]) -> list[str]:
    """The packages to install. `needs` maps a program, or a file's absolute path, to its package."""
    return sorted({package for need, package in needs.items() if not _is_there(need)})


def _is_there(need: str) -> bool:
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])
    return os.path.lexists(need) if need.startswith("/") else bool(shutil.which(need, path=search_path))


def remedy(packages: list[str]) -> str:
    return f"sudo apt-get install {' '.join(packages)}"


def require(needs: Mapping[str, str]) -> None:
    """Install what is missing, as root or through sudo, or else say how."""
    if not missing(needs):
        return
    from pqlab.builds import cache  # run.py imports this file before any of pqlab's dependencies exist.

    with cache.locked("packages"):
        if packages := missing(needs):
            install(packages)


def is_offered(package: str) -> bool:
    """Whether this machine's apt knows the package."""
    query = ["apt-cache", "show", package]
    return bool(shutil.which(query[0])) and not LocalHost().run(query, timeout=60, check=False).status


def offered(prefix: str) -> set[str]:
    """The packages in apt's lists whose names begin so. One that is only installed is not among them."""
    query = [
        "apt-cache",
        "-o",
        "Dir::State::status=/dev/null",
        "-o",
        "Dir::Cache::pkgcache=",
        "pkgnames",
        prefix,
    ]
    if not shutil.which(query[0]):
        return set()
    return set(LocalHost().run(query, timeout=60, check=False).text.split())


def install(packages: list[str]) -> None:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not shutil.which("apt-get") or (sudo and not _may_sudo()):
        raise UnavailableError(f"this machine lacks {', '.join(packages)}.", f"Run: {remedy(packages)}")
    log.info("Installing system packages: %s", " ".join(packages))
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
    # Not through a host: sudo may need the terminal, and dpkg must not be killed half way.
    for step in (["update"], ["install", "-y", "--no-install-recommends", *packages]):
        done = subprocess.run([*apt, *step], capture_output=True, timeout=_INSTALL_SECONDS, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise UnavailableError(f"`{remedy(packages)}` failed:\n{cause}")


def _may_sudo() -> bool:
    ask = ["sudo", "-v"] if sys.stdin.isatty() else ["sudo", "-n", "true"]
    return bool(shutil.which("sudo")) and not subprocess.run(ask, capture_output=True, check=False).returncode
