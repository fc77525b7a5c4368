"""What a host's kernel has counted: CPU time, memory, fragments and the link's bytes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pqlab.ipsec.keying.base import Counters
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.traffic.base import cpu_seconds

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_FILES = [
    _BOOT_ID,
    *(f"/proc/{name}" for name in ("uptime", "stat", "meminfo", "net/dev", "net/snmp", "net/snmp6")),
]
# The tools have a /proc of their own, which shows only the processes that pqlab started.
_READ = 'exec grep -sH "" "$@" /proc/[0-9]*/stat'


@dataclass(frozen=True)
class Usage:
    machine: str  # the same for nodes that share a kernel
    cpu: CpuTime  # the machine's
    own_busy: float  # the CPU seconds of pqlab's processes on this node
    memory: int  # in use on the machine
    fragments: int
    overflows: int  # datagrams that found a socket's buffer full
    interface: Counters
    daemon_busy: float | None
    daemon_memory: int | None  # its peak


def this_machine() -> str:
    """As `Usage.machine` names the one that pqlab runs on."""
    return Path(_BOOT_ID).read_text().strip()


def read(context: TrialContext) -> dict[Node, Usage]:
    found = {}
    for node in context.topology.nodes:
        daemon = f"/proc/{context.daemons[node].service.pid}" if node in context.daemons else ""
        files = [*_FILES, f"{daemon}/status"] if daemon else _FILES
        text = node.tools.run(["sh", "-c", _READ, "sh", *files], timeout=30, check=False).text
        found[node] = _parse(text, node.interface, daemon)
    return found


def _parse(text: str, interface: str, daemon: str) -> Usage:
    files: dict[str, list[list[str]]] = defaultdict(list)
    busy: dict[str, float] = {}  # by each process's folder
    for line in text.splitlines():
        name, *words = line.replace(":", " ").split()
        files[name].append(words)
        if process := re.fullmatch(r"(/proc/\d+)/stat", name):
            busy[process[1]] = cpu_seconds(line)

    def row(file: str, first: str) -> list[str]:
        return next((words[1:] for words in files[file] if words[:1] == [first]), ["0"])

    def size(file: str, name: str) -> int:
        return int(row(file, name)[0]) * 1024

    def snmp(group: str, name: str) -> int:
        names, values = (words for words in files["/proc/net/snmp"] if words[0] == group)
        return int(values[names.index(name)]) + int(row("/proc/net/snmp6", f"{group}6{name}")[0])

    device = row("/proc/net/dev", interface)
    return Usage(
        machine=files[_BOOT_ID][0][0],
        cpu=CpuTime.read(files["/proc/stat"], float(files["/proc/uptime"][0][0])),
        own_busy=sum(busy.values()),
        memory=size("/proc/meminfo", "MemTotal") - size("/proc/meminfo", "MemAvailable"),
        fragments=snmp("Ip", "FragCreates"),
        overflows=snmp("Udp", "RcvbufErrors"),
        interface=Counters(sent=int(device[8]), received=int(device[0])),
        daemon_busy=busy.get(daemon),
        daemon_memory=size(f"{daemon}/status", "VmHWM") if daemon in busy else None,
    )
