"""What the driver's probes read on a core that nothing else is using.

A run may never have the core alone, so this level is remembered for each kind of CPU, and held to what is
known of the CPU's width.
"""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pqlab.builds import cache
from pqlab.builds.build import Build
from pqlab.builds.driver import Driver
from pqlab.builds.platform import Platform
from pqlab.files import outputs, paths
from pqlab.microbench.tasks import setup
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts

_SURVEY_MILLISECONDS = 40
_SURVEYS_TO_LEARN_FROM = 5  # on a CPU that is new to us
_MOST_SURVEYS = 50
_SHARP, _SHARP_PROBES = 1.02, 40  # A core that is alone gives many probes that agree this closely.
_ALONE_TOLERANCE = 1.04  # as in the driver
_NARROWEST_SHARE = 0.9  # of its known width, that a core shows when it is alone
_WIDER_THAN_ANY = 16  # Where no level can be found, nothing counts as alone.
_WHOLE_CYCLES = 0.15  # A multiply's latency is this near a whole number, unless the CPU is emulated.


@dataclass(frozen=True)
class Calibration:
    """How a platform's launches are set up. An emulated core has no level, and is not probed."""

    counter: str
    latency: float | None = None  # of a multiply, in cycles
    alone: float | None = None  # what a no-op costs on a core that is alone, in multiplies
    clock_margin: float = 0  # A hypervisor, a governor or turbo boost may give the next run another clock.

    @property
    def facts(self) -> Facts:
        if not (self.alone and self.latency):
            return {"counter": self.counter}
        width = round(1 / (self.alone * self.latency), 1)
        return {"counter": self.counter, "multiply_cycles": round(self.latency), "no_ops_a_cycle": width}

    def timer(self, platform: Platform) -> str:
        """The counter that it reads. Two timings that are a moment apart need no probes for their ratio."""
        if self.counter != "calibrated":
            return self.counter
        return "tsc" if platform.architecture == "x86_64" else "clock"

    def setup(self, platform: Platform, seed: int) -> str:
        """The request that begins a launch."""
        latency = round(self.latency * 1e3) if self.latency else None
        alone = round(self.alone * 1e6) if self.alone else None
        other_cpus = ",".join(map(str, platform.other_cpus)) or None
        return setup(platform, self.counter, seed, latency=latency, alone=alone, other_cpus=other_cpus)

    def was_too_lax(self, later: "Calibration") -> bool:
        """Whether the core has since been seen so much quicker that it cannot have been alone before."""
        return bool(self.alone and later.alone and later.alone * _ALONE_TOLERANCE < self.alone)


@dataclass(frozen=True, order=True)
class ProbeLevel:
    no_op: float  # in multiplies
    latency: float


def calibrate(platform: Platform, build: Build) -> Calibration:
    with Driver(platform, build.executable) as driver:
        counter = driver.ask_all([Calibration(platform.counter).setup(platform, 0)])[0]["counter"]
        level = None if platform.origin == "emulated" else _level(platform, driver)
    if level and level.latency > 0.5 and abs(level.latency - round(level.latency)) <= _WHOLE_CYCLES:
        return Calibration(counter, round(level.latency), level.no_op)
    if platform.counter == "calibrated":
        raise UnavailableError(
            f"{platform.name} does not keep time as a real core does, so the counter calibrated would be"
            " wrong there. Is it emulated?",
            "Use the counter clock.",
        )
    counter = "clock" if counter == "calibrated" else counter
    return Calibration(counter, level.latency, level.no_op) if level else Calibration(counter)


def memory_of(platform: Platform) -> Path:
    """The file that has the lowest levels ever seen on this kind of CPU."""
    return paths.cache() / "cores" / f"{cache.digest([platform.model, sorted(platform.features)])}.json"


def lowest_level(no_ops: NDArray[np.float64], latencies: NDArray[np.float64]) -> ProbeLevel | None:
    """The lowest reading that many of a survey's probes share. A few lower ones had a disturbed clock."""
    ranked = np.sort(no_ops)
    neighbours = np.searchsorted(ranked, ranked * _SHARP, side="right") - np.arange(len(ranked))
    sharp = ranked[neighbours >= _SHARP_PROBES]
    if not len(sharp):
        return None
    alone = (no_ops >= sharp[0]) & (no_ops <= sharp[0] * _SHARP * _ALONE_TOLERANCE)
    return ProbeLevel(float(np.median(no_ops[alone])), float(np.median(latencies[alone])))


def known_width(platform: Platform) -> int | None:
    """How many no-ops a cycle its core surely manages. With a busy sibling it manages about half as many."""
    if "avx2" not in platform.features or "avx512er" in platform.features:  # The last is a Xeon Phi.
        return None
    if re.search(r"cpu family 2[56]\b", platform.model):  # Zen 3 to Zen 5
        return 6
    return 4 if re.search(r"Intel|cpu family 2[34]\b", platform.model) else None


def _level(platform: Platform, driver: Driver) -> ProbeLevel:
    remembered, width = _remembered(platform), known_width(platform)
    seen: list[ProbeLevel] = []
    for surveys in range(1, _MOST_SURVEYS + 1):
        reply = driver.ask("survey", milliseconds=_SURVEY_MILLISECONDS)
        level = lowest_level(np.array(reply["no_ops"]), np.array(reply["latencies"]))
        if level and (not width or level.no_op * level.latency * width * _NARROWEST_SHARE <= 1):
            seen.append(level)
        if len(remembered) > 1 or (len(seen) > 1 and surveys >= _SURVEYS_TO_LEARN_FROM):
            break
    lowest = sorted(remembered + seen)[:_SURVEYS_TO_LEARN_FROM]
    if lowest != remembered:
        levels = [[level.no_op, level.latency] for level in lowest]
        outputs.write(memory_of(platform), json.dumps({"cpu": platform.model, "levels": levels}))
    if lowest:  # The lowest ever may be a freak, and then nothing would count as alone again.
        return min([lowest[:2][-1], *seen])
    latency = max(round(float(np.median(reply["latencies"]))), 1)
    return ProbeLevel(1 / ((width or _WIDER_THAN_ANY) * latency), latency)


def _remembered(platform: Platform) -> list[ProbeLevel]:
    try:
        levels = [
            ProbeLevel(*map(float, each)) for each in json.loads(memory_of(platform).read_bytes())["levels"]
        ]
    except (OSError, ValueError, LookupError, TypeError):  # It is a cache, and is learnt again.
        return []
    return [level for level in levels if 0 < level.no_op < math.inf]
