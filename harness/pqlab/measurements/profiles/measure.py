"""Profiles what `bench` has timed."""

import json
import logging
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple

from pqlab.hosts.process import HostLostError
from pqlab.measurements.profiles.split import split
from pqlab.microbench import parts, profiling
from pqlab.microbench.cells import FEWEST_LAUNCHES
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.profiling import Profiler
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.model.metrics import is_cost
from pqlab.model.records import RawOutput, Record, Result, Sample
from pqlab.stats.intervals import mean_interval

log = logging.getLogger(__name__)

NAMED = "share_named"  # Its details have the costliest functions.
_SAMPLES = 1500  # in one launch. Ten launches then give a share to about one point.
_FUNCTIONS_KEPT = 10


def profile(
    implementations: Sequence[CheckedImplementation], timed: Sequence[Result], time_limit: float, seed: int
) -> Iterator[Record]:
    """For each of the implementations' times among `timed`. All take turns, launch by launch."""
    log.info("Sampling where the time goes")
    by_name = {(each.algorithm, str(each)): each for each in implementations}
    profilers: dict[Profiler, Result] = {}
    for time in (each for each in timed if each.metric == "time" and each.status == "ok" and is_cost(each)):
        implementation = by_name[time.subject, str(time.build)]
        try:
            profilers[Profiler(implementation, Task.of(time), seed)] = time
        except PqlabError as error:
            yield from _failed(implementation, time, error)
    for number in range(profiling.LAYOUTS):
        for profiler in list(profilers):
            if number >= FEWEST_LAUNCHES and profiler.seconds > time_limit:
                continue
            try:
                with profiler.launch() as burst:
                    burst(_SAMPLES)
            except PqlabError as error:
                yield from _failed(profiler.implementation, profilers.pop(profiler), error)
    token = secrets.token_hex(4)
    for profiler, time in profilers.items():
        yield _raw_output(profiler)
        yield from _results(profiler, time, token)


def _failed(implementation: CheckedImplementation, time: Result, error: PqlabError) -> Iterator[Record]:
    if isinstance(error, HostLostError):
        raise error
    yield from implementation.blame(error)
    yield implementation.failed(Task.of(time), NAMED, error, params=time.params)


def _results(profiler: Profiler, time: Result, token: str) -> Iterator[Result]:
    implementation, task, launches = profiler.implementation, profiler.task, profiler.launches
    platform, pooled = implementation.platform, sum(launches, Counter[str]())

    def missing(metric: str, reason: str) -> Result:
        return implementation.result(task, metric, params=time.params, status="skipped", reason=reason)

    def share(metric: str, names: Sequence[str], **more: object) -> Result:
        values = profiling.shares(launches, names)
        samples = [Sample(value, f"{token}/{number}") for number, value in enumerate(values)]
        details = {"sampled_on": f"{platform.model}, {platform.architecture}", "interrupts": pooled.total()}
        return implementation.measured(task, metric, samples, params=time.params, details=details | more)

    if len(launches) < FEWEST_LAUNCHES:
        yield missing(NAMED, "the kernel's timer gave too few samples")
        return
    members = split(pooled, profiler.of_runtime, implementation.family, implementation.build.facts["flags"])
    part_of = {name: part for part, own in members.items() if not isinstance(own, str) for name in own}
    costliest = [
        [name, part_of.get(name), *astuple(mean_interval(profiling.shares(launches, [name])))]
        for name, _ in pooled.most_common(_FUNCTIONS_KEPT)
    ]
    yield share(NAMED, [name for name in pooled if not profiling.is_unnamed(name)], functions=costliest)
    for part in (part for part in parts.PARTS if part in members):
        own = members[part]
        yield missing(f"share_{part}", own) if isinstance(own, str) else share(f"share_{part}", own)


def _raw_output(profiler: Profiler) -> RawOutput:
    """Each launch's samples, by function."""
    implementation, task = profiler.implementation, profiler.task
    size = f"-{task.message_bytes}" if task.is_cipher else ""
    folder = f"{implementation.platform.name}/{implementation.algorithm}"
    launches = [counts.most_common() for counts in profiler.launches]
    return RawOutput(
        f"{folder}/{implementation}.{task.name}{size}.profile.json", json.dumps(launches).encode()
    )
