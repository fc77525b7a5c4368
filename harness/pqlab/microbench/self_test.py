"""Times a routine of known cost by every counter, to see that a machine's figures can be trusted."""

import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.builds import spec
from pqlab.builds.driver import request
from pqlab.builds.implementations import Implementation, resolve
from pqlab.builds.platform import Platform
from pqlab.builds.toolchain import Settings
from pqlab.files import paths
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.microbench import sharing
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.cells import CORE_CYCLES, FEWEST_LAUNCHES, Launch
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct

KNOWN_CYCLES = 100_000
_NAME = "Known"
_ROUNDS, _SECONDS = 9, 10  # It ends when so many rounds had the core alone, or else after this long.
_INPUTS, _PASSES, _PATIENCE_MICROSECONDS = 16, 6, 50_000
_COST_TOLERANCE = 0.03
_TIME_TOLERANCE = 0.05  # The core's clock may move between two launches.
_NEARLY_ALL = 0.8
_COST, _TIMES = "Self-test: known cost", "Self-test: counters"

Round = Mapping[str, Launch]  # by counter: those of its launches that had the core alone


def known_routine(platform: Platform, cflags: Sequence[str] = ()) -> Implementation:
    """Its key generation takes `KNOWN_CYCLES`."""
    settings = Settings(cflags=(f"-DSHORT_CYCLES={KNOWN_CYCLES}", *cflags))
    library = spec.parse(str(paths.shipped("micro") / "known" / "known.toml"), settings)
    found = resolve(library, platform, [_NAME])[_NAME]
    if not isinstance(found, Implementation):
        raise PqlabError(found.reason)
    return found


def run(routine: Implementation) -> list[Diagnosis]:
    calibration = calibrate(routine.platform, routine.build)
    counters = _counters(routine.platform, calibration)
    rounds: list[Round] = []
    deadline = time.monotonic() + _SECONDS
    with routine.driver:
        while sum(len(each) == len(counters) for each in rounds) < _ROUNDS:
            launches = {name: _launch(routine, replace(calibration, counter=name)) for name in counters}
            usual = sharing.USUAL_EXPOSURE[True]
            rounds.append({name: each for name, each in launches.items() if each.exposure <= usual})
            if time.monotonic() > deadline and len(rounds) >= FEWEST_LAUNCHES:
                break
    return list(judge(counters, rounds))


def _counters(platform: Platform, calibration: Calibration) -> list[str]:
    """The platform's own comes first."""
    is_calibrated = calibration.latency and calibration.latency == round(calibration.latency)
    timers = ["tsc", "clock"] if platform.architecture == "x86_64" else ["clock"]
    return distinct([calibration.counter, *(["calibrated"] if is_calibrated else []), *timers])


def _launch(routine: Implementation, calibration: Calibration) -> Launch:
    requests = [
        calibration.setup(routine.platform, 0),
        Task("keygen").prepare(_NAME, seed=0, inputs=_INPUTS, keys=1),
        request("time", name=_NAME, passes=_PASSES, patience=_PATIENCE_MICROSECONDS),
    ]
    _, prepared, timed = routine.driver.ask_all(requests)
    return Launch(0, 0, 1, prepared, timed)


def judge(counters: Sequence[str], rounds: Sequence[Round]) -> Iterator[Diagnosis]:
    def nanoseconds(launch: Launch) -> float:
        return float(launch.mean * launch.timed["nanoseconds_per_tick"])

    for name in counters:
        own = [each for each in rounds if name in each]
        if name in CORE_CYCLES:
            errors = [each[name].mean / KNOWN_CYCLES - 1 for each in own]
            yield _finding(_COST, name, errors, f"the routine's {KNOWN_CYCLES:,} cycles", _COST_TOLERANCE)
    if not set(counters) & set(CORE_CYCLES):
        yield Diagnosis(_COST, "not judged, since no counter here gives core cycles")
    for name in counters:
        both = [each for each in rounds if name in each and "clock" in each]
        if name != "clock":
            errors = [nanoseconds(each[name]) / max(nanoseconds(each["clock"]), 1) - 1 for each in both]
            yield _finding(_TIMES, name, errors, "the routine's time by the clock", _TIME_TOLERANCE)


def _finding(what: str, counter: str, errors: Sequence[float], truth: str, tolerance: float) -> Diagnosis:
    """Noise errs now and then, and a fault in nearly every round."""
    if len(errors) < FEWEST_LAUNCHES:
        return Diagnosis(what, f"{counter} was not judged, since the core was seldom alone. Stop other work")
    middle = statistics.median(errors)
    reading = f"{counter} reads {abs(middle):.2%} {'below' if middle < 0 else 'above'} {truth}"
    if abs(middle) <= tolerance:
        return Diagnosis(what, f"passed: {reading}")
    if sum(abs(error) > tolerance and error * middle > 0 for error in errors) < _NEARLY_ALL * len(errors):
        return Diagnosis(what, f"not judged: {reading}, but its rounds disagree. Stop other work")
    remedy = f"Do not measure with {counter} here. For a bug report, run `pqlab doctor --report FILE`."
    return Diagnosis(what, f"failed: {reading}, and {tolerance:.0%} is allowed", remedy)
