"""Measures algorithms in several builds on one platform, all in one alternation."""

import contextlib
import itertools
import json
import logging
import math
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import asdict

from pqlab.builds.implementations import Gap, Implementation, build_ahead, resolve
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.spec import Spec
from pqlab.hosts.process import HostLostError
from pqlab.measurements.counts import counting
from pqlab.measurements.profiles.measure import profile
from pqlab.measurements.timing import energy
from pqlab.measurements.timing.references import References
from pqlab.microbench import machine, throttling
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.cells import FEWEST_LAUNCHES, TimingCell
from pqlab.microbench.figures import CounterScale, Figures
from pqlab.microbench.precheck import CheckedImplementation, precheck
from pqlab.microbench.sampling import Effort, Sampler, layouts_of
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Interim, RawOutput, Record, Result

log = logging.getLogger(__name__)

_INTERIM_SECONDS = 10  # A run that is killed loses no more than this, once it has enough launches.


Against = Mapping[CheckedImplementation, Sequence[CheckedImplementation]]


def build_for_bench(
    platform: Platform, specs: Sequence[Spec], algorithms: Sequence[str], effort: Effort, against: References
) -> None:
    for spec, names in _wanted(specs, algorithms, against):
        for build in build_ahead(spec, platform, names):
            if platform.counter != COUNTED:
                with contextlib.suppress(PqlabError):  # The timing meets it again, and stores it.
                    layouts_of(build, effort)


def _wanted(specs: Sequence[Spec], asked: Sequence[str], against: References) -> list[tuple[Spec, list[str]]]:
    own = [(spec, against.wanted_of(spec, asked)) for spec in specs]
    return own + [(spec, [name]) for spec, name in against.lenders]


def bench(
    platform: Platform,
    specs: Sequence[Spec],
    algorithms: Sequence[str],
    effort: Effort,
    seed: int,
    references: References,
) -> Iterator[Record]:
    """Yields each cost, also as a multiple of its references', whose own costs are among the results."""
    resolved = [resolve(spec, platform, names) for spec, names in _wanted(specs, algorithms, references)]
    order = distinct(name for found in resolved for name in found)
    named = [*algorithms, *(references.named or ())]
    found = (own[name] for name in order for own in resolved if name in own)
    # A twin that nobody named is no gap where a variant lacks it.
    every = {
        _name(each): each for each in found if each.algorithm in named or isinstance(each, Implementation)
    }.values()
    builds = [each.build for each in every if isinstance(each, Implementation)]
    calibration = yield from machine.introduce(platform, builds[0] if builds else None)

    checked = []
    for each in every:
        if passed := (
            yield from precheck(each, CounterScale(calibration.counter).metric, effort.message_bytes)
        ):
            checked.append(passed)
    against = {each: references.of(each, checked) for each in checked}
    if calibration.counter == COUNTED:
        yield from counting.bench(against, effort)
    elif checked:
        names = distinct(each.algorithm for each in checked)
        log.info("Timing %s: %s", ", ".join(names), ", ".join(distinct(map(str, builds))))
        timed = yield from _measure(against, calibration, effort, seed)
        if meter := energy.find_meter(platform):
            yield from throttling.Watch(platform).judge(energy.measure(meter, checked, timed, seed))
        if effort.profile:
            asked = [result for result in timed if result.subject in algorithms]
            yield from profile(checked, asked, effort.time_limit, seed)


def _name(found: Implementation | Gap) -> tuple[str, str]:
    """`liboqs` and `liboqs:avx2` may well be one build."""
    return found.algorithm, str(found)


def _measure(
    against: Against,
    calibration: Calibration,
    effort: Effort,
    seed: int,
) -> Generator[Record, None, list[Result]]:
    checked, references = list(against), distinct(one for own in against.values() for one in own)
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
        log.info("Another thread shared the core during the first timings. Timing again.")
        calibration = yield from machine.introduce(platform, checked[0].build)
    records = list(_records(sampler, against, figures))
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


def _records(sampler: Sampler, against: Against, figures: Figures) -> Iterator[Record]:
    of_references = [cell for cell in sampler.cells if cell.implementation in sampler.references]
    for implementation, own in grouped(sampler.cells, lambda cell: cell.implementation).items():
        yield _raw_output(implementation, own)
        yield from implementation.blame(own[0].error)
        yield from figures.of_implementation(own)
        for cell, reference in itertools.product(own, of_references):
            if reference.task == cell.task and reference.implementation in against[implementation]:
                yield from figures.against(cell, reference)


def _raw_output(implementation: Implementation, cells: Sequence[TimingCell]) -> RawOutput:
    """Every launch's seed, every input's cost, and Google Benchmark's own JSON."""
    launches = []
    for cell in cells:
        launches += [
            {
                **asdict(cell.task),
                "launch": launch.number,
                "is_sample": is_sample,
                "seed": launch.seed,
                "keys": launch.keys,
                **launch.timed,
                "benchmark": json.loads(launch.timed["benchmark"]),
            }
            for launch, is_sample in cell.tries
        ]
    name = f"{implementation.platform.name}/{implementation.algorithm}/{implementation}.json"
    return RawOutput(name, json.dumps(launches).encode())
