"""One kind of handshake in one build and one place, and the results that it gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pqlab.builds.build import Build
from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.spec import Spec
from pqlab.measurements.tls import KIND
from pqlab.measurements.tls.setups import Setup
from pqlab.microbench.selection import is_of
from pqlab.model import metrics
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Check, Evidence, Facts, Origin, Result, Sample
from pqlab.model.verdicts import CheckVerdict, Status
from pqlab.stats.intervals import with_samples

Figure = tuple[str, str]  # an operation and a metric


@dataclass(frozen=True)
class Place:
    platform: str
    origin: Origin
    testbed: str | None = None
    params: Facts = field(default_factory=dict)  # the link's


@dataclass(frozen=True, eq=False)
class HandshakeCase:
    setup: Setup
    spec: Spec
    place: Place
    build: Build | None = None
    checks: tuple[Check, ...] = ()
    flights: Sequence[Sequence[int]] = ()  # the bytes of each, in each handshake of the proof

    def __str__(self) -> str:
        return f"{self.setup} in {self.build or self.spec}"

    @property
    def evidence(self) -> Evidence:
        """Only another library can witness that a handshake is right."""
        if not self.checks or any(check.verdict == "fail" for check in self.checks):
            return "none"
        return "full" if all(check.verdict == "pass" for check in self.checks) else "partial"

    @property
    def raw_name(self) -> str:
        return f"{self.place.testbed or self.place.platform}/{self.setup.path}/{self.build}"

    @property
    def _columns(self) -> dict[str, Any]:
        return {
            "platform": self.place.platform,
            "subject": self.setup.group,
            "library": self.spec.name,
            "variant": self.build.variant if self.build else self.spec.variant,
            "build_id": self.build.build_id if self.build else None,
        }

    def has(self, result: Result) -> bool:
        own = {name: result.params.get(name) for name in ("certificate", "handshake", "chain")}
        is_same = own == {"chain": None, **self.setup.params}
        return is_same and result.subject == self.setup.group and is_of(result, self.spec)

    def checked(self, name: str, verdict: CheckVerdict, total: int, detail: str) -> "HandshakeCase":
        """With this check, in place of any earlier one of its name."""
        passed, said = total if verdict == "pass" else 0, f"{self.setup}: {detail}"
        check = Check(name=name, verdict=verdict, passed=passed, total=total, detail=said, **self._columns)
        return replace(self, checks=(*(each for each in self.checks if each.name != name), check))

    def result(self, operation: str, metric: str, **fields: Any) -> Result:
        source = {"source": self.spec.source} if self.spec.source else {}
        params = {**source, **self.setup.params, **self.place.params, **fields.pop("params", {})}
        return Result(
            kind=KIND,
            origin=self.place.origin,
            testbed=self.place.testbed,
            operation=operation,
            metric=metric,
            unit=metrics.TABLE[metric].unit,
            params=params,
            evidence=self.evidence,
            checks=self.checks,
            **self._columns,
            **fields,
        )

    def measured(self, operation: str, metric: str, samples: Sequence[Sample], **fields: Any) -> Result:
        return with_samples(self.result(operation, metric, value=0, **fields), samples)

    def lacking(self, figures: Sequence[Figure], error: PqlabError) -> Iterator[Result]:
        """A result in the place of each figure, which says why there is none."""
        status: Status = "skipped" if isinstance(error, UnavailableError) else "failed"
        case = self
        if isinstance(error, WrongAnswerError):
            status = "invalid"
            if not any(check.verdict == "fail" for check in self.checks):
                case = self.checked("tls-as-asked", "fail", 1, str(error))
        for operation, metric in figures:
            yield case.result(operation, metric, status=status, reason=str(error))
