"""Sets published results against the same work, measured again somewhere else.

Counts and simulations are exact. No timing carries from one machine to another, so only ratios do, of
results that were measured in the same rounds.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.analysis import changes, history, verdicts, wording
from pqlab.analysis.verdicts import Finding
from pqlab.config import claims
from pqlab.model import comparable, metrics, units, words
from pqlab.model.key import PLACE
from pqlab.model.metrics import is_cost
from pqlab.model.records import Result, RunRecords
from pqlab.model.verdicts import Verdict
from pqlab.stats import ratios
from pqlab.stats.intervals import Interval, unseen_margin

_TOOLCHAIN = ("compiler", "driver_compiler", "linker", "flags", "options")
_WIDEST_LOG_MARGIN = 100

Repeated = tuple[Result, Result]  # as published, and as measured here


def is_exact(result: Result) -> bool:
    is_exact_count = result.metric == "instructions" and not unseen_margin(result)
    return is_exact_count or (result.origin == "simulated" and not result.build_id)


def is_compared(result: Result) -> bool:
    """Percentiles, roles and the like follow from these, or are too noisy to hold anyone to."""
    if result.status != "ok" or result.origin in ("imported", "published"):
        return False
    return (is_exact(result) or metrics.of(result).is_headline) and not comparable.is_sum(result)


@dataclass(frozen=True)
class Replication:
    published: RunRecords
    here: RunRecords
    tolerance: float  # the share by which a ratio may have moved

    def compare(self, results: Sequence[Result], again: Sequence[Result]) -> Iterator[Finding]:
        """`results` are of one job of the published run, and `again` what that job gave here."""
        ours = _by_identity(self.here, [result for result in again if is_compared(result)])
        timed: list[Repeated] = []
        for identity, result in _by_identity(self.published, results).items():
            if not (other := ours.get(identity)):
                yield _missing(result, again)
            elif obstacle := _other_work(result, other):
                yield Finding(verdict="inconclusive", text=obstacle, result=result)
            elif is_exact(result):
                yield self._exactly(result, other)
            elif result.is_disturbed or other.is_disturbed:
                where = "here" if other.is_disturbed else "in the published run"
                text = f"Other work shared the core {where}, so this result cannot be compared."
                yield Finding(verdict="inconclusive", text=text, result=result)
            elif result.value and other.value:
                if references := [pair for pair in timed if _can_divide((result, other), pair)]:
                    # Best of all, the same operation of another build.
                    nearest = min(references, key=lambda pair: pair[0].operation != result.operation)
                    yield self._by_ratio((result, other), nearest)
                timed.append((result, other))

    def _exactly(self, result: Result, other: Result) -> Finding:
        def values(of: Result) -> list[float]:
            return [sample.value for sample in of.samples] or [of.number]

        def said(of: Result) -> str:
            return units.format_value(of.number, of.unit, digits=6)

        if result.n == other.n and all(map(_equal, values(result), values(other))):
            return Finding(
                verdict="holds",
                text=f"{said(result)} in both runs, and every sample is the same.",
                result=result,
            )
        text = f"Published {said(result)}, and here {said(other)}: the samples differ."
        return self._disagreement(Finding(verdict="fails", text=text, result=result), (result, other))

    def _by_ratio(self, pair: Repeated, reference: Repeated) -> Finding:
        theirs, ours = (ratios.of_results(top, bottom) for top, bottom in zip(pair, reference, strict=True))
        change = Interval(ours.value / theirs.value)
        if (margin := math.hypot(theirs.log_margin, ours.log_margin)) < _WIDEST_LOG_MARGIN:
            change = Interval(change.value, change.value / math.exp(margin), change.value * math.exp(margin))
        claim = claims.make(
            name="again", of={"status": "ok"}, against="baseline", within=f"{self.tolerance}ratio"
        )
        text = (
            f"Against {words.result_name(reference[0])}, published {theirs.value:.3g}× and here"
            f" {ours.value:.3g}×: a change of {wording.ratio_text(change)}."
        )
        finding = Finding(verdict=verdicts.decide(claim, change), text=text, result=pair[0], interval=change)
        return self._disagreement(finding, pair, reference) if finding.verdict == "fails" else finding

    def _disagreement(self, finding: Finding, *pairs: Repeated) -> Finding:
        """It counts against the bundle only if nothing else explains it."""
        changed = {
            key: None
            for theirs, ours in pairs
            for key in changes.between(_setting(self.published, theirs), _setting(self.here, ours))
        }
        if not changed:
            return finding
        text = f"{finding.text} These differ here: {', '.join(changed)}."
        return replace(finding, verdict="inconclusive", text=text)


def source_hashes(records: RunRecords, result: Result) -> tuple[str, ...]:
    return tuple(
        str(each.get("sha256")) for each in records.facts("build", result.build_id).get("sources", ())
    )


def _by_identity(records: RunRecords, results: Sequence[Result]) -> dict[Hashable, Result]:
    """A source goes by its hash, not its path. Cycles and time are one cost, and the first stands for it."""
    found: dict[Hashable, Result] = {}
    for r in results:
        metric = "time" if r.metric == "cycles" else r.metric
        work = r.key.series.any_metric.without(*PLACE, "generator")
        found.setdefault((work, metric, source_hashes(records, r)), r)
    return found


def _can_divide(pair: Repeated, reference: Repeated) -> bool:
    if any(map(comparable.obstacle, pair, reference)):
        return False
    result, other = pair[0], reference[0]
    is_same_measure = (result.operation, result.metric) == (other.operation, other.metric)
    alike = is_same_measure or (is_cost(result) and result.build_id is not None)
    return alike and result.unit == other.unit and bool(ratios.pairs(result, other))


def _other_work(published: Result, here: Result) -> str | None:
    """The counters may differ, since each side is divided only by its own reference."""
    return comparable.obstacle(replace(published, counter=None), here)


def _missing(result: Result, again: Sequence[Result]) -> Finding:
    same = (
        r for r in again if (r.subject, r.library) == (result.subject, result.library) and r.status != "ok"
    )
    cause = next(same, None)
    why = (
        f"It is {cause.status} here: {cause.reason}"
        if cause
        else "Measuring again on this machine gave no such result."
    )
    verdict: Verdict = "fails" if cause and cause.status == "invalid" else "inconclusive"
    return Finding(verdict=verdict, text=why, result=result)


def _setting(records: RunRecords, result: Result) -> dict[str, object]:
    """All that bears on a result, and that may differ between two machines."""
    if result.origin == "simulated" and not result.build_id:
        return {"pqlab": records.run.version}
    build = records.facts("build", result.build_id)
    place = records.facts("testbed", result.testbed) or records.facts("platform", result.platform)
    facts = {key.replace("_", " "): build.get(key) for key in _TOOLCHAIN}
    facts["C runtime"] = build.get("c_runtime_sha256")
    facts |= {"CPU": history.cpus(place), "emulator": place.get("emulator"), "kernel": place.get("kernel")}
    if result.metric == "instructions":  # A linker shortens the calls whose targets lie near.
        facts["linked algorithms"] = build.get("algorithms")
    return facts | {"data plane": result.data_plane, "origin": result.origin, "pqlab": records.run.version}


def _equal(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-12)
