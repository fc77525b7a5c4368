"""Energy per operation: the power that it adds to the machine's at rest, times the time that it takes."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.builds.cores import CPUS
from pqlab.builds.driver import DEFAULT_SECONDS, request
from pqlab.builds.platform import Platform
from pqlab.config.profile import Meter
from pqlab.hosts import sysfs
from pqlab.microbench.figures import doubts, skipped
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import Task, derive_seed, setup
from pqlab.model.errors import PqlabError
from pqlab.model.metrics import is_cost
from pqlab.model.records import Result, Sample
from pqlab.stats.intervals import student_interval

log = logging.getLogger(__name__)

_TRIALS = 4
_MOST_INPUTS = 32
_WATTS = {"uJ": 1e-6, "uW": 1e-6, "mW": 1e-3}


@dataclass(frozen=True)
class FoundMeter:
    meter: Meter
    file: str
    wraps_at: int | None


def find_meter(platform: Platform) -> FoundMeter | None:
    """The first of its profile's that we may read. A zone's or a channel's number does not say what it is."""
    if not platform.profile.meter:
        return None
    topology = f"{CPUS}/cpu{platform.cpu}/topology"
    places = {"{package}": f"{topology}/physical_package_id", "{die}": f"{topology}/die_id"}
    numbers = sysfs.read(platform.host, *places.values())

    def filled(text: str) -> str:
        for word, path in places.items():
            text = text.replace(word, numbers.get(path, "0"))
        return text

    for template in platform.profile.meter:
        meter = template.model_copy(update={"name": filled(template.name), "file": filled(template.file)})
        beside = [sysfs.sibling(meter.file, name) for name in (meter.wraps_at, meter.label_file) if name]
        files = sysfs.read(platform.host, meter.file, *beside)
        for file in files.matching(meter.file):
            if meter.label_file and files.beside(file, meter.label_file) not in map(filled, meter.labels):
                continue
            wraps_at = int(files.beside(file, meter.wraps_at) or 2**63) if meter.wraps_at else None
            return FoundMeter(meter, file, wraps_at)
    return None


def measure(
    found: FoundMeter, implementations: Sequence[CheckedImplementation], timed: Sequence[Result], seed: int
) -> Iterator[Result]:
    """For each of the implementations' times among `timed`."""
    log.info("Reading %s", found.meter.name)
    by_name = {(each.algorithm, str(each)): each for each in implementations}
    for time in timed:
        if time.metric == "time" and time.status == "ok" and is_cost(time):
            yield _energy(found, by_name[time.subject, str(time.build)], time, seed)


def _energy(found: FoundMeter, implementation: CheckedImplementation, time: Result, seed: int) -> Result:
    meter, task = found.meter, Task.of(time)
    inputs = max(1, min(_MOST_INPUTS, int(meter.window / time.number)))
    reading = request(
        "power",
        file=found.file.encode(),
        times=sysfs.sibling(found.file, meter.times).encode() if meter.times else None,
        wraps=found.wraps_at,
        milliseconds=round(meter.window * 1000),
    )
    trials = []
    fields: dict[str, Any] = {"params": time.params, "counter": meter.name}
    try:
        for number in range(_TRIALS):
            own = derive_seed(seed, "energy", number)
            prepare = task.prepare(time.subject, seed=own, inputs=inputs, keys=1)
            with implementation.driver as driver:
                requests = [setup(implementation.platform, "clock", own), prepare, reading]
                trials.append(driver.ask_all(requests, timeout=DEFAULT_SECONDS + 3 * meter.window)[-1])
    except PqlabError as error:
        return implementation.result(task, "energy", status="failed", reason=str(error), **fields)
    idle, busy = ([trial[state] * _WATTS[meter.unit] for trial in trials] for state in ("idle", "busy"))
    # Each trial with its own share of the timings, so that the interval has the doubt of both.
    shares = [time.samples[n::_TRIALS] or time.samples for n in range(_TRIALS)]
    seconds = [statistics.fmean(sample.value for sample in share) for share in shares]
    samples = [Sample((high - low) * each) for low, high, each in zip(idle, busy, seconds, strict=True)]
    details = {"idle_watts": idle, "busy_watts": busy, **doubts([time])}
    energy = implementation.measured(task, "energy", samples, details=details, **fields)
    if student_interval([sample.value for sample in samples]).ends[0] <= 0:
        why = f"{meter.name} does not show the operation above the machine's own noise."
        return skipped(energy, f"{why} Stop other work there.")
    return energy
