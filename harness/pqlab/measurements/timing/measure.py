"""Measures algorithms in several builds on one platform, all in one alternation."""

import itertools
import json
import logging
import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict

from pqlab.builds.implementations import Gap, Implementation, resolve
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.spec import Spec
from pqlab.hosts.process import HostLostError
from pqlab.measurements.counts import counting
from pqlab.measurements.timing import energy
from pqlab.microbench import machine, throttling
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.cells import FEWEST_LAUNCHES, TimingCell
from pqlab.microbench.figures import CounterScale, Figures, is_set_against
from pqlab.microbench.precheck import CheckedImplementation, precheck
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Interim, RawOutput, Record, Result

log = logging.getLogger(__name__)

_INTERIM_SECONDS = 10  # A run that is killed loses no more than this, once it has enough launches.


def bench(
    platform: Platform,
    specs: Sequence[Spec],
    algorithms: Sequence[str],
    effort: Effort,
    seed: int,
    against: Sequence[tuple[Spec, str]] = (),
) -> Iterator[Record]:
    """Yields each cost, also as a multiple of those `against`, whose own costs are among the results."""
    resolved = [resolve(spec, platform, algorithms) for spec in specs]
    asked = [found[name] for name in algorithms for found in resolved]
    wanted = [resolve(spec, platform, [name])[name] for spec, name in against]
    every = {_name(each): each for each in [*asked, *wanted]}.values()
    builds = [each.build for each in every if isinstance(each, Implementation)]
    calibration = yield from machine.introduce(platform, builds[0] if builds else None)

    checked = []
    for each in every:
        if passed := (
            yield from precheck(each, CounterScale(calibration.counter).metric, effort.message_bytes)
        ):
            checked.append(passed)
    references = [each for each in checked if _name(each) in map(_name, wanted)]
    if calibration.counter == COUNTED:
        yield from counting.bench(checked, references, effort)
    elif checked:
        names = distinct(each.algorithm for each in checked)
        log.info("Timing %s: %s", ", ".join(names), ", ".join(distinct(map(str, builds))))
        timed = yield from _measure(checked, references, calibration, effort, seed)
        if meter := energy.find_meter(platform):
            yield from throttling.Watch(platform).judge(energy.measure(meter, checked, timed, seed))


def _name(found: Implementation | Gap) -> tuple[str, str]:
    """`liboqs` and `liboqs:avx2` may well be one build."""
    return found.algorithm, str(found)


def _measure(
    checked: Sequence[CheckedImplementation],
    references: Sequence[CheckedImplementation],
    calibration: Calibration,
    effort: Effort,
    seed: int,
) -> Generator[Record, None, list[Result]]:
    platform = checked[0].platform
    figures, watch = Figures(calibration.counter, seed), throttling.Watch(platform)
    while True:
        sampler = Sampler(checked, calibration, effort, seed, references)
        try:
            yield from _with_interim_costs(sampler, figures, watch)
            later = calibrate(platform, checked[0].build)
        except HostLostError:
            break  # What was measured stands. The watch finds the host lost too, and says so.
        if not calibration.was_too_lax(later):
            break
        log.info("The core was never alone at first, and now it is. Timing again.")
        calibration = yield from machine.introduce(platform, checked[0].build)
    records = list(_records(sampler, figures))
    if any(isinstance(record, Result) and record.is_disturbed for record in records):
        records.append(machine.seldom_alone(platform))
    judged: list[Record] = []
    try:
        judged.extend(watch.judge(records))
    except HostLostError:
        yield from _in_place_of_the_interim(figures.token, judged)
        raise
    return (yield from _in_place_of_the_interim(figures.token, judged))


def _in_place_of_the_interim(token: str, records: Sequence[Record]) -> Generator[Record, None, list[Result]]:
    """All the results replace the interim costs at once, so that a kill cannot leave the run with neither."""
    results = [record for record in records if isinstance(record, Result)]
    yield from (record for record in records if not isinstance(record, Result))
    yield Interim(token, tuple(results))
    yield from results
    return results


def _with_interim_costs(sampler: Sampler, figures: Figures, watch: throttling.Watch) -> Iterator[Interim]:
    saved = -math.inf
    for rounds in sampler.rounds():
        if rounds >= FEWEST_LAUNCHES and time.monotonic() - saved > _INTERIM_SECONDS:
            costs = watch.judge([figures.cost(cell) for cell in sampler.cells])
            yield Interim(figures.token, tuple(cost for cost in costs if isinstance(cost, Result)))
            saved = time.monotonic()


def _records(sampler: Sampler, figures: Figures) -> Iterator[Record]:
    of_references = [cell for cell in sampler.cells if cell.implementation in sampler.references]
    for implementation, own in grouped(sampler.cells, lambda cell: cell.implementation).items():
        yield _raw_output(implementation, own)
        yield from implementation.blame(own[0].error)
        yield from figures.of_implementation(own)
        for cell, reference in itertools.product(own, of_references):
            if reference.task == cell.task and is_set_against(implementation, reference.implementation):
                yield from figures.against(cell, reference)


def _raw_output(implementation: Implementation, cells: Sequence[TimingCell]) -> RawOutput:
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
    name = f"{implementation.platform.name}/{implementation.algorithm}/{implementation}.json"
    return RawOutput(name, json.dumps(launches).encode())
