"""What measuring code yields and the store keeps. The field names are the columns of the public views."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

from pqlab.model.checks import TOLERATED
from pqlab.model.errors import ExitStatus
from pqlab.model.key import COLUMNS, ResultKey
from pqlab.model.verdicts import CheckVerdict, Comparison, Status, Verdict

Origin = Literal["measured", "emulated", "simulated", "imported", "published"]
Bound = Literal["link", "cpu", "generator"]
Evidence = Literal["full", "partial", "none"]
RunState = Literal["running", "complete", "interrupted"]
StepState = Literal["planned", "left out", "passed", "skipped", "inconclusive", "failed", "bad input"]
Scope = Literal["platform", "build", "testbed", "job", "claim"]
Facts = Mapping[str, Any]  # anything that JSON can hold


FAILED_STATES: dict[ExitStatus, StepState] = {
    ExitStatus.INCONCLUSIVE: "inconclusive",
    ExitStatus.FAILED: "failed",
    ExitStatus.BAD_INPUT: "bad input",
}
OMISSIONS = {
    "key_check": "ML-KEM's checks of the key",
    "norm_check": "ML-DSA's check of the signature's norm",
}
DOUBTS = ("disturbed", "lower_bound", "less_work")
OTHER_CASES = "The others:"  # In a check's detail, the failures that its first line only counts follow this.
_LACKING = {"partial": "partial evidence", "none": "no evidence"}


@dataclass(frozen=True)
class Sample:
    """One independent launch or trial. Samples taken in the same round of an alternation share a pair_id."""

    value: float
    pair_id: str | None = None


@dataclass(frozen=True)
class Point:
    """Finer detail of the sample numbered `seq` (from 0), such as one second of a trial."""

    seq: int
    x: float
    value: float


@dataclass(frozen=True, kw_only=True)
class Check:
    """A verdict on a build or a tunnel. `passed` and `total` count cases."""

    name: str
    verdict: CheckVerdict
    passed: int
    total: int
    detail: str = ""
    platform: str | None = None
    subject: str | None = None
    library: str | None = None
    variant: str | None = None
    build_id: str | None = None
    # Names the cases, such as by their file's hash. A failure then stays with the build until a check of the
    # same name and cases passes. With None, the check says nothing beyond its own run.
    cases: str | None = None
    result_id: int | None = None  # set by the store

    @property
    def brief(self) -> str:
        """Its detail for a message: with the first few cases that failed, and not all of them."""
        return self.detail.partition(OTHER_CASES)[0].rstrip()

    @property
    def is_fatal(self) -> bool:
        """Whether it failed, and so fails its run."""
        return self.verdict == "fail" and self.name not in TOLERATED


@dataclass(frozen=True, kw_only=True)
class Result:
    """One number with its evidence, or the reason why there is none."""

    kind: str  # a row of `model.kinds`
    platform: str
    subject: str
    operation: str
    metric: str
    unit: str
    origin: Origin = "measured"
    library: str | None = None
    variant: str | None = None
    build_id: str | None = None
    testbed: str | None = None
    data_plane: str | None = None
    generator: str | None = None
    counter: str | None = None
    params: Facts = field(default_factory=dict)  # what else tells results apart
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    expected: float | None = None
    bound: Bound | None = None
    evidence: Evidence = "none"
    status: Status = "ok"
    reason: str | None = None
    samples: tuple[Sample, ...] = ()
    series: tuple[Point, ...] = ()
    checks: tuple[Check, ...] = ()  # those that this result rests on
    details: Facts = field(default_factory=dict)  # how it was measured; no part of its identity
    result_id: int | None = None  # set by the store
    run_id: int | None = None  # set by the store

    def __post_init__(self) -> None:
        if self.status == "ok":
            if self.value is None or any(check.verdict == "fail" for check in self.checks):
                raise ValueError(f"{self.subject}: an ok result has a value and no failed check")
        elif not self.reason:
            raise ValueError(f"{self.subject}: a result that is {self.status} has a reason")

    @cached_property
    def key(self) -> ResultKey:
        return ResultKey.of({column: getattr(self, column) for column in COLUMNS}, self.params)

    @property
    def number(self) -> float:
        """The value of an ok result. No other has one that may be used."""
        if self.status != "ok" or self.value is None:
            raise ValueError(f"{self.subject}: a result that is {self.status} has no number")
        return self.value

    @property
    def id(self) -> int:
        """Of a stored result."""
        assert self.result_id is not None
        return self.result_id

    @property
    def run(self) -> int:
        """The id of the run that it is stored in."""
        assert self.run_id is not None
        return self.run_id

    @property
    def is_broken(self) -> bool:
        return self.status in ("invalid", "failed")

    @property
    def comparison(self) -> Comparison | None:
        """The verdict of `pqlab compare`, if it is one of its rows. An unknown word settles nothing."""
        word = self.details.get("verdict")
        return word if word is None or word in get_args(Comparison) else "inconclusive"

    @property
    def is_lower_bound(self) -> bool:
        """The generator gave out before the device did."""
        return bool(self.details.get("lower_bound"))

    @property
    def omissions(self) -> dict[str, str]:
        """Those of its details that name a check of the input which the library leaves out."""
        return {key: self.details[key] for key in OMISSIONS if self.details.get(key) == "left out"}

    @property
    def doubts(self) -> dict[str, int | str | None]:
        """The marks that its details hold, as the columns of the view `results` give them."""
        return {
            "disturbed": int(self.is_disturbed),
            "lower_bound": int(self.is_lower_bound),
            "less_work": next(iter(self.omissions), None),
        }

    @property
    def marks(self) -> list[str]:
        """What a reader must know wherever this number shows."""
        found = [
            None if self.origin == "measured" else self.origin,
            _LACKING.get(self.evidence),
            "lower bound" if self.is_lower_bound else None,
            "less work" if self.omissions else None,
            "disturbed" if self.is_disturbed else None,
        ]
        return list(filter(None, found))

    @property
    def n(self) -> int:
        return len(self.samples)

    @property
    def is_disturbed(self) -> bool:
        """Other work shared the core for most of its timing. Its interval is wide, and it settles nothing."""
        return bool(self.details.get("disturbed"))

    @property
    def place(self) -> str:
        """Where it was measured, as users name that."""
        return self.testbed or self.platform

    @property
    def build(self) -> str | None:
        """The build as users name it, such as `liboqs:avx2` or `liboqs:avx2@../liboqs`."""
        name = ":".join(part for part in (self.library, self.variant) if part)
        return (f"{name}@{self.params['source']}" if "source" in self.params else name) or None


@dataclass(frozen=True)
class Provenance:
    """What it takes to measure again. `name` is a platform, a build_id, a testbed, a job or a claim."""

    scope: Scope
    name: str
    facts: Facts


@dataclass(frozen=True)
class RawOutput:
    """A tool's own output, free of keys, under a name such as `ppk/trial-2.iperf3.json`."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Notice:
    """A warning, with its number and its remedy."""

    text: str


@dataclass(frozen=True)
class Interim:
    """Results as they stand while trials go on. They take the place of those last stored under `key`.

    The last of them are yielded once more, each by itself, and are not stored twice.
    """

    key: str
    results: tuple[Result, ...]


Record = Result | Check | Provenance | RawOutput | Notice | Interim


@dataclass(frozen=True, kw_only=True)
class Run:
    run_id: int
    label: str | None
    started_at: str  # ISO 8601, in UTC
    finished_at: str | None
    state: RunState
    command: tuple[str, ...]
    seed: int
    version: str
    accepted_at: str | None = None  # when it was taken as the baseline of its label
    retracted_at: str | None = None
    note: str | None = None
    verdict: Verdict | None = None  # the worst of the gates that judged it


@dataclass(frozen=True, kw_only=True)
class Step:
    """One test of a suite, in one place: what a run plans, fits into its budget, and resumes."""

    name: str
    place: str  # a platform, or the testbeds
    settings: str  # a digest of the suite's variables, on which its time depends
    estimate: float
    is_optional: bool = True  # whether a budget may leave it out
    state: StepState = "planned"
    message: str = ""
    seconds: float | None = None
    step_id: int | None = None  # set by the store

    @property
    def is_finished(self) -> bool:
        return self.state not in ("planned", "left out")

    @property
    def exit_status(self) -> ExitStatus:
        return next((status for status, state in FAILED_STATES.items() if state == self.state), ExitStatus.OK)


@dataclass(frozen=True)
class RunRecords:
    """A stored run, less its raw output. `checks` has the results' checks too."""

    run: Run
    results: tuple[Result, ...]
    checks: tuple[Check, ...]
    provenance: tuple[Provenance, ...]
    notices: tuple[Notice, ...]
    stored_in: Path | None = field(default=None, compare=False)  # the database, where earlier runs are

    @property
    def has_failed(self) -> bool:
        """Whether a measurement or a check failed. A skip is no failure."""
        return any(r.is_broken for r in self.results) or any(c.is_fatal for c in self.checks)

    def jobs(self, command: str) -> list[Facts]:
        """The facts of each job whose title begins with this word."""
        return [p.facts for p in self.provenance if p.scope == "job" and p.name.startswith(f"{command} ")]

    def facts(self, scope: Scope, name: str | None) -> Facts:
        return next((p.facts for p in self.provenance if (p.scope, p.name) == (scope, name)), {})
