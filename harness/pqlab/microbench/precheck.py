"""Nothing is measured until its executable has given the right answers, with the code that it should."""

import re
import statistics
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from typing_extensions import Self

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.implementations import Gap, Implementation
from pqlab.builds.toolchain import SIMULATED_VARIANTS
from pqlab.config import algorithms
from pqlab.conformance.verdict import Conformance, examine
from pqlab.microbench import which_code
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES, Task, basic_tasks
from pqlab.microbench.which_code import SeenCode
from pqlab.model import metrics
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check, Facts, Notice, Record, Result, Sample
from pqlab.stats.intervals import with_samples


@dataclass(frozen=True, eq=False)
class CheckedImplementation(Implementation):
    """Its results carry the verdict of its checks."""

    conformance: Conformance
    code: SeenCode | None = None

    @classmethod
    def of(cls, implementation: Implementation) -> Self:
        found = examine(implementation)
        if found.failure or not found.specimen or not implementation.expected_code:
            return cls(**vars(implementation), conformance=found)
        code = which_code.look(implementation, implementation.expected_code, found.specimen)
        return cls(**vars(implementation), conformance=code.added_to(found), code=code)

    def result(self, task: Task, metric: str, **fields: Any) -> Result:
        found = self.conformance
        params = {**found.params, **task.params, **fields.pop("params", {})}
        seen = self.code.details(task) if self.code else {}
        fields["details"] = {**found.work(task.name), **seen, **fields.get("details", {})}
        evidence = found.evidence_of(task.name)
        return _result(self, task, metric, params, evidence=evidence, checks=(found.summary,), **fields)

    def measured(self, task: Task, metric: str, samples: Sequence[Sample], **fields: Any) -> Result:
        mean = statistics.fmean(sample.value for sample in samples)
        return with_samples(self.result(task, metric, value=mean, **fields), samples)

    def failed(self, task: Task, metric: str, error: PqlabError, **fields: Any) -> Result:
        status = "invalid" if isinstance(error, WrongAnswerError) else "failed"
        return self.result(task, metric, status=status, reason=str(error), **fields)

    def blame(self, error: PqlabError | None) -> Iterator[Check]:
        """For a wrong answer to an input that it was timed on. No later check has that input, so it lasts."""
        if isinstance(error, WrongAnswerError):
            failure = replace(self.conformance.summary, name="round-trip", verdict="fail", passed=0, total=1)
            yield replace(failure, detail=str(error), cases="the timed inputs")


def precheck(
    found: Implementation | Gap, metric: str, message_bytes: int = DEFAULT_MESSAGE_BYTES
) -> Generator[Record, None, CheckedImplementation | None]:
    """Yields the checks and, in place of what may not be measured, the reason."""
    if isinstance(found, Gap):
        yield from gap_results(found, metric, message_bytes)
        return None
    yield found.build.provenance
    facts = found.build.facts
    level = (re.findall(r"(?:^| )(-O\S*)", facts["flags"]) or ["-O0"])[-1]
    is_unknown = "language" in facts or (found.build.shared_libraries and not facts["flags"])
    if level in ("-O0", "-Og") and not is_unknown:
        warning = f"{found} is a debug build ({level}), and may be several times slower than a release."
        yield Notice(f"{warning} Take the flag or the debug option out.")
    checked = CheckedImplementation.of(found)
    yield from checked.conformance.checks
    yield from checked.conformance.notices
    if checked.conformance.failure is None:
        for task in basic_tasks(checked.kind, message_bytes):
            if task.operation not in checked.operations:
                yield checked.result(task, metric, status="skipped", reason=_why_it_only_verifies(checked))
        return checked
    for task in basic_tasks(checked.kind, message_bytes):
        yield checked.result(task, metric, status="invalid", reason=checked.conformance.failure)
    return None


def _why_it_only_verifies(implementation: Implementation) -> str:
    if algorithms.is_only_verified(implementation.algorithm):
        return "a tree of this height takes minutes or hours to make, so only verification is timed"
    return f"{implementation.build.library} only verifies it"


def gap_results(gap: Gap, metric: str, message_bytes: int) -> Iterator[Result]:
    kind = algorithms.kind(gap.algorithm)
    for task in basic_tasks(kind, message_bytes) if kind else [Task("keygen")]:
        yield _result(gap, task, metric, task.params, status=gap.status, reason=gap.reason)


def _result(whose: Implementation | Gap, task: Task, metric: str, params: Facts, **fields: Any) -> Result:
    source = whose.spec.source if isinstance(whose, Gap) else whose.build.source
    return Result(
        kind="micro",
        origin="simulated" if whose.columns["variant"] in SIMULATED_VARIANTS else whose.platform.origin,
        operation=task.name,
        metric=metric,
        unit=metrics.TABLE[metric].unit,
        params={"source": source, **params} if source else params,
        **whose.columns,
        **fields,
    )
