"""Instruction counts under QEMU, in place of timings.

The inputs are the same in every run, whatever its seed, so a build's counts never change. Each input's count
is exact. The interval says only how far the mean of these inputs may be from the mean of all.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pqlab.builds.driver import DEFAULT_SECONDS
from pqlab.builds.platform import COUNTED
from pqlab.builds.toolchain import SIMULATED_VARIANTS
from pqlab.measurements.counts import instruction, parts
from pqlab.measurements.counts.tracing import Trace, tracing
from pqlab.microbench import figures
from pqlab.microbench.parts import PARTS, part_of
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort
from pqlab.microbench.tasks import Task, tasks_of
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import RawOutput, Record, Result, Sample
from pqlab.stats.intervals import ratio_interval, with_interval

log = logging.getLogger(__name__)

_SEED = 1
_INPUTS, _RETRYING_INPUTS, _SLOW_INPUTS = 32, 256, 4
_RETRYING = ("ML-DSA", "Dilithium")  # Their signing retries at random, and is quick.
_SLOW = ("SLH-DSA", "SPHINCS+", "Classic-McEliece", "BIKE", "HQC", "FrodoKEM", "RSA")
_SLOW_KEYGEN = (*_SLOW, "Falcon")
_FEW_KEYS = 2
_UNCOUNTABLE = "its runtime has threads of its own, so its instructions cannot be counted exactly"
_FUNCTIONS_KEPT = 12


@dataclass(frozen=True)
class TaskCounts:
    """One task of one build."""

    implementation: CheckedImplementation
    task: Task
    executed: Sequence[Trace]
    hedged: bool
    work: str | None  # Equal where two builds gave the same answers to the same inputs. None if they vary.
    keccak_cost: int | None = None  # what the Keccak instruction counts as, if the build has it

    def at_each(self, keccak_costs: Sequence[int]) -> list["TaskCounts"]:
        """A build without the instruction has one count, whatever that would cost."""
        if self.keccak_cost is None or not keccak_costs:
            return [self]
        return [replace(self, keccak_cost=cost) for cost in keccak_costs]

    @cached_property
    def traces(self) -> Sequence[Trace]:
        if self.keccak_cost is None:
            return self.executed
        return [instruction.priced(trace, self.keccak_cost) for trace in self.executed]

    @property
    def totals(self) -> list[int]:
        return [trace.total for trace in self.traces]

    def result(self, metric: str, values: Sequence[float], **details: object) -> Result:
        params = {"hedged": self.hedged} if self.task.operation == "sign" else {}
        details = {"inputs": len(values), "work": self.work, **details}
        result = self.implementation.measured(
            self.task, metric, by_input(values), counter=COUNTED, params=params, details=details
        )
        return marked(result, self)

    @cached_property
    def cost(self) -> Result:
        functions = sum((trace.instructions for trace in self.traces), Counter[str]())
        top = [
            [name, part_of(name), instructions / len(self.traces)]
            for name, instructions in functions.most_common(_FUNCTIONS_KEPT)
        ]
        return self.result("instructions", self.totals, functions=top)


def marked(result: Result, *sides: TaskCounts) -> Result:
    """A figure that rests on the Keccak instruction is simulated, and says at what cost."""
    for side in sides:
        if side.keccak_cost is not None:
            return _simulated(result, side.keccak_cost)
    return result


def _simulated(result: Result, keccak_cost: int) -> Result:
    return replace(result, origin="simulated", params={**result.params, "keccak_cost": keccak_cost})


def by_input(values: Iterable[float]) -> tuple[Sample, ...]:
    return tuple(Sample(value, f"input/{n}") for n, value in enumerate(values))


def count(implementation: CheckedImplementation, task: Task, inputs: int | None = None) -> TaskCounts:
    if implementation.has_runtime:
        raise UnavailableError(_UNCOUNTABLE)
    name, executable = implementation.algorithm, implementation.build.executable
    inputs = inputs or _usual_inputs(implementation.family, task)
    keys = _FEW_KEYS if implementation.family in _SLOW_KEYGEN else _INPUTS
    requests = [
        task.prepare(name, seed=_SEED, inputs=inputs, keys=keys).replace("prepare", "count", 1),
        task.prepare(name, seed=_SEED, inputs=1, keys=1),
    ]
    with tracing(implementation.platform, executable) as (driver, traces):
        counted, witness = driver.ask_all(requests, timeout=DEFAULT_SECONDS * (1 + min(inputs, 1000)))
    if len(traces) != inputs:
        raise PqlabError(f"QEMU's plugin counted {len(traces)} operations of {inputs}.")
    hedged = figures.is_hedged(implementation, counted["draws_randomness"], counted["repeatable"])
    work = f"{inputs}/{witness['fingerprint']}" if counted["repeatable"] else None
    if implementation.build.variant not in SIMULATED_VARIANTS:
        return TaskCounts(implementation, task, traces, hedged, work)
    for trace in traces:
        instruction.require_use(trace)
    return TaskCounts(implementation, task, traces, hedged, work, Effort.keccak_costs[0])


def _usual_inputs(family: str | None, task: Task) -> int:
    if family in _SLOW:
        return _SLOW_INPUTS
    return _RETRYING_INPUTS if family in _RETRYING and task.operation == "sign" else _INPUTS


def bench(
    against: Mapping[CheckedImplementation, Sequence[CheckedImplementation]], effort: Effort
) -> Iterator[Record]:
    """Counts each implementation, and also gives it as a multiple of those that it is set `against`."""
    references = distinct(reference for own in against.values() for reference in own)
    of_references: list[TaskCounts] = []

    def figures_of(own: Sequence[TaskCounts]) -> Iterator[Record]:
        others = [other for other in of_references if other.implementation in against[own[0].implementation]]
        return _figures(own, others, effort.keccak_costs)

    for implementation in distinct([*references, *against]):
        tasks = tasks_of(implementation, effort.message_bytes)
        if implementation.has_runtime:
            for task in tasks:
                yield implementation.result(task, "instructions", status="skipped", reason=_UNCOUNTABLE)
            continue
        log.info("Counting %s: %s", implementation.algorithm, implementation)
        try:
            own = [count(implementation, task, effort.count) for task in tasks]
        except PqlabError as error:
            yield from implementation.blame(error)
            yield from (implementation.failed(task, "instructions", error, counter=COUNTED) for task in tasks)
            continue
        if implementation in references:
            of_references += own
        else:
            yield from figures_of(own)
    for own in grouped(of_references, lambda counts: counts.implementation).values():
        yield from figures_of(own)


def _figures(
    own: Sequence[TaskCounts], references: Sequence[TaskCounts], keccak_costs: Sequence[int]
) -> Iterator[Record]:
    implementation, raw = own[0].implementation, {}
    for counts in own:
        title = " ".join(map(str, [counts.task.name, *counts.task.params.values()]))
        raw[title] = [trace.instructions for trace in counts.executed]
    name = f"{implementation.platform.name}/{implementation.algorithm}/{implementation}.counts.json"
    yield RawOutput(name, json.dumps(raw, sort_keys=True).encode())
    priced_references = [each for other in references for each in other.at_each(keccak_costs)]
    for at_one_cost in zip(*(counts.at_each(keccak_costs) for counts in own), strict=True):
        for counts in at_one_cost:
            yield counts.cost
            yield from _profile(counts, keccak_costs)
            yield from _multiples(counts, priced_references)
        costs = {counts.task.name: counts.cost for counts in at_one_cost}
        for total in figures.roles(implementation.kind, costs):
            works = [costs[operation].details["work"] for operation in total.details["operations"]]
            yield replace(total, details={**total.details, "work": "+".join(works) if all(works) else None})


def _multiples(counts: TaskCounts, references: Sequence[TaskCounts]) -> Iterator[Result]:
    for other in references:
        is_priced_alike = len({counts.keccak_cost, other.keccak_cost} - {None}) < 2
        if other.task == counts.task and is_priced_alike:
            shared = min(len(counts.traces), len(other.traces))
            ratio = ratio_interval(counts.totals[:shared], other.totals[:shared])
            yield marked(figures.relative_cost(counts.cost, other.cost, ratio, {}), other)


def _profile(counts: TaskCounts, keccak_costs: Sequence[int]) -> Iterator[Result]:
    if "language" in counts.implementation.build.facts:
        return  # Parts are known by their functions' names, and Rust's compiler inlines those functions.
    split = [parts.by_part(trace) for trace in counts.traces]
    for part in PARTS:
        yield counts.result(f"instructions_{part}", [each[part] for each in split])
    if counts.keccak_cost is not None:
        uses = [trace.calls[instruction.NAME] for trace in counts.traces]
        yield counts.result("keccak_permutations", uses, instructions_each=counts.keccak_cost)
        return
    numbers, spent = zip(*map(parts.permutations, counts.traces), strict=True)
    if not any(numbers):
        return
    yield counts.result("keccak_permutations", numbers, instructions_each=sum(spent) / sum(numbers))
    totals = counts.totals
    for cost in keccak_costs:
        imagined = [total - own + n * cost for total, own, n in zip(totals, spent, numbers, strict=True)]
        each = [real / what_if for real, what_if in zip(totals, imagined, strict=True)]
        speedup = with_interval(counts.result("speedup", each), ratio_interval(totals, imagined))
        yield _simulated(speedup, cost)
