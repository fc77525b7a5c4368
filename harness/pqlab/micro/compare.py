"""Compares two builds, operation by operation."""

import json
import logging
import math
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.lineup import Entrant, Gap
from pqlab.builds.platform import COUNTED, Platform
from pqlab.conformance.evidence import weakest
from pqlab.errors import PqlabError
from pqlab.micro import counting, machine, throttling
from pqlab.micro.admission import Subject, admit, refusal
from pqlab.micro.duel import SIDES, Duel, Terms
from pqlab.micro.figures import Scale, is_hedged
from pqlab.micro.tasks import DEFAULT_MESSAGE_BYTES, Task, basic_tasks, derive_seed
from pqlab.records import Provenance, RawOutput, Record, Result, Sample, Status
from pqlab.stats.intervals import with_samples
from pqlab.stats.paired import Judgement

log = logging.getLogger(__name__)

METRIC = "ratio"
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
    facts = machine.probe(platform, entrants[-1].build if entrants else None)
    yield Provenance("platform", platform.name, facts)
    yield from machine.warnings(platform.name, facts)
    counter = facts.get("counter", "tsc")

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
        duel = Duel(platform, (before.entrant, after.entrant), task, counter, terms, derive_seed(seed, name))
        yield from throttling.guard(platform, _fight(duel, before, after))


def _one_sided(only: Subject, other: Entrant | Gap, verdict: str) -> Iterator[Result]:
    if isinstance(other, Gap) and other.status == "skipped":  # A side that failed has its own results.
        reason = f"{verdict}: only {only.entrant.build} has it"
        yield only.result(
            "all", METRIC, "ratio", status="skipped", reason=reason, details={"verdict": verdict}
        )


def _fight(duel: Duel, before: Subject, after: Subject) -> Iterator[Record]:
    task, token = duel.task, secrets.token_hex(4)
    params = {**task.params, "against": str(before.entrant.build)}
    row = after.result(
        task.name, METRIC, "ratio", params=params, counter=Scale(duel.counter).counter, value=1
    )
    try:
        judgement = duel.run()
    except PqlabError as error:
        status: Status = "invalid" if isinstance(error, WrongAnswerError) else "failed"
        yield replace(row, value=None, status=status, reason=str(error), samples=_ratios(duel, token))
        return
    yield _raw_output(duel, after)
    costs = [_cost(duel, side, subject, token) for side, subject in zip(SIDES, (before, after), strict=True)]
    yield from costs if costs[0].build != costs[1].build else costs[1:]
    evidence = weakest(cost.evidence for cost in costs)
    yield _judged(replace(row, samples=_ratios(duel, token), evidence=evidence), judgement, duel, costs)


def _judged(row: Result, judgement: Judgement, duel: Duel, costs: Sequence[Result]) -> Result:
    details = {
        "verdict": judgement.verdict,
        "threshold": duel.terms.threshold,
        "rows": duel.terms.rows,
        "strict_interval": [judgement.strict.low, judgement.strict.high],
        "seconds": duel.seconds,
        "launches": len(duel.launches),
        "against_build_id": costs[0].build_id,
        "costs": {"base": costs[0].value, "new": costs[1].value, "unit": costs[1].unit},
    }
    ratio = judgement.ratio
    return replace(row, value=ratio.value, ci_low=ratio.low, ci_high=ratio.high, details=details)


def _ratios(duel: Duel, token: str) -> tuple[Sample, ...]:
    return tuple(Sample(math.exp(bout.log_ratio), f"{token}/{n}") for n, bout in enumerate(duel.bouts))


def _cost(duel: Duel, side: str, subject: Subject, token: str) -> Result:
    scale, witness = Scale(duel.counter), duel.witnesses[SIDES.index(side)]
    means = [float(np.median(getattr(bout, side), axis=0).mean()) * scale.per_tick for bout in duel.bouts]
    params = dict(duel.task.params)
    if duel.task.operation == "sign":
        params["hedged"] = is_hedged(
            subject.entrant.algorithm, witness["draws_randomness"], witness["repeatable"]
        )
    cost = subject.result(
        duel.task.name, *scale.metric_and_unit, counter=scale.counter, params=params, value=0
    )
    return with_samples(cost, [Sample(mean, f"{token}/{n}") for n, mean in enumerate(means)])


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
