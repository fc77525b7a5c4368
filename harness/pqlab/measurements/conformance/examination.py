"""Every check, on several builds on one platform."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.builds.implementations import Gap, resolve
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.conformance import answers
from pqlab.conformance.answers import SetOutcome
from pqlab.conformance.verdict import run_checks
from pqlab.measurements.base import RunContext
from pqlab.measurements.conformance import interop, leak, responses, rsp
from pqlab.measurements.conformance.blame import Examined
from pqlab.model.groups import grouped
from pqlab.model.records import Check, Provenance, Record
from pqlab.model.verdicts import CheckVerdict
from pqlab.vectors import versions
from pqlab.vectors.acvp_set import AcvpSet
from pqlab.vectors.finding import Vectors
from pqlab.vectors.kat_file import KatFile

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Demands:
    vectors: Sequence[Vectors] = ()  # in place of the default ones
    leak_samples: int | None = None
    out: Path | None = None  # for responses to prompts, in place of the run's folder


@dataclass(frozen=True)
class Examination:
    """One process serves all of an executable's cases."""

    platform: Platform
    demands: Demands
    context: RunContext
    used: set[str]  # It adds the names of the user's vectors of which some case ran.

    def run(self, specs: Sequence[Spec], algorithms: Sequence[str]) -> Iterator[Record]:
        resolved = [resolve(spec, self.platform, algorithms) for spec in specs]
        examined: dict[tuple[str, str], Examined] = {}  # by build and algorithm
        recorded = set()
        with contextlib.ExitStack() as drivers:
            for spec, found in zip(specs, resolved, strict=True):
                log.info("Checking %s on %s", spec, self.platform.name)
                own = []
                for each in found.values():
                    if isinstance(each, Gap):
                        yield _gap(each)
                    elif (key := (str(each), each.algorithm)) not in examined:
                        drivers.enter_context(each.driver)
                        if each.build.build_id not in recorded:
                            recorded.add(each.build.build_id)
                            yield each.build.provenance
                        is_default = not self.demands.vectors
                        verdict = run_checks(
                            each, every_record=is_default, vectors="all" if is_default else "none"
                        )
                        examined[key] = Examined(each, verdict)
                        own.append(examined[key])
                        yield from verdict.checks
                        yield from verdict.notices
                yield from _with_versions(own)
                for vectors in self.demands.vectors:
                    asked = [one for one in own if one.implementation.algorithm in vectors.algorithms]
                    yield from self._try(vectors, spec, asked)
            for algorithm in algorithms:
                alike = [one for one in examined.values() if one.implementation.algorithm == algorithm]
                for one in alike:
                    failure = self.context.standing_failure(one.implementation.build.build_id, algorithm)
                    one.failed_vectors |= failure is not None and failure.name != "interop"
                yield from interop.check(alike)
            for one in examined.values():
                yield from self._look_for_leaks(one)

    def _try(self, vectors: Vectors, spec: Spec, examined: Sequence[Examined]) -> Iterator[Record]:
        if isinstance(vectors, KatFile):
            tallies = [rsp.check(one.implementation, vectors, one.verdict.version) for one in examined]
        else:
            outcomes = [answers.check(one.implementation, vectors) for one in examined]
            tallies = [outcome.tally for outcome in outcomes]
            if isinstance(vectors, AcvpSet):
                sound = [outcome for outcome, one in zip(outcomes, examined, strict=True) if _is_sound(one)]
                answers.require_own_answers(vectors, sound)
                yield from self._respond(vectors, spec, outcomes)
        for one, tally in zip(examined, tallies, strict=True):
            if tally.passed or tally.failures or tally.is_lax:
                self.used.add(vectors.name)
            one.failed_vectors |= bool(tally.failures)
            one.passed_vectors |= bool(tally.passed)
            yield from tally.checks(one.implementation)

    def _respond(self, vectors: AcvpSet, spec: Spec, outcomes: Sequence[SetOutcome]) -> Iterator[Record]:
        given = {key: answer for outcome in outcomes for key, answer in outcome.answers.items()}
        if given and not vectors.prompt.has_answers:
            self.used.add(vectors.name)
            folder = self.demands.out or self.context.folder
            yield from responses.write(vectors, given, f"{spec}.{self.platform.name}", folder)

    def _look_for_leaks(self, examined: Examined) -> Iterator[Check]:
        implementation, specimen = examined.implementation, examined.verdict.specimen
        if (samples := self.demands.leak_samples) and implementation.kind == "kem" and specimen:
            log.info("Looking for a timing leak in %s, %s", implementation, implementation.algorithm)
            yield from leak.check(implementation, specimen, samples, self.context.seed).checks(implementation)


def _is_sound(examined: Examined) -> bool:
    implementation, verdict = examined.implementation, examined.verdict
    published = versions.published(implementation.algorithm)
    return not verdict.failure and published is not None and published.is_like(verdict.version)


def _gap(gap: Gap) -> Check:
    verdict: CheckVerdict = "fail" if gap.status == "failed" else "skip"
    return Check(name="build", verdict=verdict, passed=0, total=0, detail=gap.reason, **gap.columns)


def _with_versions(examined: Sequence[Examined]) -> Iterator[Provenance]:
    """Each build's provenance again, with the versions that its algorithms' names leave open."""
    left_open = [one for one in examined if one.verdict.params]
    for alike in grouped(left_open, lambda one: one.implementation.build.build_id).values():
        found = {one.implementation.algorithm: one.verdict.params["version"] for one in alike}
        provenance = alike[0].implementation.build.provenance
        yield replace(provenance, facts={**provenance.facts, "versions": found})
