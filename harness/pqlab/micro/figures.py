"""Turns launches into results: costs, percentiles, sizes, memory, roles and ratios."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.platform import COUNTED
from pqlab.config import algorithms
from pqlab.conformance.evidence import weakest
from pqlab.micro.sampling import Cell
from pqlab.records import COST_METRICS, Result, Sample
from pqlab.stats.intervals import pooled_percentiles, ratio_interval, with_samples

PERCENTILES = (50, 90, 99)
_INPUTS_PAST_A_PERCENTILE = 5  # With fewer above it, it would be little more than the largest seen.
ROLES = {
    "kem": {"client": ("encaps",), "server": ("keygen", "decaps")},
    "signature": {"client": ("verify",), "server": ("keygen", "sign")},
}
_SIZES = {
    "keygen": ("public_key_size", "secret_key_size"),
    "encaps": ("ciphertext_size",),
    "sign": ("signature_size",),
}


class Scale:
    """How one of the driver's counters is reported. No timer but the TSC is called cycles."""

    def __init__(self, counter: str) -> None:
        self.in_cycles = counter in ("pmu", "tsc")
        self.metric_and_unit = ("cycles", "cycles") if self.in_cycles else ("time", "s")
        self.counter = counter if self.in_cycles else "clock"
        if counter == COUNTED:
            self.metric_and_unit, self.counter = ("instructions", "instructions"), counter
        self.per_tick = 1.0 if self.in_cycles else 1e-9


def is_cost(result: Result) -> bool:
    """Whether it is the mean cost of one task, rather than a percentile, a size or a role's sum."""
    return result.metric.removesuffix("_per_byte") in COST_METRICS and result.operation not in ROLES["kem"]


def is_hedged(algorithm: str, draws_randomness: bool, repeatable: bool) -> bool:
    """RSA draws randomness only to blind; its signatures are deterministic."""
    return (draws_randomness or not repeatable) and algorithms.family(algorithm) != "RSA"


class Figures:
    """The results of one alternation, which `token` tells from every other."""

    def __init__(self, counter: str, token: str, seed: int) -> None:
        self._scale = Scale(counter)
        self._metric, self._unit = self._scale.metric_and_unit
        self._token, self._seed = token, seed

    def of_subject(self, cells: Sequence[Cell]) -> Iterator[Result]:
        costs = {}
        for cell in cells:
            cost = costs[cell.task.name] = self._cost(cell)
            yield cost
            if cost.status == "ok":
                yield from self._in_other_terms(cell, cost)
                yield from self._sizes_and_memory(cell, cost)
        for role, operations in ROLES.get(cells[0].subject.entrant.described.kind, {}).items():
            parts = [costs[operation] for operation in operations]
            if all(part.status == "ok" for part in parts):
                yield self._role(role, parts)

    def against(self, cell: Cell, reference: Cell) -> Iterator[Result]:
        """The cost as a multiple of another algorithm's, measured in the same rounds."""
        cost = self._cost(cell)
        if cost.status == "ok" and self._cost(reference).status == "ok":
            entrant = reference.subject.entrant
            means = [[launch.mean for launch in side.launches] for side in (cell, reference)]
            ratio = ratio_interval(means[0], means[1])
            yield replace(
                cost,
                metric="relative_cost",
                unit="ratio",
                evidence=weakest([cost.evidence, self._cost(reference).evidence]),
                params={**cost.params, "against": entrant.algorithm},
                details={"against_build": str(entrant.build), "against_build_id": entrant.build.build_id},
                samples=self._samples(cell, [own / other for own, other in zip(*means, strict=True)]),
                value=ratio.value,
                ci_low=ratio.low,
                ci_high=ratio.high,
            )

    def _cost(self, cell: Cell) -> Result:
        task, launches = cell.task, cell.launches
        samples = self._samples(cell, [launch.mean * self._scale.per_tick for launch in launches])
        fields: dict[str, Any] = {"counter": self._scale.counter, "params": task.params, "samples": samples}
        if cell.error or not cell.stopped:
            status = "invalid" if isinstance(cell.error, WrongAnswerError) else "failed"
            reason = str(cell.error or "the run was interrupted")
            return cell.subject.result(
                task.name, self._metric, self._unit, status=status, reason=reason, **fields
            )
        repeatable = all(launch.timed["repeatable"] for launch in launches)
        if task.operation == "sign":
            draws = launches[0].prepared["draws_randomness"]
            fields["params"] = {
                **task.params,
                "hedged": is_hedged(cell.subject.entrant.algorithm, draws, repeatable),
            }
        fields["details"] = {
            "stopped": cell.stopped,
            "inputs": sum(len(launch.timed["ticks"]) for launch in launches),
            "passes": cell.passes,
            "repeatable": repeatable,
        }
        return with_samples(
            cell.subject.result(task.name, self._metric, self._unit, value=0, **fields), samples
        )

    def _in_other_terms(self, cell: Cell, cost: Result) -> Iterator[Result]:
        if self._scale.in_cycles:
            seconds = [launch.mean * launch.timed["nanoseconds_per_tick"] / 1e9 for launch in cell.launches]
            yield with_samples(
                replace(cost, metric="time", unit="s", counter="clock"), self._samples(cell, seconds)
            )
        if cell.task.is_cipher and (size := cell.task.message_bytes):
            per_byte = replace(cost, metric=f"{self._metric}_per_byte", unit=f"{self._unit}/B")
            yield with_samples(
                per_byte, self._samples(cell, [sample.value / size for sample in cost.samples])
            )
            return
        groups = [np.array(launch.timed["ticks"]) * self._scale.per_tick for launch in cell.launches]
        inputs = cost.details["inputs"]
        for rank, interval in zip(
            PERCENTILES, pooled_percentiles(groups, PERCENTILES, self._seed), strict=True
        ):
            blank = replace(cost, metric=f"{self._metric}_p{rank}", details={"inputs": inputs})
            if inputs < (needed := _INPUTS_PAST_A_PERCENTILE * 100 // (100 - rank)):
                reason = (
                    f"it takes {needed} inputs, and there were {inputs}; raise --time-limit, or give --count"
                )
                yield replace(
                    blank, status="skipped", reason=reason, samples=(), value=None, ci_low=None, ci_high=None
                )
            else:
                samples = self._samples(cell, [float(np.percentile(group, rank)) for group in groups])
                yield replace(
                    blank, samples=samples, value=interval.value, ci_low=interval.low, ci_high=interval.high
                )

    def _sizes_and_memory(self, cell: Cell, cost: Result) -> Iterator[Result]:
        in_bytes = replace(cost, unit="B", counter=None, details={})
        for metric in _SIZES.get(cell.task.name, ()):
            sizes = [launch.prepared[metric] for launch in cell.launches]
            yield with_samples(replace(in_bytes, metric=metric), self._samples(cell, sizes))
        # In a provider's shared libcrypto, allocations do not pass the driver.
        for metric in ("stack", "heap") if cell.subject.entrant.build.is_static else ("stack",):
            yield with_samples(
                replace(in_bytes, metric=metric), [Sample(peak[metric]) for peak in cell.memory]
            )

    def _role(self, role: str, parts: Sequence[Result]) -> Result:
        """A sum of operations. One with more launches than another gives the means of groups of them."""
        count = min(part.n for part in parts)
        groups = [np.array_split([sample.value for sample in part.samples], count) for part in parts]
        sums = [sum(map(statistics.fmean, launches)) for launches in zip(*groups, strict=True)]
        samples = [Sample(total, f"{self._token}/{role}/{number}") for number, total in enumerate(sums)]
        details = {"operations": [part.operation for part in parts]}
        evidence = weakest(part.evidence for part in parts)
        return with_samples(replace(parts[-1], operation=role, details=details, evidence=evidence), samples)

    def _samples(self, cell: Cell, values: Sequence[float]) -> tuple[Sample, ...]:
        numbers = (launch.number for launch in cell.launches)
        return tuple(Sample(value, f"{self._token}/{n}") for n, value in zip(numbers, values, strict=True))
