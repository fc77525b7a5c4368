"""A board that throttled while it was measured makes those results invalid."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pqlab.builds.cores import CPUS
from pqlab.builds.platform import Platform
from pqlab.hosts import sysfs
from pqlab.hosts.process import HostLostError
from pqlab.model.records import Check, Record, Result
from pqlab.model.verdicts import CheckVerdict

_COOLERS = "/sys/class/thermal/cooling_device*"
_SENSORS = "/sys/class/thermal/thermal_zone*"
# The cooling devices that slow a CPU, by their types. A fan does not.
_SLOWS_THE_CPU = re.compile(r"cpufreq|^processor$|powerclamp|^cpu-balanced$|^idle-", re.IGNORECASE)
_STEADY = ("thermal_throttle/*_throttle_count", "cpufreq/scaling_max_freq")
_NO_SENSOR = "PMIC-Die"  # A Jetson's always reads 100 °C.
_UNKNOWN = Check(name="not-throttled", verdict="skip", passed=0, total=0, detail="the board was lost first")


@dataclass(frozen=True)
class ThrottleReading:
    held_back: Mapping[str, bool]  # by each cooling device, now
    steady: Mapping[str, str]  # counts of throttling, and limits: none may change
    celsius: float | None  # the hottest


def read(platform: Platform) -> ThrottleReading:
    cpus, profile = [f"{CPUS}/cpu{cpu}" for cpu in (platform.cpu, *platform.other_cpus)], platform.profile
    steady = [f"{cpu}/{name}" for cpu in cpus for name in _STEADY]
    steady += [*profile.throttle_counters, *filter(None, [profile.power_mode])]
    thermal = [f"{_COOLERS}/{name}" for name in ("type", "cur_state", "stats/total_trans")]
    files = sysfs.read(platform.host, *steady, *thermal, f"{_SENSORS}/type", f"{_SENSORS}/temp")
    kinds = files.matching(f"{_COOLERS}/type")
    coolers = {path: kind for path, kind in kinds.items() if _SLOWS_THE_CPU.search(kind)}
    steady += [sysfs.sibling(path, "stats/total_trans") for path in coolers]
    temperatures = [
        int(text) / 1000
        for path, text in files.matching(f"{_SENSORS}/temp").items()
        if text.isdigit() and files.beside(path, "type") != _NO_SENSOR
    ]
    held_back = {
        f"{kind} ({path.split('/')[-2]})": int(files.beside(path, "cur_state") or 0) > 0
        for path, kind in coolers.items()
    }
    values = {path: text for pattern in steady for path, text in files.matching(pattern).items()}
    return ThrottleReading(held_back, values, max(temperatures, default=None))


def check(before: ThrottleReading, after: ThrottleReading) -> Check | None:
    """None where the platform has no way to tell."""
    signs = []
    for cooler, was_on in before.held_back.items():
        if was_on or after.held_back.get(cooler):
            signs.append(f"{cooler} was slowing the CPU")
    for path, was in before.steady.items():
        if was != after.steady.get(path):
            signs.append(f"{path} went from {was} to {after.steady.get(path)}")
    total = len(before.held_back) + len(before.steady)
    if not total:
        return None
    detail = signs[0] if signs else "no sign of throttling, before or after"
    if signs and before.celsius and after.celsius:
        detail += f", at {before.celsius:.0f} °C and then {after.celsius:.0f} °C"
    verdict: CheckVerdict = "fail" if signs else "pass"
    return Check(name="not-throttled", verdict=verdict, passed=total - len(signs), total=total, detail=detail)


class Watch:
    """Reads the platform when it is made, and again for each batch of records that it judges."""

    def __init__(self, platform: Platform) -> None:
        self._platform, self._before = platform, read(platform)

    def judge(self, records: Iterable[Record]) -> Iterator[Record]:
        """Holds the records back until the platform has been read again. They may be measured meanwhile."""
        platform, before, held = self._platform, self._before, list[Record]()
        try:
            held.extend(records)
            after = read(platform)
        except HostLostError:
            yield from _judged(platform, held, _UNKNOWN, [before.celsius, None])
            raise
        yield from _judged(platform, held, check(before, after), [before.celsius, after.celsius])


def _judged(
    platform: Platform, records: Iterable[Record], verdict: Check | None, celsius: list[float | None]
) -> Iterator[Record]:
    for record in records:
        if isinstance(record, Result) and record.status == "ok":
            if any(celsius):
                record = replace(record, details={**record.details, "celsius": celsius})
            if verdict and verdict.verdict == "fail":
                reason = f"{platform.name} throttled: {verdict.detail}. Cool it, or lower its clock."
                record = replace(record, status="invalid", reason=reason)
            record = replace(record, checks=(*record.checks, verdict)) if verdict else record
        yield record
