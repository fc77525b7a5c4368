"""Pinned libraries that reproduce an algorithm's known answers, and so can judge what has no known answer."""

import logging
from collections.abc import Generator

from pqlab.builds import platform, spec
from pqlab.builds.implementations import Implementation, resolve
from pqlab.builds.toolchain import Settings
from pqlab.conformance import kat
from pqlab.model.errors import PqlabError
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

log = logging.getLogger(__name__)

_BUILDS = ("liboqs:portable", "pqclean:portable")


def each(algorithm: str) -> Generator[tuple[Implementation, Version], None, None]:
    """One for each known version, as far as there is one. Each is built when its turn comes, on this machine.

    Close the generator, which ends the last one's process.
    """
    wanted, here = versions.names(algorithm), platform.local()
    for name in _BUILDS:
        if not wanted:
            return
        try:
            witness = resolve(spec.parse(name, Settings()), here, [algorithm])[algorithm]
        except PqlabError as error:
            log.warning("%s cannot serve as a reference: %s", name, error)
            continue
        if isinstance(witness, Implementation):
            with witness.driver:
                tally, attempt = kat.check(witness, every_record=False)
                if attempt.version and attempt.version.version in wanted and not tally.failures:
                    wanted.remove(attempt.version.version)
                    yield witness, attempt.version
