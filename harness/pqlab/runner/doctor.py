"""What is ready, and what is in the way."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.builds import cores, packages, sources, toolchain
from pqlab.builds.cores import PMUS
from pqlab.builds.platform import Platform
from pqlab.builds.roots import debian, emulator
from pqlab.config.lab import Lab
from pqlab.files import paths
from pqlab.hosts import locks, sysfs
from pqlab.hosts.diagnosis import Diagnosis
from pqlab.hosts.process import CommandError
from pqlab.ipsec import testbeds
from pqlab.measurements.timing import energy
from pqlab.microbench import machine, platforms, self_test, throttling
from pqlab.microbench.platforms import Target
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts

log = logging.getLogger(__name__)

_SECONDS = 60


def diagnose(
    lab: Lab, on: Sequence[str] = (), testbed_names: Sequence[str] = (), *, with_self_test: bool = False
) -> list[Diagnosis]:
    """With nothing named: this machine, and the default testbed. Only a named platform must be tuned."""

    def named(target: Target, found: Iterable[Diagnosis]) -> list[Diagnosis]:
        return [replace(each, what=f"{target.name}: {each.what}") if on else each for each in found]

    findings, testable = [_cache()], []
    for target in targets(lab, on, testbed_names):
        own = list(_of_target(target, strict=bool(on)))
        findings += named(target, own)
        is_blocked = any(each.remedy and each.what in ("Machine", "Folder") for each in own)
        if with_self_test and not (target.profile.emulator or is_blocked or findings[0].remedy):
            testable.append(target)
    for name in testbed_names if on or testbed_names else [testbeds.DEFAULT]:
        findings += testbeds.find(name, lab).diagnose()
    for target in testable:
        findings += named(target, _self_test(target))
    return findings


def targets(lab: Lab, on: Sequence[str], testbed_names: Sequence[str]) -> list[Target]:
    return platforms.resolve(on, lab) if on or not testbed_names else []


def _self_test(target: Target) -> list[Diagnosis]:
    """It builds in the cache, but installs nothing and tunes nothing."""
    try:
        with target.reach() as platform:
            if missing := packages.missing(toolchain.needs(platform.architecture)):
                return [Diagnosis("Self-test", f"not run: it needs `{packages.remedy(missing)}`")]
            routine = self_test.known_routine(platform)
            with locks.hold(target.locks):
                log.info("Timing a routine of known cost on %s", target.name)
                found = self_test.run(routine)
    except PqlabError as error:
        return [Diagnosis.of_error("Self-test", error, target.name)]
    marked = " (emulated)" if platform.origin == "emulated" else ""
    return [replace(each, state=each.state + marked) for each in found]


def _cache() -> Diagnosis:
    cache = paths.cache()
    writable = os.access(next(folder for folder in (cache, *cache.parents) if folder.exists()), os.W_OK)
    return Diagnosis(
        "Cache", str(cache), None if writable else "Set PQLAB_CACHE to a folder that you can write."
    )


def _of_target(target: Target, *, strict: bool) -> Iterator[Diagnosis]:
    if qemu := target.profile.emulator:
        if not emulator.is_provided(qemu):
            yield _lacking("Emulator", debian.NEEDS) or Diagnosis(
                "Emulator", "it will be installed when needed"
            )
        elif not shutil.which(emulator.command(qemu)[0]):
            yield Diagnosis(
                "Emulator", f"there is no {qemu.program}", "Install it, or give its path in the profile."
            )
        else:
            yield Diagnosis("Emulator", emulator.version(qemu), emulator.why_no_counts(qemu))
        yield from _of_builds(target.expected)
        return
    try:
        with target.reach() as platform:
            yield from _of_builds(platform)
            if target.machine.ssh:
                yield _folder(platform, target)
            yield from _of_machine(platform, target, strict=strict)
    except PqlabError as error:
        yield Diagnosis.of_error("Machine", error, target.name)


def _lacking(what: str, needs: Mapping[str, str]) -> Diagnosis | None:
    if not (missing := packages.missing(needs)):
        return None
    if os.geteuid():
        return Diagnosis(what, f"{', '.join(missing)} missing", packages.remedy(missing))
    return Diagnosis(what, f"{', '.join(missing)} will be installed when needed")


def _of_builds(platform: Platform) -> Iterator[Diagnosis]:
    architecture = platform.architecture
    yield _lacking("Build tools", toolchain.needs(architecture) | sources.cargo_needs()) or Diagnosis(
        "Build tools", toolchain.toolchain_for(architecture).facts["compiler"]
    )
    state = ", ".join(variant.name for variant in platform.variants)
    if absent := platform.profile.features - platform.features:
        state += f". It lacks {', '.join(sorted(absent))}, which its profile expects"
    if "v" in platform.features and "zvl256b" not in platform.features:
        state += ". If its vectors have 256 bits or more,"
        state += ' `features = ["zvl256b"]` in the lab file adds rvv and vlen256'
    yield Diagnosis("Variants", state)


def _folder(platform: Platform, target: Target) -> Diagnosis:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "probe")
        program.write_text("#!/bin/sh\n", encoding="utf-8")
        try:
            platform.host.run([platform.host.copy(program, timeout=_SECONDS)], timeout=_SECONDS)
        except CommandError as error:
            remedy = "Set `folder` in the lab file to one with free space, on a file system without noexec."
            return Diagnosis("Folder", f"a program cannot be copied there and run: {error.output}", remedy)
    return Diagnosis("Folder", f"programs can be copied to {target.machine.folder}, and run")


def _of_machine(platform: Platform, target: Target, *, strict: bool) -> Iterator[Diagnosis]:
    facts = machine.probe(platform, None)
    is_root = platform.host.run(["id", "-u"], timeout=_SECONDS).text.strip() == "0"
    system = [facts.get("board"), f"Linux {facts.get('kernel')}", "emulated" if "emulated" in facts else None]
    yield Diagnosis("System", ", ".join(filter(None, system)))
    cores = "; ".join(facts.get("clusters", [f"{facts['cpu']}; cores: {facts['cores']}"]))
    yield Diagnosis("CPU", f"{cores}. Timed on CPU {platform.cpu}")
    counter = _counter(platform, facts, is_root)
    yield counter if strict else replace(counter, remedy=None)
    if "power_mode" in facts:
        yield Diagnosis("Power mode", facts["power_mode"])
    if target.machine.tune:
        remedy = None if is_root else "Set `sudo = true` in the lab file."
        yield Diagnosis("Clock", "pinned for each run" + ("" if is_root else ", which needs root"), remedy)
    else:
        for trouble, remedy in machine.troubles(facts):
            yield (
                Diagnosis("Clock", trouble, remedy) if strict else Diagnosis("Clock", f"{trouble}. {remedy}")
            )
    reading = throttling.read(platform)
    heat = f"; {reading.celsius:.0f} °C" if reading.celsius else ""
    verdict = throttling.check(reading, reading)
    if verdict and verdict.verdict == "fail":
        yield Diagnosis("Throttling", verdict.detail, "Cool the machine, or lower its clock rate.")
    else:
        yield Diagnosis("Throttling", ("none now" if verdict else "its kernel does not tell") + heat)
    found = energy.find_meter(platform)
    hint = "; most meters can be read only by root" if platform.profile.meter and not is_root else ""
    yield Diagnosis("Energy", found.meter.name if found else f"no meter can be read{hint}")


def _counter(platform: Platform, facts: Facts, is_root: bool) -> Diagnosis:
    """As the kernel advertises it, since trying it would take a build."""
    if platform.counter not in ("auto", "pmu"):
        return Diagnosis("Counter", f"{platform.counter}, as the lab file says")
    otherwise = "time alone (clock)" if platform.origin == "emulated" else "core cycles (calibrated)"
    # RISC-V's driver lists no events.
    if not sysfs.read(platform.host, f"{PMUS}/*/events/cpu?cycles", f"{PMUS}/cpu/type"):
        remedy = "Take `counter` out of the lab file." if platform.counter == "pmu" else None
        return Diagnosis("Counter", f"{otherwise}: its kernel has no cycle counter", remedy)
    served = sysfs.read(platform.host, f"{PMUS}/*/cpus").values()
    if served and not any(platform.cpu in cores.numbers(cpus) for cpus in served):
        remedy = "Set `cpu` in the lab file to a core that has one." if platform.counter == "pmu" else None
        return Diagnosis("Counter", f"{otherwise}: CPU {platform.cpu} has no cycle counter", remedy)
    if not is_root and int(facts.get("perf_event_paranoid", 0)) > machine.most_paranoid(facts):
        return Diagnosis(
            "Counter", f"{otherwise}: this user may not use the cycle counter", machine.allow_counting(facts)
        )
    return Diagnosis("Counter", "core cycles (pmu)")
