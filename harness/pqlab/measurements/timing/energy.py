"""Energy per operation: the power that it adds to the machine's at rest, times the time that it takes."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.builds.cores import CPUS
from pqlab.builds.driver import DEFAULT_SECONDS, Driver, request
from pqlab.builds.platform import Platform
from pqlab.config.profile import Meter
from pqlab.hosts import sysfs
from pqlab.microbench.figures import doubts
from pqlab.microbench.precheck import Subject
from pqlab.microbench.tasks import Task, derive_seed, setup
from pqlab.model.errors import PqlabError
from pqlab.model.metrics import is_cost
from pqlab.model.records import Result, Sample
from pqlab.stats.intervals import student_interval, with_samples

log = logging.getLogger(__name__)

_TRIALS = 4
_MOST_INPUTS = 32
_WATTS = {"uJ": 1e-6, "uW": 1e-6, "mW": 1e-3}


@dataclass(frozen=True)
class Found:
    meter: Meter
    file: str
    wraps_at: int | None


def find_meter(platform: Platform) -> Found | None:
    """The first of its profile's that we may read."""
    if not platform.profile.meter:
        return None
    package_id = f"{CPUS}/cpu{platform.cpu}/topology/physical_package_id"
    package = sysfs.read(platform.host, package_id).get(package_id, "0")
    for template in platform.profile.meter:
        meter = template.model_copy(
            update={key: getattr(template, key).replace("{package}", package) for key in ("name", "file")}
        )
        files = sysfs.read(platform.host, meter.file, sysfs.sibling(meter.file, meter.wraps_at or ""))
        for file in files.matching(meter.file):
            return Found(
                meter, file, int(files.beside(file, meter.wraps_at) or 2**63) if meter.wraps_at else None
            )
    return None


def measure(
    found: Found, subjects: Sequence[Subject], timed: Sequence[Result], seed: int
) -> Iterator[Result]:
    """For each of the subjects' times among `timed`."""
    log.info("Reading %s", found.meter.name)
    for subject in subjects:
        entrant = subject.entrant
        for time in timed:
            is_own = (time.subject, time.build) == (entrant.algorithm, str(entrant.build))
            if is_own and time.metric == "time" and time.status == "ok" and is_cost(time):
                yield _energy(found, subject, time, seed)


def _energy(found: Found, subject: Subject, time: Result, seed: int) -> Result:
    meter, task = found.meter, Task.of(time)
    blank = subject.result(time.operation, "energy", "J", params=time.params, counter=meter.name, value=0)
    inputs = max(1, min(_MOST_INPUTS, int(meter.window / (time.value or 1))))
    reading = request(
        "power",
        file=found.file.encode(),
        times=sysfs.sibling(found.file, meter.times).encode() if meter.times else None,
        wraps=found.wraps_at,
        milliseconds=round(meter.window * 1000),
    )
    trials = []
    try:
        for number in range(_TRIALS):
            own = derive_seed(seed, "energy", number)
            prepare = task.prepare(time.subject, seed=own, inputs=inputs, keys=1)
            with Driver(subject.platform, subject.entrant.build.executable) as driver:
                requests = [setup(subject.platform, "clock", own), prepare, reading]
                trials.append(driver.ask_all(requests, timeout=DEFAULT_SECONDS + 3 * meter.window)[-1])
    except PqlabError as error:
        return replace(blank, value=None, status="failed", reason=str(error))
    idle, busy = ([trial[state] * _WATTS[meter.unit] for trial in trials] for state in ("idle", "busy"))
    # Each trial with its own share of the timings, so that the interval has the doubt of both.
    seconds = [
        statistics.fmean([s.value for s in time.samples[n::_TRIALS] or time.samples]) for n in range(_TRIALS)
    ]
    samples = [Sample((high - low) * each) for low, high, each in zip(idle, busy, seconds, strict=True)]
    details = {"idle_watts": idle, "busy_watts": busy, **doubts([time])}
    energy = with_samples(replace(blank, details=details), samples)
    if (student_interval([sample.value for sample in samples]).low or 0) <= 0:
        reason = (
            f"{meter.name} does not show the operation above the machine's own noise. Stop other work there."
        )
        return replace(energy, value=None, ci_low=None, ci_high=None, status="skipped", reason=reason)
    return energy
