"""Sends frames with tcpreplay. The receiving kernel counts them, as datagrams for a port that is closed."""

import contextlib
import math
import re
import struct
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.hosts.process import Process
from pqlab.hosts.service import Service
from pqlab.traffic import frames
from pqlab.traffic.base import Direction, LoadError
from pqlab.traffic.drain import drain
from pqlab.traffic.frames import Count, FrameGenerator, Port, Trial

_FILE = "/tmp/pqlab-frames.pcap"
_SECONDS = 30
_ENDINGS = ("--limit", "--duration")
# Datagrams that arrived whole, with a right checksum, for no socket.
_UNCLAIMED = r"sed -sn 's/^Udp: [0-9]* \([0-9]*\) .*/\1/p; s/^Udp6NoPorts//p' /proc/net/snmp*"
_SUMMARY = re.compile(r"Actual: (\d+) packets .*\nRated: .* ([\d.]+) pps")
_FAILED = re.compile(r"Failed packets: +(\d+)")


@dataclass(frozen=True)
class ReplayEnd:
    tools: Host
    interface: str
    port: Port


class Tcpreplay(FrameGenerator):
    def __init__(self, ends: Sequence[ReplayEnd], record: Callable[[bytes], object]) -> None:
        """`record` is given the raw output."""
        self._ends, self._record = ends, record

    def run(self, trial: Trial) -> Count:
        pairs = [[self._ends[end] for end in frames.ends(direction)] for direction in trial.directions]
        for sender, receiver in pairs:
            content = pcap(_cycle(trial, sender.port, receiver.port))
            sender.tools.run(["sh", "-c", f"cat > {_FILE}"], stdin=content, timeout=_SECONDS)

        with contextlib.ExitStack() as running:
            # Shells that stay, since to start one takes longer than a queue to empty.
            shells = [running.enter_context(Changes(receiver.tools)) for _, receiver in pairs]

            def read() -> list[int]:
                return [sum(map(int, shell.make(["sh", "-c", _UNCLAIMED]).split())) for shell in shells]

            before = read()
            senders = [running.enter_context(a.tools.start(_command(trial, a.interface))) for a, _ in pairs]
            heads = [_until_sent(sender, trial.seconds + _SECONDS) for sender in senders]
            after = drain(trial.delay, read, lambda counts: sum(counts))
            tails = [sender.finish(_SECONDS) for sender in senders]
        outputs = [head + tail.stdout + tail.stderr for head, tail in zip(heads, tails, strict=True)]
        for output in outputs:
            self._record(output)
        sent, seconds = zip(*(summary(output.decode(errors="replace")) for output in outputs), strict=True)
        moved = zip(trial.directions, before, after.counters, strict=True)
        return Count(
            trial=trial,
            sent=sum(sent),
            arrived={direction: now - then for direction, then, now in moved},
            seconds=max(seconds),
            tail=after.tail,
            late=after.late,
        )

    def during(self, trial: Trial, work: Callable[[], object]) -> Count:
        """Send forwards from before the work until after it, however long that takes."""
        sender, receiver = self._ends
        content = pcap(_cycle(trial, sender.port, receiver.port))
        sender.tools.run(["sh", "-c", f"cat > {_FILE}"], stdin=content, timeout=_SECONDS)
        endless = [word for word in _command(trial, sender.interface) if not word.startswith(_ENDINGS)]
        with Changes(receiver.tools) as shell:

            def read() -> int:
                return sum(map(int, shell.make(["sh", "-c", _UNCLAIMED]).split()))

            before, deadline = read(), time.monotonic() + _SECONDS
            with Service(sender.tools, endless, signal="INT") as replay:
                while read() == before:
                    if time.monotonic() > deadline:
                        raise LoadError("none of tcpreplay's frames arrived.")
                    time.sleep(0.01)
                started = time.monotonic()
                work()
            # A gateway that was busy with the work may have queued all that came meanwhile.
            after = drain(trial.delay, read, int, 2 * (_SECONDS + time.monotonic() - started))
        self._record(output := replay.stop().stdout + replay.stderr)
        sent, seconds = summary(output.decode(errors="replace"))
        arrived: dict[Direction, int] = {"forward": after.counters - before}
        return Count(trial=trial, sent=sent, arrived=arrived, seconds=seconds, late=after.late)


def _until_sent(sender: Process, timeout: float) -> bytes:
    """Its output up to the last frame. It then takes as long to close its socket as a queue to empty."""
    lines = [sender.read_line(timeout)]
    while not lines[-1].startswith(b"Actual:"):
        lines.append(sender.read_line(timeout))
    return b"\n".join([*lines, b""])


def _command(trial: Trial, interface: str) -> list[str]:
    # Its default timer spins, and would take a whole core from gateways on the same machine.
    return [
        *("tcpreplay", f"--intf1={interface}", "--timer=nano", "--preload-pcap", "--no-flow-stats"),
        *("--loop=0", f"--pps={trial.rate:.3f}", f"--limit={math.ceil(trial.rate * trial.seconds)}"),
        *(f"--duration={math.floor(trial.seconds) + 1}", _FILE),
    ]


def _cycle(trial: Trial, source: Port, destination: Port) -> list[bytes]:
    sizes = frames.sizes(trial.frame)
    if trial.sources:
        return [
            frames.build(sizes[n % len(sizes)], replace(source, address=address), destination, number=n)
            for n, address in enumerate(trial.sources)
        ]
    return [
        frames.build(
            sizes[number % len(sizes)], source, destination, flow=number % trial.flows, number=number
        )
        for number in range(math.lcm(len(sizes), trial.flows, 64))
    ]


def pcap(packets: Iterable[bytes]) -> bytes:
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)  # version 2.4, Ethernet
    return header + b"".join(struct.pack("<IIII", 1, 0, len(p), len(p)) + p for p in packets)


def summary(output: str) -> tuple[int, float]:
    """The frames that left, and the seconds that they took."""
    found, failed = _SUMMARY.search(output), _FAILED.search(output)
    if not found or not failed:
        raise LoadError(f"tcpreplay gave no summary: {output.strip():.300}")
    if int(failed[1]):
        raise LoadError(f"tcpreplay could not send {int(failed[1]):,} frames.", "Is the MTU too small?")
    sent, rate = int(found[1]), float(found[2])  # Its own seconds are cut to two decimals.
    return sent, sent / rate if rate else 0
