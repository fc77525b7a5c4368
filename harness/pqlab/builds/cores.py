"""A machine's cores, in clusters of like ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.hosts.sysfs import Files

CPUS = "/sys/devices/system/cpu"
PMUS = "/sys/bus/event_source/devices"
_EFFICIENT = ("/sys/devices/cpu_atom/cpus", "/sys/devices/cpu_lowpower/cpus")
FILES = (
    "/proc/cpuinfo",
    "/proc/self/status",
    *_EFFICIENT,
    f"{PMUS}/*/cpus",
    f"{CPUS}/cpu[0-9]*/cpu_capacity",
    f"{CPUS}/cpu[0-9]*/cpufreq/cpuinfo_max_freq",
)
# By implementer and part, as the kernel's cputype.h has them.
_ARM_CORES = {
    "0x41 0xd03": "Cortex-A53",
    "0x41 0xd05": "Cortex-A55",
    "0x41 0xd07": "Cortex-A57",
    "0x41 0xd08": "Cortex-A72",
    "0x41 0xd0b": "Cortex-A76",
    "0x41 0xd0c": "Neoverse-N1",
    "0x41 0xd41": "Cortex-A78",
    "0x41 0xd42": "Cortex-A78AE",
    "0x4e 0x003": "Denver 2",
    "0x4e 0x004": "Carmel",
}

_Kind = tuple[str, int, frozenset[str], str | None]  # model, capacity, features and PMU


@dataclass(frozen=True)
class Cluster:
    model: str
    cpus: Sequence[int]
    features: frozenset[str]

    def __str__(self) -> str:
        return f"{self.model} (CPU {', '.join(map(str, self.cpus))})"


def clusters(files: Files) -> list[Cluster]:
    """Of the cores that we may use, the fastest first."""
    paragraphs = re.split(r"^(?=processor\s*:)", files.get("/proc/cpuinfo", ""), flags=re.MULTILINE)[1:]
    described = [dict(re.findall(r"^(\S.*?)[ \t]*:[ \t]*(.*)$", text, re.MULTILINE)) for text in paragraphs]
    online = {int(fields["processor"]): fields for fields in described}
    mask = re.search(r"^Cpus_allowed_list:\s*(\S+)", files.get("/proc/self/status", ""), re.MULTILINE)
    allowed = numbers(mask[1]) if mask else set(online)
    efficient = {cpu for path in _EFFICIENT for cpu in numbers(files.get(path, ""))}
    # A timing may move within its cluster, and its event counts on one PMU alone.
    pmus = {cpu: path for path, cpus in files.matching(f"{PMUS}/*/cpus").items() for cpu in numbers(cpus)}
    alike: dict[_Kind, list[int]] = defaultdict(list)
    for cpu in sorted(allowed & set(online) or allowed):  # A container's cpuinfo may number them afresh.
        fields = online.get(cpu, described[0] if described else {})
        # On x86 like cores differ in capacity, as the best of them boost higher.
        stated = int(files.get(f"{CPUS}/cpu{cpu}/cpu_capacity", 0))
        capacity = int(cpu not in efficient) if "flags" in fields else stated
        model = _model(fields) + (", efficient core" if cpu in efficient else "")
        alike[model, capacity, _features(fields), pmus.get(cpu)].append(cpu)

    def speed(kind: _Kind) -> tuple[int, int]:
        return kind[1], int(files.get(f"{CPUS}/cpu{alike[kind][-1]}/cpufreq/cpuinfo_max_freq", 0))

    return [Cluster(kind[0], alike[kind], kind[2]) for kind in sorted(alike, key=speed, reverse=True)]


def _model(fields: dict[str, str]) -> str:
    if "CPU part" in fields:
        part = f"{fields.get('CPU implementer')} {fields['CPU part']}"
        return _ARM_CORES.get(part, f"Arm core {part}")
    name = fields.get("model name") or fields.get("uarch") or fields.get("isa", "unknown").partition("_")[0]
    # A hypervisor may give several generations one name.
    generation = [f"{key} {fields[key]}" for key in ("cpu family", "model", "stepping") if key in fields]
    return ", ".join([name, *generation])


def _features(fields: dict[str, str]) -> frozenset[str]:
    if "isa" in fields:  # such as rv64imafdcv_zba_zbb
        letters, *names = fields["isa"].lower().split("_")
        return frozenset([*letters.removeprefix("rv64"), *names])
    return frozenset(fields.get("flags", fields.get("Features", "")).split())


def numbers(ranges: str) -> set[int]:
    """Those of a list such as 0-3,8."""
    pairs = re.findall(r"(\d+)(?:-(\d+))?", ranges)
    return {number for low, high in pairs for number in range(int(low), int(high or low) + 1)}
