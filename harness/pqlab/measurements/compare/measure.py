"""Compares two builds, operation by operation."""

import json
import logging
import math
import secrets
import statistics
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.lineup import Entrant, Gap
from pqlab.builds.platform import COUNTED, Platform
from pqlab.conformance.evidence import weakest
from pqlab.measurements.compare.alternation import SIDES, Duel, Terms, WrongSideError
from pqlab.measurements.counts import counting
from pqlab.microbench import machine, throttling
from pqlab.microbench.figures import Figures, Scale
from pqlab.microbench.precheck import Subject, admit, refusal
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES, Task, basic_tasks, derive_seed
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts, RawOutput, Record, Result, Sample
from pqlab.model.verdicts import Status
from pqlab.stats.intervals import Interval
from pqlab.stats.paired import Judgement

log = logging.getLogger(__name__)

METRIC = "ratio"
_SHARE_FOR_A_COST = 0.1  # of the time limit, and on top of it
Lineup = Mapping[str, Entrant | Gap]


def compare(
    platform: Platform,
    base: Lineup,
    new: Lineup,
    terms: Terms,
    seed: int,
    tasks: Mapping[str, Sequence[Task]] = {},
) -> Iterator[Record]:
    """A row of the table is a result of the new build, with the metric `ratio`, and a verdict in its details.

    `tasks` names, for an algorithm, other tasks than its basic ones.
    """
    entrants = [side for name in new for side in (base[name], new[name]) if isinstance(side, Entrant)]
    calibration = yield from machine.introduce(platform, entrants[-1].build if entrants else None)
    counter = calibration.counter

    table: list[tuple[Subject, Subject, Task]] = []
    for name in new:
        subjects = []
        for side in (base[name], new[name]):
            subjects.append(
                (yield from admit(platform, side, Scale(counter).metric_and_unit, DEFAULT_MESSAGE_BYTES))
            )
        before, after = subjects
        if before and after and (refused := refusal(before, after)):
            yield refused
        elif before and after:
            table += [
                (before, after, task) for task in tasks.get(name) or basic_tasks(after.entrant.described.kind)
            ]
        elif only := before or after:
            yield from _one_sided(only, new[name] if before else base[name], "removed" if before else "added")

    terms = replace(terms, rows=max(terms.rows, len(table)))
    for before, after, task in table:
        name = after.entrant.algorithm
        log.info("Comparing %s %s", name, task.name)
        if counter == COUNTED:
            yield from counting.compare(before, after, task, terms.threshold, terms.rows)
            continue
        duel = Duel(
            platform, (before.entrant, after.entrant), task, calibration, terms, derive_seed(seed, name)
        )
        yield from throttling.guard(platform, _fight(duel, before, after))


def _one_sided(only: Subject, other: Entrant | Gap, verdict: str) -> Iterator[Result]:
    if isinstance(other, Gap) and other.status == "skipped":  # A side that failed has its own results.
        reason = f"{verdict}: only {only.entrant.build} has it"
        # Two libraries, or two variants, may well differ in what they have. A revision should lose nothing.
        is_revision = other.spec.name == only.entrant.build.library
        is_lost = verdict == "removed" and is_revision and other.algorithm not in other.spec.offered()
        details = {"verdict": verdict, "is_lost": is_lost}
        yield only.result("all", METRIC, "ratio", status="skipped", reason=reason, details=details)


def _fight(duel: Duel, before: Subject, after: Subject) -> Iterator[Record]:
    task, token = duel.task, secrets.token_hex(4)
    params = {**task.params, "against": str(before.entrant.build)}
    row = after.result(
        task.name, METRIC, "ratio", params=params, counter=Scale(duel.calibration.counter).counter, value=1
    )
    try:
        judgement = duel.run()
    except PqlabError as error:
        status: Status = "invalid" if isinstance(error, WrongAnswerError) else "failed"
        for side, subject in zip(SIDES, (before, after), strict=True):
            if isinstance(error, WrongSideError) and error.side == side:
                yield subject.wrong_answer(str(error))
        yield replace(row, value=None, status=status, reason=str(error), samples=_ratios(duel, token))
        return
    yield _raw_output(duel, after)
    costs = yield from _costs(duel, before, after, judgement.ratio)
    evidence = weakest(side.verdict.evidence_of(task.name) for side in (before, after))
    details = {"against_build_id": before.entrant.build.build_id, **costs}
    yield _judged(
        replace(row, samples=_ratios(duel, token), evidence=evidence, details=details), judgement, duel
    )


def _judged(row: Result, judgement: Judgement, duel: Duel) -> Result:
    details = {
        "verdict": judgement.verdict,
        "threshold": duel.terms.threshold,
        "rows": duel.terms.rows,
        "strict_interval": [judgement.strict.low, judgement.strict.high],
        "seconds": duel.seconds,
        "launches": len(duel.launches),
        **row.details,
    }
    ratio = judgement.ratio
    return replace(row, value=ratio.value, ci_low=ratio.low, ci_high=ratio.high, details=details)


def _ratios(duel: Duel, token: str) -> tuple[Sample, ...]:
    return tuple(Sample(math.exp(bout.log_ratio), f"{token}/{n}") for n, bout in enumerate(duel.bouts))


def _costs(duel: Duel, before: Subject, after: Subject, ratio: Interval) -> Generator[Record, None, Facts]:
    """Yields each build's cost, as `bench` gives it. Returns them as the row shows them: its ratio apart.

    The duel's own timings would be too low: its few inputs come so often that the CPU learns them.
    """
    effort = Effort(time_limit=duel.terms.time_limit * _SHARE_FOR_A_COST)
    sides = [before, after] if str(before.entrant.build) != str(after.entrant.build) else [after]
    figures, costs = Figures(duel.calibration.counter, secrets.token_hex(4), duel.seed), []
    for cell in Sampler(sides, duel.calibration, effort, duel.seed, only=duel.task).run():
        if isinstance(cell.error, WrongAnswerError):
            yield cell.subject.wrong_answer(str(cell.error))
        costs.append(figures.cost(cell))
    yield from costs
    values = [cost.value for cost in costs if cost.value]
    if len(values) < len(costs):
        return {}
    middle, half = statistics.geometric_mean(values), math.sqrt(ratio.value)
    return {
        "costs": {"base": middle / half, "new": middle * half, "unit": costs[0].unit},
        "costs_are_disturbed": any(cost.is_disturbed for cost in costs),
    }


def _raw_output(duel: Duel, subject: Subject) -> RawOutput:
    """Every timing, by launch, pass and input. Launch n ran in layout n."""
    samples = {bout.layout for bout in duel.bouts}
    bouts = [
        {
            "seed": bout.inputs.seed,
            "is_sample": bout.layout in samples,
            **{side: getattr(bout, side).round().astype(int).tolist() for side in SIDES},
        }
        for bout in duel.launches
    ]
    size = f"-{duel.task.message_bytes}" if duel.task.is_cipher else ""
    name = f"{duel.platform.name}/{subject.entrant.algorithm}/compare-{duel.task.name}{size}.json"
    return RawOutput(name, json.dumps(bouts).encode())
