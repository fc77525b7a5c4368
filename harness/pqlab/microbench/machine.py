"""What a platform is, as far as its figures depend on it."""

import shlex
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from pqlab.builds.build import Build
from pqlab.builds.cores import CPUS
from pqlab.builds.driver import Driver
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.roots import emulator
from pqlab.hosts import sysfs
from pqlab.microbench.calibration import Calibration, calibrate, memory_of
from pqlab.microbench.cells import CORE_CYCLES
from pqlab.model.records import Facts, Notice, Provenance, Record
from pqlab.stats import clock

_PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def introduce(platform: Platform, build: Build | None) -> Generator[Record, None, Calibration]:
    """Yields what the platform is and what is amiss with it, and returns how to time on it."""
    facts = probe(platform, build)
    if build and platform.counter != COUNTED:
        calibration = replace(calibrate(platform, build), clock_margin=clock_margin(facts))
        facts |= calibration.facts
    else:
        calibration = Calibration("pmu" if platform.counter == "auto" else platform.counter)
    yield Provenance("platform", platform.name, facts)
    yield from warnings(platform.name, facts)
    return calibration


def probe(platform: Platform, build: Build | None) -> dict[str, Any]:
    """Given a build, also which counter works."""
    facts: dict[str, Any] = {
        "architecture": platform.architecture,
        "features": " ".join(sorted(platform.features)),
    }
    if qemu := platform.profile.emulator:  # Nothing of the machine that runs it bears on a count.
        return facts | {"cpu": f"emulated {qemu.cpu}", "counter": COUNTED, "emulator": emulator.version(qemu)}
    if build:
        with Driver(platform, build.executable) as driver:
            setup = driver.ask("setup", cpu=platform.cpu, counter=platform.counter)
        facts |= {
            "counter": setup["counter"],
            "counter_overhead": setup["overhead"],
            "pmu": setup.get("pmu") or None,  # An earlier build's driver does not say.
            "why_no_pmu": setup["why_no_pmu"] or None,
        }
    frequency = f"{CPUS}/cpu{platform.cpu}/cpufreq"
    paths = {
        "board": "/proc/device-tree/model",
        "kernel": "/proc/sys/kernel/osrelease",
        "governor": f"{frequency}/scaling_governor",
        "lowest_khz": f"{frequency}/scaling_min_freq",
        "highest_khz": f"{frequency}/scaling_max_freq",
        "power_mode": platform.profile.power_mode or "/dev/null",
        "perf_event_paranoid": _PARANOID,
    }
    boost, no_turbo = f"{CPUS}/cpufreq/boost", f"{CPUS}/intel_pstate/no_turbo"
    files = sysfs.read(platform.host, *paths.values(), boost, no_turbo)
    facts |= {name: files.get(path) for name, path in paths.items()}
    clusters = platform.clusters
    facts |= {
        "cpu": platform.model,
        "pinned_cpu": platform.cpu,
        "other_cpus": list(platform.other_cpus) or None,
        "tuning": shlex.join(platform.profile.tuning.apply) if platform.profile.tuning else None,
        "emulated": platform.origin == "emulated" or None,
        "cores": sum(len(cluster.cpus) for cluster in clusters),
        "clusters": [str(cluster) for cluster in clusters] if len(clusters) > 1 else None,
        "boost": files.get(boost) == "1" or files.get(no_turbo) == "0" or None,
    }
    return {name: value for name, value in facts.items() if value is not None}


def most_paranoid(facts: Facts) -> int:
    """The highest setting that lets a user count. Some RISC-V cores count the kernel too, or nothing."""
    is_plain_riscv = facts.get("architecture") == "riscv64" and "sscofpmf" not in facts["features"].split()
    return 1 if is_plain_riscv else 2


def allow_counting(facts: Facts) -> str:
    return f"Run there: sudo sysctl kernel.perf_event_paranoid={most_paranoid(facts)}"


def _governor_moves(facts: Facts) -> bool:
    has_range = facts.get("lowest_khz") != facts.get("highest_khz")
    return has_range and facts.get("governor", "performance") != "performance"


def clock_margin(facts: Facts) -> float:
    if "hypervisor" in facts["features"].split():
        return clock.VIRTUAL_MARGIN
    return clock.SCALING_MARGIN if facts.get("boost") or _governor_moves(facts) else 0


def troubles(facts: Facts) -> Iterator[tuple[str, str]]:
    """What makes its figures worse than they need be, each with the remedy."""
    low, high = (int(facts.get(key, 0)) // 1000 for key in ("lowest_khz", "highest_khz"))
    if _governor_moves(facts):
        command = facts.get("tuning", "cpupower frequency-set -g performance")
        yield (
            f"the {facts['governor']} governor moves the clock between {low} and {high} MHz,"
            " so the figures may move too",
            f"Run there: sudo {command}. Or set `tune = true` in the lab file, for each run alone.",
        )
    if "why_no_pmu" in facts and "Permission denied" in facts["why_no_pmu"]:
        yield (
            f"this user may not use the core's own cycle counter, so the counter is {facts['counter']}",
            allow_counting(facts),
        )
    if facts.get("boost") and facts.get("counter", "pmu") not in CORE_CYCLES:
        yield (
            f"turbo boost is on (up to {high} MHz), and the counter does not follow the core's clock",
            "Turn boost off in the firmware, or in /sys/devices/system/cpu.",
        )


def warnings(name: str, facts: Facts) -> Iterator[Notice]:
    for trouble, remedy in troubles(facts):
        yield Notice(f"{name}: {trouble}. {remedy}")
    if facts.get("emulated"):
        yield Notice(
            f"{name} is an emulated machine: its timings say nothing of a real one."
            " If it runs under KVM, set `emulated = false` in the lab file."
        )


def seldom_alone(platform: Platform) -> Notice:
    return Notice(
        f"{platform.name} seldom had a core to itself, so some results are marked disturbed. Their intervals"
        " are wide, and no verdict rests on them. Stop other work there, or raise --time-limit. If the"
        f" machine is idle and has changed its CPU, delete {memory_of(platform).name} from the cache's"
        " folder cores."
    )
