"""Pinned libraries that reproduce an algorithm's known answers, and so can judge what has no known answer."""

import logging
from collections.abc import Generator
from dataclasses import dataclass

from pqlab.builds import platform, spec
from pqlab.builds.driver import Driver
from pqlab.builds.lineup import Entrant, line_up
from pqlab.builds.toolchain import Settings
from pqlab.conformance import kat
from pqlab.conformance.candidate import Candidate
from pqlab.model.errors import PqlabError
from pqlab.vectors import versions
from pqlab.vectors.versions import Version

log = logging.getLogger(__name__)

_BUILDS = ("liboqs:portable", "pqclean:portable")


@dataclass(frozen=True)
class Witness:
    candidate: Candidate
    version: Version


def each(algorithm: str) -> Generator[Witness, None, None]:
    """One for each known version, as far as there is one. Each is built when its turn comes, on this machine.

    Close the generator, which ends the last one's process.
    """
    wanted, here = versions.names(algorithm), platform.local()
    for name in _BUILDS:
        if not wanted:
            return
        try:
            entrant = line_up(spec.parse(name, Settings()), here, [algorithm])[algorithm]
        except PqlabError as error:
            log.warning("%s cannot serve as a reference: %s", name, error)
            continue
        if isinstance(entrant, Entrant):
            with Driver(here, entrant.build.executable) as driver:
                candidate = Candidate(here, entrant, driver)
                outcome = kat.check(candidate, every_record=False)
                if outcome.version and outcome.version.version in wanted and not outcome.tally.failures:
                    wanted.remove(outcome.version.version)
                    yield Witness(candidate, outcome.version)
