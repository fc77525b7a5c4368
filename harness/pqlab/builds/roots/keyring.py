"""The keys by which Debian's packages are verified. Ubuntu 22.04's copy is from 2021, and lacks today's."""

import logging
from pathlib import Path

from pqlab.builds import cache
from pqlab.hosts.local import LocalHost
from pqlab.hosts.process import CommandError

log = logging.getLogger(__name__)

OWN = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_NEWEST_KEY = b"Debian Archive Automatic Signing Key (13/trixie)"
_PACKAGE = "pool/main/d/debian-archive-keyring/debian-archive-keyring_2025.1_all.deb"
_SHA256 = "9ea7778e443144ca490668737a8ab22dd3e748bb99e805e22ec055abeb3c7fac"
# The second keeps a package after a newer one has taken its place.
_ARCHIVES = ("http://deb.debian.org/debian", "https://snapshot.debian.org/archive/debian/20250901T000000Z")
_SECONDS = 300


def path() -> Path:
    """This machine's own keyring, or else that with the keys of Debian 13's package added."""
    own = OWN.read_bytes()
    if _NEWEST_KEY in own:
        return OWN

    def make(folder: Path) -> None:
        log.info("Getting Debian's current signing keys, which this machine's debian-archive-keyring lacks")
        _download(folder / "keyring.deb")
        LocalHost(folder).run(["dpkg-deb", "--extract", "keyring.deb", "package"], timeout=_SECONDS)
        newer = (folder / "package" / OWN.relative_to("/")).read_bytes()
        # mmdebstrap goes back to the machine's keyring if that has any key that ours has not.
        (folder / OWN.name).write_bytes(newer + own)

    return cache.entry(f"roots/keyring-{cache.digest([_SHA256, own.hex()])}", make) / OWN.name


def _download(file: Path) -> None:
    for archive in _ARCHIVES:
        url = f"{archive}/{_PACKAGE}"
        command = ["/usr/lib/apt/apt-helper", "download-file", url, str(file), f"SHA256:{_SHA256}"]
        done = LocalHost().run(command, timeout=_SECONDS, check=False)
        if not done.status:
            return
    raise CommandError("this machine", command, "failed", done.stderr)
