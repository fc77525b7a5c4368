"""Pins a machine's clocks for as long as it is measured. The machine itself undoes it, however we end."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from pqlab.builds.cores import CPUS
from pqlab.builds.platform import Platform
from pqlab.hosts import sysfs
from pqlab.hosts.changes import Changes
from pqlab.hosts.process import CommandError
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

_WRITE = ("sh", "-c", 'echo "$1" >"$2"', "sh")


@contextlib.contextmanager
def tuned(platform: Platform) -> Iterator[None]:
    log.info("Pinning the clocks of %s", platform.name)
    with Changes(platform.host) as changes:
        try:
            _tune(platform, changes)
        except CommandError as error:
            remedy = "Tuning needs root: set `sudo = true` in the lab file, or take `tune` out."
            raise UnavailableError(str(error), remedy) from None
        yield


def _tune(platform: Platform, changes: Changes) -> None:
    if tuning := platform.profile.tuning:
        folder = changes.make(["mktemp", "-d"])
        changes.make([":"], undo=["rm", "-rf", folder])

        def filled(command: Sequence[str]) -> list[str]:
            return [word.replace("{state}", f"{folder}/state") for word in command]

        # The undoing comes with the saving, since a command that fails may have done half its work.
        changes.make(filled(tuning.save), undo=filled(tuning.restore))
        changes.make(tuning.apply)
    else:
        governor = f"{CPUS}/cpu{platform.cpu}/cpufreq/scaling_governor"
        for path, was in sysfs.read(platform.host, governor).items():
            changes.make([*_WRITE, "performance", path], undo=[*_WRITE, was, path])
