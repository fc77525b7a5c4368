"""Measures algorithms in several builds on one platform, all in one alternation."""

import json
import logging
import math
import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict

from pqlab.builds.driver import WrongAnswerError
from pqlab.builds.lineup import Entrant, Gap, line_up
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.spec import Spec
from pqlab.hosts.process import HostLostError
from pqlab.measurements.counts import counting
from pqlab.measurements.timing import energy
from pqlab.microbench import machine, throttling
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.cells import FEWEST_LAUNCHES, Cell
from pqlab.microbench.figures import Figures, Scale, is_set_against
from pqlab.microbench.precheck import Subject, admit
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.model.records import Interim, RawOutput, Record, Result

log = logging.getLogger(__name__)

_INTERIM_SECONDS = 10  # A run that is killed loses no more than this, once it has enough launches.


def bench(
    platform: Platform,
    specs: Sequence[Spec],
    algorithms: Sequence[str],
    effort: Effort,
    seed: int,
    references: Sequence[tuple[Spec, str]] = (),
) -> Iterator[Record]:
    """Yields each cost, also as a multiple of the `references`, whose own costs are among the results."""
    lineups = [line_up(spec, platform, algorithms) for spec in specs]
    wanted = [line_up(spec, platform, [name])[name] for spec, name in references]
    entrants = {_name(e): e for e in [*(lineup[name] for name in algorithms for lineup in lineups), *wanted]}
    builds = [entrant.build for entrant in entrants.values() if isinstance(entrant, Entrant)]
    calibration = yield from machine.introduce(platform, builds[0] if builds else None)

    metric, subjects = Scale(calibration.counter).metric_and_unit, []
    for entrant in entrants.values():
        if subject := (yield from admit(platform, entrant, metric, effort.message_bytes)):
            subjects.append(subject)
    yardsticks = [subject for subject in subjects if _name(subject.entrant) in map(_name, wanted)]
    if calibration.counter == COUNTED:
        yield from counting.bench(
            subjects, yardsticks, effort.count, effort.message_bytes, effort.keccak_costs
        )
    elif subjects:
        names = list(dict.fromkeys(subject.entrant.algorithm for subject in subjects))
        log.info("Timing %s: %s", ", ".join(names), ", ".join(dict.fromkeys(map(str, builds))))
        timed = yield from _measure(subjects, yardsticks, calibration, effort, seed)
        if meter := energy.find_meter(platform):
            yield from throttling.guard(platform, energy.measure(meter, subjects, timed, seed))


def _name(entrant: Entrant | Gap) -> tuple[str, str]:
    """`liboqs` and `liboqs:avx2` may well be one build."""
    return entrant.algorithm, str(entrant.build if isinstance(entrant, Entrant) else entrant.spec)


def _measure(
    subjects: Sequence[Subject],
    yardsticks: Sequence[Subject],
    calibration: Calibration,
    effort: Effort,
    seed: int,
) -> Generator[Record, None, list[Result]]:
    platform, token = subjects[0].platform, secrets.token_hex(4)
    figures, watch = Figures(calibration.counter, token, seed), throttling.Watch(platform)
    while True:
        sampler = Sampler(subjects, calibration, effort, seed, yardsticks)
        try:
            yield from _with_interim_costs(sampler, figures, watch, token)
            later = calibrate(platform, subjects[0].entrant.build)
        except HostLostError:
            break  # What was measured stands. The watch finds the host lost too, and says so.
        if not calibration.was_too_lax(later):
            break
        log.info("The core was never alone at first, and now it is. Timing again.")
        calibration = yield from machine.introduce(platform, subjects[0].entrant.build)
    records = [
        record for subject in subjects for record in _records(subject, sampler.cells, yardsticks, figures)
    ]
    if any(isinstance(record, Result) and record.is_disturbed for record in records):
        records.append(machine.seldom_alone(platform))
    judged: list[Record] = []
    try:
        judged.extend(watch.judge(records))
    except HostLostError:
        yield from _in_place_of_the_interim(token, judged)
        raise
    return (yield from _in_place_of_the_interim(token, judged))


def _in_place_of_the_interim(token: str, records: Sequence[Record]) -> Generator[Record, None, list[Result]]:
    """All the results replace the interim costs at once, so that a kill cannot leave the run with neither."""
    results = [record for record in records if isinstance(record, Result)]
    yield from (record for record in records if not isinstance(record, Result))
    yield Interim(token, tuple(results))
    yield from results
    return results


def _with_interim_costs(
    sampler: Sampler, figures: Figures, watch: throttling.Watch, token: str
) -> Iterator[Interim]:
    saved = -math.inf
    for rounds in sampler.rounds():
        if rounds >= FEWEST_LAUNCHES and time.monotonic() - saved > _INTERIM_SECONDS:
            costs = watch.judge([figures.cost(cell) for cell in sampler.cells])
            yield Interim(token, tuple(cost for cost in costs if isinstance(cost, Result)))
            saved = time.monotonic()


def _records(
    subject: Subject, cells: Sequence[Cell], yardsticks: Sequence[Subject], figures: Figures
) -> Iterator[Record]:
    own = [cell for cell in cells if cell.subject is subject]
    yield _raw_output(subject, own)
    if isinstance(error := own[0].error, WrongAnswerError):
        yield subject.wrong_answer(str(error))
    yield from figures.of_subject(own)
    alike = [each for each in yardsticks if is_set_against(subject.entrant, each.entrant)]
    for cell in own:
        for reference in cells:
            if reference.subject in alike and reference.task == cell.task:
                yield from figures.against(cell, reference)


def _raw_output(subject: Subject, cells: Sequence[Cell]) -> RawOutput:
    """Every launch's seed, every input's cost, and Google Benchmark's own JSON."""
    launches = []
    for cell in cells:
        samples = {launch.number for launch in cell.samples}
        launches += [
            {
                **asdict(cell.task),
                "launch": launch.number,
                "is_sample": launch.number in samples,
                "seed": launch.seed,
                "keys": launch.keys,
                **launch.timed,
                "benchmark": json.loads(launch.timed["benchmark"]),
            }
            for launch in cell.launches
        ]
    entrant = subject.entrant
    name = f"{subject.platform.name}/{entrant.algorithm}/{entrant.build}.json"
    return RawOutput(name, json.dumps(launches).encode())
