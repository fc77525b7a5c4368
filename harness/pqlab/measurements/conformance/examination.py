"""Every check, on several builds on one platform."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.builds.driver import Driver
from pqlab.builds.lineup import Entrant, Gap, line_up
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.conformance import acvp
from pqlab.conformance.candidate import Candidate
from pqlab.conformance.verdict import examine_candidate
from pqlab.measurements.conformance import interop, leak, responses, rsp
from pqlab.measurements.conformance.blame import Examined
from pqlab.model.records import Check, Provenance, Record
from pqlab.vectors import versions
from pqlab.vectors.acvp_set import AcvpSet
from pqlab.vectors.finding import Vectors

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Demands:
    vectors: Sequence[Vectors] = ()  # in place of the default ones
    leak_samples: int | None = None


class Examination:
    """One process serves all of an executable's cases."""

    def __init__(
        self,
        platform: Platform,
        demands: Demands,
        seed: int,
        folder: Path,
        standing_failure: Callable[[str, str], Check | None],
    ) -> None:
        """Responses to prompts go into `folder`. `standing_failure` is asked by build id and algorithm."""
        self._platform, self._demands, self._seed, self._folder = platform, demands, seed, folder
        self._standing_failure = standing_failure
        self.used: set[str] = set()  # the names of the user's vectors of which some case ran

    def run(self, specs: Sequence[Spec], algorithms: Sequence[str]) -> Iterator[Record]:
        lineups = [line_up(spec, self._platform, algorithms) for spec in specs]
        examined: dict[tuple[str, str], Examined] = {}  # by build and algorithm
        with contextlib.ExitStack() as drivers:
            by_id: dict[str, Driver] = {}
            for spec, lineup in zip(specs, lineups, strict=True):
                log.info("Checking %s on %s", spec, self._platform.name)
                own = []
                for entrant in lineup.values():
                    if isinstance(entrant, Gap):
                        yield self._gap(entrant)
                    elif (key := (str(entrant.build), entrant.algorithm)) not in examined:
                        build = entrant.build
                        if build.build_id not in by_id:
                            by_id[build.build_id] = drivers.enter_context(
                                Driver(self._platform, build.executable)
                            )
                            yield build.provenance
                        examined[key] = self._examine(entrant, by_id[build.build_id])
                        own.append(examined[key])
                        yield from examined[key].verdict.checks
                        yield from examined[key].verdict.notices
                yield from _with_versions(own)
                for vectors in self._demands.vectors:
                    yield from self._try(
                        vectors, spec, [e for e in own if e.candidate.algorithm in vectors.algorithms]
                    )
            for algorithm in algorithms:
                alike = [one for one in examined.values() if one.candidate.algorithm == algorithm]
                for one in alike:
                    failure = self._standing_failure(one.candidate.build.build_id, algorithm)
                    one.failed_vectors |= failure is not None and failure.name != "interop"
                yield from interop.check(alike)
            yield from self._look_for_leaks(list(examined.values()))

    def _examine(self, entrant: Entrant, driver: Driver) -> Examined:
        candidate = Candidate(self._platform, entrant, driver)
        is_default = not self._demands.vectors
        verdict = examine_candidate(candidate, every_record=is_default, default_vectors=is_default)
        return Examined(candidate, verdict)

    def _try(self, vectors: Vectors, spec: Spec, examined: Sequence[Examined]) -> Iterator[Record]:
        if isinstance(vectors, AcvpSet):
            outcomes = [acvp.check(one.candidate, vectors) for one in examined]
            sound = [outcome for outcome, one in zip(outcomes, examined, strict=True) if _is_sound(one)]
            acvp.require_own_answers(vectors, sound)
            tallies = [outcome.tally for outcome in outcomes]
            answers = {key: answer for outcome in outcomes for key, answer in outcome.answers.items()}
            if answers and vectors.answers is not vectors.prompt:
                self.used.add(vectors.name)
                yield from responses.write(vectors, answers, f"{spec}.{self._platform.name}", self._folder)
        else:
            tallies = [rsp.check(one.candidate, vectors, one.verdict.version) for one in examined]
        for one, tally in zip(examined, tallies, strict=True):
            if tally.passed or tally.failures:
                self.used.add(vectors.name)
            one.failed_vectors |= bool(tally.failures)
            one.passed_vectors |= bool(tally.passed)
            yield from tally.checks(one.candidate)

    def _look_for_leaks(self, examined: Sequence[Examined]) -> Iterator[Check]:
        for one in examined:
            candidate, verdict = one.candidate, one.verdict
            if self._demands.leak_samples and candidate.kind == "kem" and verdict.specimen:
                log.info("Looking for a timing leak in %s, %s", candidate, candidate.algorithm)
                tally = leak.check(candidate, verdict.specimen, self._demands.leak_samples, self._seed)
                yield from tally.checks(candidate)

    def _gap(self, gap: Gap) -> Check:
        return Check(
            name="build",
            verdict="fail" if gap.status == "failed" else "skip",
            passed=0,
            total=0,
            detail=gap.reason,
            platform=self._platform.name,
            subject=gap.algorithm,
            library=gap.spec.name,
            variant=gap.variant,
        )


def _is_sound(examined: Examined) -> bool:
    candidate, verdict = examined.candidate, examined.verdict
    published = versions.published(candidate.algorithm)
    return not verdict.failure and published is not None and published.is_like(verdict.version)


def _with_versions(examined: Sequence[Examined]) -> Iterator[Provenance]:
    """Each build's provenance again, with the versions that its algorithms' names leave open."""
    for build in {one.candidate.build.build_id: one.candidate.build for one in examined}.values():
        found = {
            one.candidate.algorithm: one.verdict.params["version"]
            for one in examined
            if one.candidate.build == build and one.verdict.params
        }
        if found:
            yield replace(build.provenance, facts={**build.provenance.facts, "versions": found})
