"""Turns launches into results: costs, percentiles, sizes, memory, roles and ratios."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pqlab.builds.implementations import Implementation
from pqlab.builds.platform import COUNTED
from pqlab.conformance.verdict import weakest
from pqlab.microbench.cells import CORE_CYCLES, TimingCell
from pqlab.microbench.tasks import derive_seed
from pqlab.model import metrics
from pqlab.model.records import Facts, Result, Sample
from pqlab.stats import intervals, ratios
from pqlab.stats.intervals import Interval, unseen_margin, widened, with_interval, with_samples

PERCENTILES = (50, 90, 99)
_INPUTS_PAST_A_PERCENTILE = 5  # With fewer above it, it would be little more than the largest seen.
# As in TLS and IKE, where the client sends the key share. A long-term key is made before any handshake.
_ROLES: dict[str, dict[str, tuple[str, ...]]] = {
    "kem": {"client": ("keygen", "decaps"), "server": ("encaps",)},
    "signature": {"client": ("verify",), "server": ("sign",)},
}
_SIZES = {
    "keygen": ("public_key_size", "secret_key_size"),
    "encaps": ("ciphertext_size",),
    "sign": ("signature_size",),
}
_SIZES_IN_A_VERIFIER = {"verify": ("public_key_size", "signature_size")}


class CounterScale:
    """How one of the driver's counters is reported. No timer but the TSC is called cycles."""

    def __init__(self, counter: str) -> None:
        self.in_cycles = counter in (*CORE_CYCLES, "tsc")
        self.params = {"core": "alone"} if counter == "tsc" else {}  # unlike those of format 1
        self.metric, self.counter = ("cycles", counter) if self.in_cycles else ("time", "clock")
        if counter == COUNTED:
            self.metric, self.counter = "instructions", counter
        self.per_tick = 1.0 if self.in_cycles else 1e-9


def is_hedged(implementation: Implementation, draws_randomness: bool, repeatable: bool) -> bool:
    """RSA draws randomness only to blind; its signatures are deterministic."""
    return (draws_randomness or not repeatable) and implementation.family != "RSA"


def in_metric(result: Result, metric: str, **changes: Any) -> Result:
    return replace(result, metric=metric, unit=metrics.TABLE[metric].unit, **changes)


def skipped(result: Result, reason: str) -> Result:
    return replace(result, status="skipped", reason=reason, value=None, ci_low=None, ci_high=None)


def relative_cost(cost: Result, reference: Result, interval: Interval, details: Facts) -> Result:
    """The cost as a multiple of another algorithm's, from the same rounds or inputs."""
    bottoms = {sample.pair_id: sample.value for sample in reference.samples}
    paired = [sample for sample in cost.samples if sample.pair_id in bottoms]
    return in_metric(
        with_interval(cost, interval),
        "relative_cost",
        evidence=weakest([cost.evidence, reference.evidence]),
        params={**cost.params, "against": reference.subject},
        details={"against_build": reference.build, "against_build_id": reference.build_id, **details},
        samples=tuple(Sample(sample.value / bottoms[sample.pair_id], sample.pair_id) for sample in paired),
    )


def roles(kind: str, costs: Mapping[str, Result]) -> Iterator[Result]:
    """What each side of a handshake pays. `costs` are by operation."""
    for role, operations in _ROLES.get(kind, {}).items():
        parts = [costs[operation] for operation in operations if operation in costs]
        if len(parts) == len(operations) and all(part.status == "ok" for part in parts):
            yield added_up(role, parts)


def doubts(parts: Sequence[Result]) -> dict[str, Any]:
    """The details that a figure inherits from the timings that it is made of."""
    found: dict[str, Any] = {
        "unseen_margin": max(map(unseen_margin, parts)),
        "paired_margin": max(map(intervals.paired_margin, parts)),
    }
    for part in parts:
        found |= part.omissions
    return found | ({"disturbed": True} if any(part.is_disturbed for part in parts) else {})


def added_up(name: str, parts: Sequence[Result]) -> Result:
    """A sum of operations. One with more samples than another gives the means of groups of them."""
    count, operations = min(part.n for part in parts), [part.operation for part in parts]
    groups = [np.array_split([sample.value for sample in part.samples], count) for part in parts]
    # Groups differ in size, so each part is scaled back to the mean that it shows.
    means = [np.array([group.mean() for group in own]) for own in groups]
    sums = sum(own * part.number / own.mean() for own, part in zip(means, parts, strict=True))
    total = replace(
        parts[-1],
        result_id=None,
        operation=name,
        params={**parts[-1].params, "sum_of": " + ".join(operations)},
        details={"operations": operations, **doubts(parts)},
        evidence=weakest(part.evidence for part in parts),
    )
    alternation = (parts[-1].samples[0].pair_id or "").partition("/")[0]
    samples = [Sample(float(each), f"{alternation}/{name}/{n}") for n, each in enumerate(np.atleast_1d(sums))]
    return with_samples(total, samples)


class Figures:
    """The results of one alternation, which `token` tells from every other."""

    def __init__(self, counter: str, seed: int) -> None:
        self._scale, self.token, self._seed = CounterScale(counter), secrets.token_hex(4), seed

    def of_implementation(self, cells: Sequence[TimingCell]) -> Iterator[Result]:
        costs = {}
        for cell in cells:
            cost = costs[cell.task.name] = self.cost(cell)
            yield cost
            if cost.status == "ok":
                yield from self._in_other_terms(cell, cost)
                yield from self._sizes_and_memory(cell, cost)
        yield from roles(cells[0].implementation.kind, costs)

    def against(self, cell: TimingCell, reference: TimingCell) -> Iterator[Result]:
        cost, other = self.cost(cell), self.cost(reference)
        if cost.status == "ok" and other.status == "ok":
            yield relative_cost(cost, other, ratios.of_results(cost, other), doubts([cost, other]))

    def cost(self, cell: TimingCell) -> Result:
        """Of a cell that is still open, the cost that stands if the run ends here."""
        implementation, launches, scale = cell.implementation, cell.samples, self._scale
        samples = self._samples(cell, [launch.mean * scale.per_tick for launch in launches])
        fields: dict[str, Any] = {"counter": scale.counter, "params": dict(scale.params), "samples": samples}
        if cell.error:
            return implementation.failed(cell.task, scale.metric, cell.error, **fields)
        repeatable = all(launch.timed["repeatable"] for launch in cell.launches)
        if cell.task.operation == "sign":
            draws = launches[0].prepared["draws_randomness"]
            fields["params"]["hedged"] = is_hedged(implementation, draws, repeatable)
        details = {
            "stopped": cell.stopped or "interruption",
            "inputs": sum(len(launch.costs) for launch in launches),
            "launches": len(cell.launches),
            "timed_again": len(cell.set_aside),
            "seconds": cell.spent,
            "retried": cell.is_retried,
            "repeatable": repeatable,
            "shared": cell.exposure,
            "unseen_margin": cell.unseen_margin(),
            "paired_margin": cell.own_margin,
        }
        if cell.is_disturbed:
            details["disturbed"] = True
        return implementation.measured(cell.task, scale.metric, details=details, **fields)

    def _in_other_terms(self, cell: TimingCell, cost: Result) -> Iterator[Result]:
        if self._scale.in_cycles:
            seconds = [launch.mean * launch.timed["nanoseconds_per_tick"] / 1e9 for launch in cell.samples]
            details = {**cost.details, "unseen_margin": cell.unseen_margin(of_time=True)}
            time = in_metric(cost, "time", counter="clock", params=self._without_scale(cost), details=details)
            yield with_samples(time, self._samples(cell, seconds))
        if cell.task.is_cipher and (size := cell.task.message_bytes):
            per_byte = self._samples(cell, [sample.value / size for sample in cost.samples])
            yield with_samples(in_metric(cost, f"{cost.metric}_per_byte"), per_byte)
            return
        groups = [launch.costs * self._scale.per_tick for launch in cell.samples]
        inputs, seed = cost.details["inputs"], derive_seed(self._seed, cost.subject)
        pooled = intervals.pooled_percentiles(groups, PERCENTILES, seed)
        for rank, interval in zip(PERCENTILES, pooled, strict=True):
            blank = in_metric(cost, f"{cost.metric}_p{rank}", details={"inputs": inputs, **doubts([cost])})
            if inputs < (needed := _INPUTS_PAST_A_PERCENTILE * 100 // (100 - rank)):
                why = f"this percentile needs {needed} inputs, and there were {inputs}"
                yield skipped(replace(blank, samples=()), f"{why}; raise --time-limit, or give --count")
            else:
                samples = self._samples(cell, [float(np.percentile(group, rank)) for group in groups])
                yield with_interval(replace(blank, samples=samples), widened(interval, unseen_margin(cost)))

    def _sizes_and_memory(self, cell: TimingCell, cost: Result) -> Iterator[Result]:
        blank = replace(cost, counter=None, params=self._without_scale(cost), details={})
        by_task = _SIZES_IN_A_VERIFIER if cell.implementation.only_verifies else _SIZES
        for metric in by_task.get(cell.task.name, ()):
            sizes = [launch.prepared[metric] for launch in cell.samples]
            yield with_samples(in_metric(blank, metric), self._samples(cell, sizes))
        if (
            cell.implementation.has_runtime
        ):  # Its stacks and its heap are its own, and the driver sees neither.
            return
        # In a shared library, allocations do not pass the driver.
        for metric in ("stack", "heap") if cell.implementation.build.is_static else ("stack",):
            yield with_samples(in_metric(blank, metric), [Sample(peak[metric]) for peak in cell.memory])

    def _without_scale(self, cost: Result) -> dict[str, Any]:
        return {key: value for key, value in cost.params.items() if key not in self._scale.params}

    def _samples(self, cell: TimingCell, values: Sequence[float]) -> tuple[Sample, ...]:
        numbers = (launch.number for launch in cell.samples)
        return tuple(Sample(value, f"{self.token}/{n}") for n, value in zip(numbers, values, strict=True))
