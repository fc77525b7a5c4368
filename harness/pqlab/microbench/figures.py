"""Turns launches into results: costs, percentiles, sizes, memory, roles and ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.lineup import Entrant
from pqlab.builds.platform import COUNTED
from pqlab.config import algorithms
from pqlab.conformance.evidence import weakest
from pqlab.microbench.cells import CORE_CYCLES, Cell
from pqlab.microbench.tasks import derive_seed
from pqlab.model.records import Result, Sample
from pqlab.stats import ratios
from pqlab.stats.intervals import (
    paired_margin,
    pooled_percentiles,
    unseen_margin,
    widened,
    with_interval,
    with_samples,
)

PERCENTILES = (50, 90, 99)
_INPUTS_PAST_A_PERCENTILE = 5  # With fewer above it, it would be little more than the largest seen.
# As in TLS and IKE, where the client sends the key share. A long-term key is made before any handshake.
ROLES: dict[str, dict[str, tuple[str, ...]]] = {
    "kem": {"client": ("keygen", "decaps"), "server": ("encaps",)},
    "signature": {"client": ("verify",), "server": ("sign",)},
}
_SIZES = {
    "keygen": ("public_key_size", "secret_key_size"),
    "encaps": ("ciphertext_size",),
    "sign": ("signature_size",),
}


class Scale:
    """How one of the driver's counters is reported. No timer but the TSC is called cycles."""

    def __init__(self, counter: str) -> None:
        self.in_cycles = counter in (*CORE_CYCLES, "tsc")
        self.params = {"core": "alone"} if counter == "tsc" else {}  # unlike those of format 1
        self.metric_and_unit = ("cycles", "cycles") if self.in_cycles else ("time", "s")
        self.counter = counter if self.in_cycles else "clock"
        if counter == COUNTED:
            self.metric_and_unit, self.counter = ("instructions", "instructions"), counter
        self.per_tick = 1.0 if self.in_cycles else 1e-9


def is_hedged(algorithm: str, draws_randomness: bool, repeatable: bool) -> bool:
    """RSA draws randomness only to blind; its signatures are deterministic."""
    return (draws_randomness or not repeatable) and algorithms.family(algorithm) != "RSA"


def is_set_against(entrant: Entrant, reference: Entrant) -> bool:
    return entrant.described.kind == reference.described.kind and entrant.algorithm != reference.algorithm


def doubts(parts: Sequence[Result]) -> dict[str, Any]:
    """The details that a figure inherits from the timings that it is made of."""
    found: dict[str, Any] = {
        "unseen_margin": max(map(unseen_margin, parts)),
        "paired_margin": max(map(paired_margin, parts)),
    }
    return found | ({"disturbed": True} if any(part.is_disturbed for part in parts) else {})


def added_up(name: str, parts: Sequence[Result]) -> Result:
    """A sum of operations. One with more samples than another gives the means of groups of them."""
    count, operations = min(part.n for part in parts), [part.operation for part in parts]
    groups = [np.array_split([sample.value for sample in part.samples], count) for part in parts]
    # Groups differ in size, so each part is scaled back to the mean that it shows.
    means = [np.array([group.mean() for group in own]) for own in groups]
    sums = sum(own * (part.value or 0) / own.mean() for own, part in zip(means, parts, strict=True))
    total = replace(
        parts[-1],
        result_id=None,
        operation=name,
        params={**parts[-1].params, "sum_of": " + ".join(operations)},
        details={"operations": operations, **doubts(parts)},
        evidence=weakest(part.evidence for part in parts),
    )
    alternation = (parts[-1].samples[0].pair_id or "").partition("/")[0]
    return with_samples(
        total,
        [Sample(float(each), f"{alternation}/{name}/{n}") for n, each in enumerate(np.atleast_1d(sums))],
    )


class Figures:
    """The results of one alternation, which `token` tells from every other."""

    def __init__(self, counter: str, token: str, seed: int) -> None:
        self._scale = Scale(counter)
        self._metric, self._unit = self._scale.metric_and_unit
        self._token, self._seed = token, seed

    def of_subject(self, cells: Sequence[Cell]) -> Iterator[Result]:
        costs = {}
        for cell in cells:
            cost = costs[cell.task.name] = self.cost(cell)
            yield cost
            if cost.status == "ok":
                yield from self._in_other_terms(cell, cost)
                yield from self._sizes_and_memory(cell, cost)
        for role, operations in ROLES.get(cells[0].subject.entrant.described.kind, {}).items():
            parts = [costs[operation] for operation in operations]
            if all(part.status == "ok" for part in parts):
                yield added_up(role, parts)

    def against(self, cell: Cell, reference: Cell) -> Iterator[Result]:
        """The cost as a multiple of another algorithm's, measured in the same rounds."""
        cost, other = self.cost(cell), self.cost(reference)
        if cost.status == "ok" and other.status == "ok":
            entrant = reference.subject.entrant
            bottoms = {sample.pair_id: sample.value for sample in other.samples}
            samples = [
                Sample(s.value / bottoms[s.pair_id], s.pair_id) for s in cost.samples if s.pair_id in bottoms
            ]
            details = {"against_build": str(entrant.build), "against_build_id": entrant.build.build_id}
            multiple = replace(
                cost,
                metric="relative_cost",
                unit="ratio",
                evidence=weakest([cost.evidence, other.evidence]),
                params={**cost.params, "against": entrant.algorithm},
                details=details | doubts([cost, other]),
                samples=tuple(samples),
            )
            yield with_interval(multiple, ratios.of_results(cost, other))

    def cost(self, cell: Cell) -> Result:
        """Of a cell that is still open, the cost that stands if the run ends here."""
        task, launches = cell.task, cell.samples
        samples = self._samples(cell, [launch.mean * self._scale.per_tick for launch in launches])
        params = task.params | self._scale.params
        fields: dict[str, Any] = {"counter": self._scale.counter, "params": params, "samples": samples}
        if cell.error:
            status = "invalid" if isinstance(cell.error, WrongAnswerError) else "failed"
            return cell.subject.result(
                task.name, self._metric, self._unit, status=status, reason=str(cell.error), **fields
            )
        repeatable = all(launch.timed["repeatable"] for launch in cell.launches)
        if task.operation == "sign":
            draws = launches[0].prepared["draws_randomness"]
            params["hedged"] = is_hedged(cell.subject.entrant.algorithm, draws, repeatable)
        fields["details"] = {
            "stopped": cell.stopped or "interruption",
            "inputs": sum(len(launch.costs) for launch in launches),
            "launches": len(cell.launches),
            "seconds": cell.spent,
            "retried": cell.is_retried,
            "repeatable": repeatable,
            "shared": cell.exposure,
            "unseen_margin": cell.unseen_margin(),
            "paired_margin": cell.own_margin,
            **({"disturbed": True} if cell.is_disturbed else {}),
        }
        return with_samples(
            cell.subject.result(task.name, self._metric, self._unit, value=0, **fields), samples
        )

    def _in_other_terms(self, cell: Cell, cost: Result) -> Iterator[Result]:
        if self._scale.in_cycles:
            seconds = [launch.mean * launch.timed["nanoseconds_per_tick"] / 1e9 for launch in cell.samples]
            params = self._without_scale(cost)
            details = {**cost.details, "unseen_margin": cell.unseen_margin(of_time=True)}
            time = replace(cost, metric="time", unit="s", counter="clock", params=params, details=details)
            yield with_samples(time, self._samples(cell, seconds))
        if cell.task.is_cipher and (size := cell.task.message_bytes):
            per_byte = replace(cost, metric=f"{self._metric}_per_byte", unit=f"{self._unit}/B")
            yield with_samples(
                per_byte, self._samples(cell, [sample.value / size for sample in cost.samples])
            )
            return
        groups = [launch.costs * self._scale.per_tick for launch in cell.samples]
        inputs, seed = cost.details["inputs"], derive_seed(self._seed, cost.subject)
        for rank, interval in zip(PERCENTILES, pooled_percentiles(groups, PERCENTILES, seed), strict=True):
            blank = replace(
                cost, metric=f"{self._metric}_p{rank}", details={"inputs": inputs, **doubts([cost])}
            )
            if inputs < (needed := _INPUTS_PAST_A_PERCENTILE * 100 // (100 - rank)):
                reason = (
                    f"it takes {needed} inputs, and there were {inputs}; raise --time-limit, or give --count"
                )
                yield replace(
                    blank, status="skipped", reason=reason, samples=(), value=None, ci_low=None, ci_high=None
                )
            else:
                samples = self._samples(cell, [float(np.percentile(group, rank)) for group in groups])
                yield with_interval(replace(blank, samples=samples), widened(interval, unseen_margin(cost)))

    def _sizes_and_memory(self, cell: Cell, cost: Result) -> Iterator[Result]:
        in_bytes = replace(cost, unit="B", counter=None, params=self._without_scale(cost), details={})
        for metric in _SIZES.get(cell.task.name, ()):
            sizes = [launch.prepared[metric] for launch in cell.samples]
            yield with_samples(replace(in_bytes, metric=metric), self._samples(cell, sizes))
        # In a provider's shared libcrypto, allocations do not pass the driver.
        for metric in ("stack", "heap") if cell.subject.entrant.build.is_static else ("stack",):
            yield with_samples(
                replace(in_bytes, metric=metric), [Sample(peak[metric]) for peak in cell.memory]
            )

    def _without_scale(self, cost: Result) -> dict[str, Any]:
        return {key: value for key, value in cost.params.items() if key not in self._scale.params}

    def _samples(self, cell: Cell, values: Sequence[float]) -> tuple[Sample, ...]:
        numbers = (launch.number for launch in cell.samples)
        return tuple(Sample(value, f"{self._token}/{n}") for n, value in zip(numbers, values, strict=True))
