"""Loads several tunnels on this machine in short turns, so that a change in its speed falls on all alike.

A shared machine's speed wanders by a tenth from one second to the next, and little in a fortieth of one. So
all the tunnels of a round are up together, each in namespaces of its own, and all but one are stopped by a
signal. Their queues stay full meanwhile, so each goes on from where it was. Work that pqlab asks for piece by
piece, such as set-ups, needs no signal: the trials take turns with their pieces.
"""

import contextlib
import os
import random
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.hosts.namespace import NamespaceHost
from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.cpu import CpuTime
from pqlab.model.errors import PqlabError

_TURN_SECONDS = 0.025
_SPREAD = 0.4  # A turn's length varies by this share, so that nothing periodic falls on one tunnel.
_LONGEST_WAIT = 0.15  # TCP takes 0.2 s of silence for a loss.
_QUIET_SECONDS = 0.0005  # A link that has carried nothing for this long has drained.
_SPARE_SECONDS = 30

Pid = tuple[Node, int]  # a process, by its number on its node


def are_possible() -> bool:
    """Linux before 5.1 signals a process only by its number, which another may have taken."""
    try:
        with HeldProcess(Path("/proc/self")) as own:
            return own.signal(0)
    except (OSError, AttributeError):
        return False


@dataclass
class Player:
    """One tunnel with its load. `Turns.play` fills in what it had."""

    client: Pid  # the generator's, which has stopped itself before its start; its end is the load's
    others: Sequence[Pid]
    draining: Node | None  # the gateway to watch, if the kernel goes on sending once the processes stop
    turns: list[tuple[float, float]] = field(default_factory=list)  # the start and the end of each
    spent: CpuTime | None = None  # the machine's, in those turns
    share: float = 1.0  # of all the time

    def table(self) -> bytes:
        rows = (f"{start:.6f},{end:.6f}\n" for start, end in self.turns)
        return "".join(["start,end\n", *rows]).encode()


@dataclass
class _Work:
    pieces: Sequence[Callable[[], object]]
    error: PqlabError | None = None

    def do(self, number: int) -> None:
        if number < len(self.pieces) and not self.error:
            try:
                self.pieces[number]()
            except PqlabError as error:
                self.error = error


class Turns:
    """One round's trials. Each sets its tunnel up and calls `play` or `share`, inside which the next does."""

    def __init__(self, trials: Sequence[Callable[["Turns"], None]], chance: random.Random) -> None:
        self.count = len(trials)
        self._waiting, self._chance = list(trials), chance
        self._players: list[Player] = []
        self._works: list[_Work] = []

    def run(self) -> None:
        while self._waiting:
            self._waiting.pop(0)(self)

    def play(self, player: Player, seconds: float) -> None:
        """Returns when every load has ended, or should have long ago. Each lasts `seconds` by the clock."""
        self._players.append(player)
        self.run()
        if players := self._players:  # This is the last trial that got so far.
            self._players = []
            _alternate(players, seconds * 1.1 + _SPARE_SECONDS, self._chance)

    def share(self, pieces: Sequence[Callable[[], object]]) -> None:
        """Does one piece of each trial's work at a time. An error ends only the trial whose piece it is."""
        self._works.append(own := _Work(pieces))
        self.run()
        works, self._works = self._works, []  # Only the last trial that got so far finds any.
        for number in range(max((len(work.pieces) for work in works), default=0)):
            for work in self._chance.sample(works, len(works)):
                work.do(number)
        if own.error:
            raise own.error


def _alternate(players: Sequence[Player], timeout: float, chance: random.Random) -> None:
    usual = min(_TURN_SECONDS, _LONGEST_WAIT / (1 + _SPREAD) / max(len(players) - 1, 1))
    with contextlib.ExitStack() as held:
        tunnels = [_Tunnel(player, held) for player in players]
        began = time.monotonic()
        # One whose load has ended keeps its turns, so that the others' share stays the same to the end.
        while any(tunnel.is_loaded for tunnel in tunnels) and time.monotonic() < began + timeout:
            seconds = usual * chance.uniform(1 - _SPREAD, 1 + _SPREAD)
            for tunnel in tunnels:
                tunnel.take_turn(seconds, began)
        took = time.monotonic() - began
    for player in players:
        player.share = sum(end - start for start, end in player.turns) / took or 1.0


class _Tunnel:
    """It is stopped, but for its turns, until `held` ends."""

    def __init__(self, player: Player, held: contextlib.ExitStack) -> None:
        self._player = player
        self._processes = []
        for node, pid in [player.client, *player.others]:
            with contextlib.suppress(FileNotFoundError):  # Its trial will say that it is gone.
                self._processes.append(held.enter_context(HeldProcess(proc_of(node) / str(pid))))
        self._client = proc_of(player.client[0]) / str(player.client[1])
        held.callback(self._signal, signal.SIGCONT)
        self._signal(signal.SIGSTOP)

    @property
    def is_loaded(self) -> bool:
        return self._client.exists()

    def take_turn(self, seconds: float, began: float) -> None:
        player, before = self._player, _cpu_time()
        start = time.monotonic()
        self._signal(signal.SIGCONT)
        time.sleep(max(start + seconds - time.monotonic(), 0))
        self._signal(signal.SIGSTOP)
        end = _drained(player.draining) if player.draining else time.monotonic()
        spent = _cpu_time() - before
        player.turns.append((start - began, end - began))
        player.spent = player.spent + spent if player.spent else spent

    def _signal(self, number: int) -> None:
        for process in self._processes:
            process.signal(number)


class HeldProcess(contextlib.AbstractContextManager["HeldProcess"]):
    """Held by its folder in /proc, so that a signal can reach no other."""

    def __init__(self, folder: Path) -> None:
        self._handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def __exit__(self, *_: object) -> None:
        os.close(self._handle)

    def signal(self, number: int) -> bool:
        """False if it has ended."""
        try:
            signal.pidfd_send_signal(self._handle, number)
        except ProcessLookupError:
            return False
        return True


def proc_of(node: Node) -> Path:
    assert isinstance(node.host, NamespaceHost)
    return Path(f"/proc/{node.host.pid}/root/proc")


def _cpu_time() -> CpuTime:
    lines = Path("/proc/stat").read_text().partition("\nintr")[0].splitlines()
    return CpuTime.read([line.split() for line in lines], time.monotonic())


def _drained(gateway: Node) -> float:
    """When the last packet passed. What the sockets still held is this tunnel's work, and takes its time."""
    counters = proc_of(gateway) / "1/net/dev"
    seen, since = counters.read_bytes(), time.monotonic()
    deadline = since + _LONGEST_WAIT
    while since < deadline:
        time.sleep(_QUIET_SECONDS)
        if (now := counters.read_bytes()) == seen:
            break
        seen, since = now, time.monotonic()
    return since
