"""Reads a daemon as users name it: NAME[@SOURCE]."""

from pqlab.builds import sources
from pqlab.ipsec.daemons import DAEMONS, DEFAULT
from pqlab.ipsec.daemons.installation import DaemonSpec
from pqlab.ipsec.daemons.strongswan_sources import DEBIAN_12, SYSTEM
from pqlab.model.errors import InputError, unknown

DESCRIPTIONS = {
    DEFAULT: "strongSwan 6 from Debian 13, with ML-KEM. It is the default",
    f"{DEFAULT}@{SYSTEM}": "The strongSwan that is installed on each gateway",
    f"{DEFAULT}@{DEBIAN_12}": "Debian 12's strongSwan 5.9.8, which pqlab unpacks and does not install",
    f"{DEFAULT}@FOLDER": "Built from a folder of source, or from git+URL#REV",
    "libreswan": "Libreswan 5 from Debian 13. It needs the kernel's ESP",
}
_SOURCES = f"A source is {SYSTEM}, {DEBIAN_12}, a folder of strongSwan's source, or git+URL#REV."


def parse(text: str) -> DaemonSpec:
    """Fetches a git revision, but builds nothing."""
    name, at, source = text.strip().partition("@")
    if name.casefold() not in DAEMONS:
        raise unknown("daemon", name, DAEMONS)
    name = name.casefold()
    if not at:
        return DaemonSpec(name)
    if name != DEFAULT:
        raise InputError(f"{name} takes no source: pqlab runs the one from Debian 13.")
    if source.casefold() in (SYSTEM, DEBIAN_12):
        return DaemonSpec(name, source.casefold())
    if not source or source.startswith("pinned:"):
        raise InputError(f'"{text}" has no source of strongSwan after its @.', _SOURCES)
    shown = sources.without_credentials(source)
    try:
        tree = sources.named(source)
    except InputError as error:
        raise InputError(error.problem, _SOURCES) from None
    if not all((tree.path / part).exists() for part in ("configure.ac", "src/libcharon")):
        raise InputError(
            f"{shown}: it has no configure.ac and src/libcharon, so it is not strongSwan's source."
        )
    return DaemonSpec(name, shown, tree)
