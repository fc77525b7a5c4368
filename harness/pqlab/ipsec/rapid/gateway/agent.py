"""Runs one end of the protocol on a gateway, until its standard input ends.

The first line there is its configuration. Each further one brings keys, and gets an answer. All are JSON.
"""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

from pqlab.ipsec.rapid.gateway.effects import Effect, Install, Remove, Send, Use
from pqlab.ipsec.rapid.gateway.kernel import PORT, Kernel, Suite
from pqlab.ipsec.rapid.gateway.omission import Omission
from pqlab.ipsec.rapid.gateway.peer import Peer
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings

_MOST_AT_ONCE = 256  # datagrams, so that a flood cannot keep the clock waiting
_NICENESS = -15  # A change must not wait for other programs. Real time could lock them out.


class Agent:
    def __init__(self, config: dict[str, Any], kernel: Kernel) -> None:
        self._kernel, self._settings = kernel, ProtocolSettings(**config["settings"])
        self._peer = Peer(self._settings, config["end"], config["firsts"], time.monotonic())
        self._omission = Omission(*config["omit"])
        self._far = (config["outer"][1], PORT)
        self._socket = socket.socket(kernel.family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind((config["outer"][0], PORT))
        self._used: list[int] = []  # SPIs, since the last answer

    def serve(self) -> None:
        unread = b""
        while True:
            wait = max(self._peer.due - time.monotonic(), 0)
            ready = select.select([self._socket, sys.stdin], [], [], wait)[0]
            now = time.monotonic()
            if self._socket in ready:
                self._listen(now)
            if now >= self._peer.due:
                if self._settings.volume:
                    self._peer.master.carried = self._kernel.sent_bytes()
                self._do(self._peer.tick(now))
            if sys.stdin in ready:
                if not (chunk := os.read(sys.stdin.fileno(), 1 << 16)):
                    return
                *lines, unread = (unread + chunk).split(b"\n")
                for line in lines:
                    print(json.dumps(self._answer(json.loads(line))), flush=True)

    def _listen(self, now: float) -> None:
        for _ in range(_MOST_AT_ONCE):
            try:
                datagram, sender = self._socket.recvfrom(256)
            except BlockingIOError:
                return
            if sender[:2] == self._far:  # The policy demands AH of this sender alone.
                self._do(self._peer.receive(datagram, now))

    def _do(self, effects: list[Effect]) -> None:
        waiting = deque(effects)
        while waiting:
            effect = waiting.popleft()
            if isinstance(effect, Send):
                if not self._omission.swallows(effect):
                    with contextlib.suppress(OSError):  # A link that is down is one that loses messages.
                        self._socket.sendto(effect.datagram, self._far)
            elif isinstance(effect, Remove):
                self._kernel.remove(effect.channel, effect.spi)
            else:
                waiting += self._apply(effect)

    def _apply(self, effect: Install | Use) -> list[Effect]:
        sa = effect.sa
        try:
            (self._kernel.use if isinstance(effect, Use) else self._kernel.install)(sa)
        except OSError as error:
            # At the start it means an algorithm that the kernel lacks, which no reset would mend.
            if sa.channel == "control" or self._peer.master.changes <= 1:
                sys.exit(f"the kernel refused an SA for the {sa.channel} channel: {error.strerror}")
            return self._peer.refused(effect, time.monotonic())
        if isinstance(effect, Use) and sa.channel == "data":
            self._used.append(sa.spi)
        return []

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        for stream, index, key in request["keys"]:
            self._do(self._peer.add_key(stream, index, bytes.fromhex(key)))
        used, self._used = self._used, []
        answer = {"wanted": self._peer.wanted, "in_step": self._peer.master.in_step, "used": used}
        return answer | ({"counts": self._counts()} if request["count"] else {})

    def _counts(self) -> dict[str, float]:
        master = self._peer.master
        names = ("changes", "stalls", "resets", "reset_seconds", "keys_spent")
        return {
            **self._kernel.counts(),
            **{name: getattr(master, name) for name in names},
            "at": time.monotonic(),
            "made_up": self._peer.slave.made_up,
            "control_changes": self._peer.control.changes,
            "omitted": self._omission.omitted,
            "memory": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
        }


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    config = json.loads(sys.stdin.readline())  # Nothing follows it until it is answered.
    place = Suite(**config["suite"]), config["reqid"], config["outer"], config["inner"]
    kernel = Kernel(*place)
    agent = Agent(config, kernel)
    kernel.flush()
    with contextlib.suppress(PermissionError):
        os.nice(_NICENESS)
    print(os.getpid(), flush=True)
    try:
        agent.serve()
    finally:
        Kernel(*place).flush()  # A signal may have cut the first one's request short.
