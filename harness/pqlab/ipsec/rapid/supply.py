"""Carries keys from a source to the two agents, as fast as they want them and the source has them."""

import contextlib
import itertools
import threading
import time
from collections import Counter
from collections.abc import Sequence

from pqlab.ipsec.checked_keys import CheckedKeys
from pqlab.ipsec.outcome import DisprovenError
from pqlab.ipsec.rapid.agents import Delivery, RemoteAgent
from pqlab.ipsec.rapid.gateway.peer import FIRSTS
from pqlab.keys.base import KEY_BYTES, KeySource, KeySourceError
from pqlab.model.errors import PqlabError

CHECK = "key-rotated"
_BATCH_SECONDS, _REST_SECONDS = 0.1, 0.3
_PATIENCE = 30  # seconds without a new key, after which two ends that are not in step never will be


class KeyStream:
    """A source's keys as one stream of bytes, of which each is given out once. It outlives the trials."""

    def __init__(self, source: KeySource) -> None:
        self._keys, self._left = CheckedKeys(source, 1, "key", must_change=True), b""

    def draw(self, size: int) -> bytes:
        while len(self._left) < size:
            try:
                self._left += self._keys.next()
            except (KeySourceError, DisprovenError) as error:
                raise DisprovenError(CHECK, str(error)) from None
        key, self._left = self._left[:size], self._left[size:]
        return key


class Supply(contextlib.AbstractContextManager["Supply"]):
    """Use it in a `with`, which starts the agents and stops them. They are reached through it alone."""

    def __init__(self, stream: KeyStream, key_bytes: int, agents: Sequence[RemoteAgent]) -> None:
        self._stream, self._agents = stream, agents
        self._sizes = (key_bytes, key_bytes, KEY_BYTES)
        self._next = list(FIRSTS)
        self._turns = itertools.cycle(range(len(FIRSTS)))
        self._delivered_at = time.monotonic()
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._error: Exception | None = None

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(1 if error is KeyboardInterrupt else None)
        with self._lock:
            for agent in self._agents:
                agent.close()

    def start(self) -> None:
        for agent in self._agents:
            agent.start(self._next)
        self._thread.start()

    def restart(self, end: int) -> None:
        """The new agent gets no key that the old one had."""
        with self._lock:
            self._agents[end].kill()
            self._agents[end].start(self._next)

    def counts(self) -> list[Counter[str]]:
        return self._call(count=True)

    def wait_until_in_step(self) -> None:
        since = time.monotonic()
        while True:
            self._call()
            if all(agent.in_step for agent in self._agents):
                return
            if time.monotonic() > max(since, self._delivered_at) + _PATIENCE:
                raise PqlabError(f"the two ends were not in step after {_PATIENCE} s. Does the link pass AH?")
            time.sleep(0.03)

    def _call(self, *, count: bool = False) -> list[Counter[str]]:
        with self._lock:
            if self._error:
                raise self._error
            return [agent.call(count=count) for agent in self._agents]

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                drawn, satisfied = self._draw()
                self._deliver(drawn)
                self._stop.wait(_REST_SECONDS if satisfied else 0)
        except Exception as error:  # The trial's thread raises it.
            self._error = error

    def _draw(self) -> tuple[list[tuple[int, bytes]], bool]:
        """The streams take turns, so that a slow source is shared alike."""
        with self._lock:
            wanted = map(max, *(agent.wanted for agent in self._agents))
            short = [want - have for want, have in zip(wanted, self._next, strict=True)]
        drawn, until = [], time.monotonic() + _BATCH_SECONDS
        while max(short) > 0 and time.monotonic() < until:
            if short[stream := next(self._turns)] > 0:
                short[stream] -= 1
                drawn.append((stream, self._stream.draw(self._sizes[stream])))
        return drawn, max(short) <= 0

    def _deliver(self, drawn: Sequence[tuple[int, bytes]]) -> None:
        with self._lock:
            if self._stop.is_set():
                return
            keys: list[Delivery] = []
            for stream, key in drawn:
                keys.append((stream, self._next[stream], key.hex()))
                self._next[stream] += 1
                self._delivered_at = time.monotonic()
            for agent in self._agents:
                agent.call(keys)
