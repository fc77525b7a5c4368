"""What a bug report needs to know of the machines. Whoever saves it takes the private names out."""

import contextlib
import platform
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pqlab import __version__
from pqlab.hosts import sysfs
from pqlab.hosts.base import Host
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.local import LocalHost
from pqlab.microbench import machine
from pqlab.microbench.platforms import Target
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts

_OS_RELEASE = "/etc/os-release"


def gather(findings: Sequence[Diagnosis], targets: Sequence[Target]) -> dict[str, Any]:
    controller = {
        "system": _system(LocalHost()),
        "architecture": platform.machine(),
        "kernel": platform.release(),
        "libc": " ".join(platform.libc_ver()),
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
    }
    return {
        "pqlab": __version__,
        "controller": controller,
        "platforms": [{"name": target.name, **_facts(target)} for target in targets],
        "findings": [asdict(finding) for finding in findings],
    }


def _facts(target: Target) -> Facts:
    """A finding says why a machine cannot be reached. To reach an emulator would download it."""
    if not target.profile.emulator:
        with contextlib.suppress(PqlabError), target.reach() as reached:
            return {"system": _system(reached.host), **machine.probe(reached, None)}
    return {}


def _system(host: Host) -> str | None:
    lines = sysfs.read(host, _OS_RELEASE).get(_OS_RELEASE, "").splitlines()
    return next(
        (line.partition("=")[2].strip('"') for line in lines if line.startswith("PRETTY_NAME=")), None
    )
