"""Instruction counts under QEMU, in place of timings.

The inputs are the same in every run, whatever its seed, so a build's counts never change. Each input's count
is exact. The interval says only how far the mean of these inputs may be from the mean of all.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.builds.driver import DEFAULT_SECONDS, Driver, WrongAnswerError
from pqlab.builds.platform import COUNTED
from pqlab.config import algorithms
from pqlab.conformance.evidence import weakest
from pqlab.measurements.counts import parts
from pqlab.measurements.counts.tracing import Trace, Tracer
from pqlab.microbench.figures import ROLES, added_up, is_hedged, is_set_against
from pqlab.microbench.precheck import Subject
from pqlab.microbench.tasks import Task, tasks_of
from pqlab.model.errors import PqlabError
from pqlab.model.records import RawOutput, Record, Result, Sample
from pqlab.stats import paired
from pqlab.stats.intervals import Interval, ratio_interval, with_samples

log = logging.getLogger(__name__)

_SEED = 1
_INPUTS, _RETRYING_INPUTS, _SLOW_INPUTS = 32, 256, 4
_RETRYING = ("ML-DSA", "Dilithium")  # Their signing retries at random, and is quick.
_SLOW = ("SLH-DSA", "SPHINCS+", "Classic-McEliece", "BIKE", "HQC", "FrodoKEM", "RSA")
_SLOW_KEYGEN = (*_SLOW, "Falcon")
_FEW_KEYS = 2
_FUNCTIONS_KEPT = 12


@dataclass(frozen=True)
class Counts:
    """One task of one build."""

    subject: Subject
    task: Task
    traces: Sequence[Trace]
    hedged: bool
    work: str | None  # Equal where two builds gave the same answers to the same inputs. None if they vary.

    @property
    def totals(self) -> list[int]:
        return [trace.total for trace in self.traces]

    def result(self, metric: str, unit: str, values: Sequence[float]) -> Result:
        params = self.task.params | ({"hedged": self.hedged} if self.task.operation == "sign" else {})
        details = {"inputs": len(values), "work": self.work}
        blank = self.subject.result(
            self.task.name, metric, unit, counter=COUNTED, params=params, details=details, value=0
        )
        return with_samples(blank, [Sample(value, f"input/{n}") for n, value in enumerate(values)])

    @property
    def cost(self) -> Result:
        cost = self.result("instructions", "instructions", self.totals)
        functions = sum((trace.instructions for trace in self.traces), Counter[str]())
        top = [
            [name, parts.part_of(name), instructions / cost.n]
            for name, instructions in functions.most_common(_FUNCTIONS_KEPT)
        ]
        return replace(cost, details={**cost.details, "functions": top})

    def ratio(self, metric: str, bottoms: Sequence[int]) -> Result:
        tops, bottoms = self.totals[: len(bottoms)], bottoms[: len(self.traces)]
        interval = ratio_interval(tops, bottoms)
        each = self.result(metric, "ratio", [top / bottom for top, bottom in zip(tops, bottoms, strict=True)])
        return replace(each, value=interval.value, ci_low=interval.low, ci_high=interval.high)


def count(subject: Subject, task: Task, inputs: int | None = None) -> Counts:
    name = subject.entrant.algorithm
    family = algorithms.family(name)
    retries = family in _RETRYING and task.operation == "sign"
    inputs = inputs or (_SLOW_INPUTS if family in _SLOW else _RETRYING_INPUTS if retries else _INPUTS)
    keys = _FEW_KEYS if family in _SLOW_KEYGEN else _INPUTS
    requests = [
        task.prepare(name, seed=_SEED, inputs=inputs, keys=keys).replace("prepare", "count", 1),
        task.prepare(name, seed=_SEED, inputs=1, keys=1),
    ]
    executable = subject.entrant.build.executable
    with (
        Tracer(subject.platform, executable).tracing() as (traced, traces),
        Driver(traced, executable) as driver,
    ):
        counted, witness = driver.ask_all(requests, timeout=DEFAULT_SECONDS * (1 + min(inputs, 1000)))
    if len(traces) != inputs:
        raise PqlabError(f"QEMU's plugin counted {len(traces)} operations of {inputs}.")
    hedged = is_hedged(name, counted["draws_randomness"], counted["repeatable"])
    work = f"{inputs}/{witness['fingerprint']}" if counted["repeatable"] else None
    return Counts(subject, task, traces, hedged, work)


def bench(
    subjects: Sequence[Subject],
    yardsticks: Sequence[Subject],
    inputs: int | None,
    message_bytes: int,
    keccak_costs: Sequence[int],
) -> Iterator[Record]:
    """The `yardsticks` are among the subjects, and the others are also given as multiples of them."""
    counted: dict[Subject, list[Counts]] = {}
    for subject in dict.fromkeys([*yardsticks, *subjects]):
        tasks = tasks_of(subject.entrant, message_bytes)
        log.info("Counting %s: %s", subject.entrant.algorithm, subject.entrant.build)
        try:
            counted[subject] = [count(subject, task, inputs) for task in tasks]
        except PqlabError as error:
            if isinstance(error, WrongAnswerError):
                yield subject.wrong_answer(str(error))
            yield from (_failure(subject, task, "instructions", "instructions", error) for task in tasks)
            continue
        if subject not in yardsticks:
            yield from _figures(counted[subject], _references(subject, yardsticks, counted), keccak_costs)
    for subject in filter(counted.__contains__, yardsticks):
        yield from _figures(counted[subject], _references(subject, yardsticks, counted), keccak_costs)


def _references(
    subject: Subject, yardsticks: Sequence[Subject], counted: Mapping[Subject, Sequence[Counts]]
) -> list[Counts]:
    alike = [each for each in yardsticks if is_set_against(subject.entrant, each.entrant)]
    return [counts for each in alike for counts in counted.get(each, ())]


def compare(before: Subject, after: Subject, task: Task, threshold: float, rows: int) -> Iterator[Record]:
    """The ratio is exact if both builds did the same work. If not, it is an estimate over the inputs."""
    params = {**after.verdict.params, **task.params, "against": str(before.entrant.build)}
    sides = []
    for subject in (before, after):
        try:
            sides.append(count(subject, task))
        except PqlabError as error:
            if isinstance(error, WrongAnswerError):
                yield subject.wrong_answer(str(error))
            yield replace(_failure(after, task, "ratio", "ratio", error), params=params)
            return
    base, new = sides
    yield from [base.cost, new.cost] if base.cost.build != new.cost.build else [new.cost]
    if base.work and base.work == new.work:
        ratio = strict = Interval(*[sum(new.totals) / sum(base.totals)] * 3)
    else:
        ratio = ratio_interval(new.totals, base.totals)
        strict = ratio_interval(new.totals, base.totals, 1 - paired.FALSE_ALARMS / rows)
    details = {
        "verdict": paired.verdict(ratio, strict, threshold),
        "threshold": threshold,
        "rows": rows,
        "strict_interval": [strict.low, strict.high],
        "against_build_id": before.entrant.build.build_id,
        "costs": {"base": base.cost.value, "new": new.cost.value, "unit": "instructions"},
    }
    yield replace(
        new.ratio("ratio", base.totals),
        params=params,
        value=ratio.value,
        ci_low=ratio.low,
        ci_high=ratio.high,
        evidence=weakest([base.cost.evidence, new.cost.evidence]),
        details=details,
    )


def _failure(subject: Subject, task: Task, metric: str, unit: str, error: PqlabError) -> Result:
    status = "invalid" if isinstance(error, WrongAnswerError) else "failed"
    return subject.result(
        task.name, metric, unit, counter=COUNTED, params=task.params, status=status, reason=str(error)
    )


def _figures(
    all_counts: Sequence[Counts], references: Sequence[Counts], keccak_costs: Sequence[int]
) -> Iterator[Record]:
    subject = all_counts[0].subject
    raw = {
        " ".join(map(str, [counts.task.name, *counts.task.params.values()])): [
            t.instructions for t in counts.traces
        ]
        for counts in all_counts
    }
    name = f"{subject.platform.name}/{subject.entrant.algorithm}/{subject.entrant.build}.counts.json"
    yield RawOutput(name, json.dumps(raw, sort_keys=True).encode())
    for counts in all_counts:
        yield counts.cost
        yield from _profile(counts, keccak_costs)
        for reference in (each for each in references if each.task == counts.task):
            multiple, other = counts.ratio("relative_cost", reference.totals), reference.subject.entrant
            details = {"against_build": str(other.build), "against_build_id": other.build.build_id}
            params = {**multiple.params, "against": other.algorithm}
            evidence = weakest([multiple.evidence, reference.cost.evidence])
            yield replace(multiple, params=params, details=details, evidence=evidence)
    costs = {counts.task.name: counts.cost for counts in all_counts}
    for role, operations in ROLES.get(subject.entrant.described.kind, {}).items():
        total = added_up(role, [costs[operation] for operation in operations])
        works = [costs[operation].details["work"] for operation in operations]
        yield replace(total, details={**total.details, "work": "+".join(works) if all(works) else None})


def _profile(counts: Counts, keccak_costs: Sequence[int]) -> Iterator[Result]:
    split = [parts.by_part(trace) for trace in counts.traces]
    for part in parts.PARTS:
        yield counts.result(f"instructions_{part}", "instructions", [each[part] for each in split])
    permuted = [parts.permutations(trace) for trace in counts.traces]
    if not (calls := sum(number for number, _ in permuted)):
        return
    number = counts.result("keccak_permutations", "permutations", [number for number, _ in permuted])
    each = sum(spent for _, spent in permuted) / calls
    yield replace(number, details={**number.details, "instructions_each": each})
    for cost in keccak_costs:
        imagined = [
            total - spent + n * cost for total, (n, spent) in zip(counts.totals, permuted, strict=True)
        ]
        speedup = counts.ratio("speedup", imagined)
        yield replace(speedup, origin="simulated", params={**speedup.params, "keccak_cost": cost})
