"""Nothing is measured until its executable has given the right answers."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pqlab.builds.lineup import Entrant, Gap
from pqlab.builds.platform import Platform
from pqlab.config import algorithms
from pqlab.conformance.verdict import Verdict, examine
from pqlab.microbench.tasks import Task, basic_tasks
from pqlab.model import comparable
from pqlab.model.records import Check, Notice, Record, Result


@dataclass(frozen=True, eq=False)
class Subject:
    """One build's code for one algorithm on one platform, with its verdict."""

    platform: Platform
    entrant: Entrant
    verdict: Verdict

    def result(self, operation: str, metric: str, unit: str, **fields: Any) -> Result:
        build = self.entrant.build
        return Result(
            kind="micro",
            platform=self.platform.name,
            origin=self.platform.origin,
            subject=self.entrant.algorithm,
            library=build.library,
            variant=build.variant,
            build_id=build.build_id,
            operation=operation,
            metric=metric,
            unit=unit,
            params={**build.params, **self.verdict.params, **fields.pop("params", {})},
            details={**self.verdict.work(operation), **fields.pop("details", {})},
            evidence=self.verdict.evidence_of(operation),
            checks=(self.verdict.summary,),
            **fields,
        )

    def wrong_answer(self, reason: str) -> Check:
        """It failed on an input that it was timed on. No later check has that input, so this one lasts."""
        failure = replace(self.verdict.summary, name="round-trip", verdict="fail", passed=0, total=1)
        return replace(failure, detail=reason, cases="the timed inputs")


def admit(
    platform: Platform, entrant: Entrant | Gap, metric: tuple[str, str], message_bytes: int
) -> Generator[Record, None, Subject | None]:
    """Yields the checks and, in place of what may not be measured, the reason. `metric` has its unit."""
    if isinstance(entrant, Gap):
        yield from _gap_results(platform, entrant, metric, message_bytes)
        return None
    yield entrant.build.provenance
    yield from _debug_warning(entrant)
    subject = Subject(platform, entrant, examine(platform, entrant))
    yield from subject.verdict.checks
    yield from subject.verdict.notices
    if subject.verdict.failure is None:
        return subject
    for task in basic_tasks(entrant.described.kind, message_bytes):
        yield subject.result(
            task.name, *metric, params=task.params, status="invalid", reason=subject.verdict.failure
        )
    return None


def refusal(before: Subject, after: Subject) -> Result | None:
    """The row of a comparison that may not be made, as of two versions of an algorithm."""
    base, new = (side.result("all", "ratio", "ratio", value=1) for side in (before, after))
    if why := comparable.obstacle(base, new):
        return replace(new, value=None, status="skipped", reason=why, details={"verdict": "inconclusive"})
    return None


def _gap_results(
    platform: Platform, gap: Gap, metric: tuple[str, str], message_bytes: int
) -> Iterator[Result]:
    kind = algorithms.kind(gap.algorithm)
    for task in basic_tasks(kind, message_bytes) if kind else [Task("keygen")]:
        yield Result(
            kind="micro",
            platform=platform.name,
            origin=platform.origin,
            subject=gap.algorithm,
            library=gap.spec.name,
            variant=gap.variant,
            operation=task.name,
            metric=metric[0],
            unit=metric[1],
            params={**task.params, **({"source": gap.spec.source} if gap.spec.source else {})},
            status=gap.status,
            reason=gap.reason,
        )


def _debug_warning(entrant: Entrant) -> Iterator[Notice]:
    level = (re.findall(r"(?:^| )(-O\S*)", entrant.build.facts["flags"]) or ["-O0"])[-1]
    if level in ("-O0", "-Og"):
        yield Notice(
            f"{entrant.build} is a debug build ({level}), and may be several times slower than a release."
            " Take the flag or the debug option out."
        )
