"""Rotates a layer's keys while it is loaded."""

import math
import statistics
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from typing_extensions import Self

from pqlab.ipsec.keying.base import Keying
from pqlab.ipsec.outcome import DisprovenError, Outcome, Reading, judged
from pqlab.model.errors import PqlabError
from pqlab.traffic.ping import Echo

_SHORTEST_POLL = 0.02
_MARGIN_SECONDS = 0.02  # how far round a rotation its pings are taken from


class Rotator:
    """Use it in a `with`, round the load."""

    def __init__(self, keying: Keying) -> None:
        self._keying = keying
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._rotations: list[tuple[float, float]] = []  # when each began, and when it ended
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        self._thread.join(1 if error is KeyboardInterrupt else None)

    def _run(self) -> None:
        period = self._keying.period or math.inf
        due = self._started + period
        try:
            while self._wait_for_turn(due):
                began = time.monotonic()
                self._keying.rotate()
                self._rotations.append((began, time.monotonic()))
                # On a fixed grid, so that the period does not drift; but never in a rush.
                due = max(min(due, began) + period, time.monotonic())
        except Exception as error:  # The load's thread reports it, or raises it if it is a bug.
            self._error = error

    def _wait_for_turn(self, due: float) -> bool:
        """Until that time, or until either direction has carried its volume. False if the load ends first."""
        volume = self._keying.volume
        if not volume:
            return not self._stop.wait(max(due - time.monotonic(), 0))
        since, before, pause = time.monotonic(), self._sent(), _SHORTEST_POLL
        while not self._stop.wait(max(min(pause, due - time.monotonic()), 0)):
            carried = max(now - then for then, now in zip(before, self._sent(), strict=True))
            if carried >= volume or time.monotonic() >= due:
                return True
            # Each look costs the gateways, so look again half way to where this rate would get there.
            spent = time.monotonic() - since
            pause = max(min(spent * (volume - carried) / max(carried, 1) / 2, spent), _SHORTEST_POLL)
        return False

    def _sent(self) -> list[int]:
        return [end.sent for end in self._keying.counters() or ()]

    def judge(self, outcome: Outcome) -> None:
        """If none fell within the load, rotate once now: the scenario's claim is still to be proven."""
        keying, proven = self._keying, len(self._rotations)
        said = f"layer {keying.span.number}: each new key made a new SA at both ends, and the old SA went"
        if not proven and not self._error:
            try:
                keying.rotate()
                proven, said = 1, f"{said}; the trial was shorter than the period, so it came after the load"
            except PqlabError as error:
                self._error = error
        if self._error and not isinstance(self._error, PqlabError):
            raise self._error
        faults = [f"rotation {proven + 1} failed: {self._error}"] if self._error else []
        check = judged(keying.rotation_check, faults, said)
        outcome.checks.append(replace(check, passed=proven, total=proven + len(faults)))
        if isinstance(self._error, DisprovenError) and self._error.check.name != check.name:
            outcome.checks.append(self._error.check)

    def readings(self, echoes: Sequence[Echo]) -> list[Reading]:
        """Each has a point for each rotation, at its time in the trial."""
        took, lost, slowest = [], [], []
        for began, ended in self._rotations:
            at = began - self._started
            took.append((at, ended - began))
            near = [e for e in echoes if began - _MARGIN_SECONDS <= e.sent <= ended]
            if near:
                lost.append((at, sum(echo.round_trip is None for echo in near) / len(near)))
            if answered := [echo.round_trip for echo in near if echo.round_trip is not None]:
                slowest.append((at, max(answered)))
        params = {"layer": self._keying.span.number}
        readings = [
            Reading("rotation", metric, statistics.fmean(value for _, value in series), params, series)
            for metric, series in (("time", took), ("loss", lost), ("latency", slowest))
            if series
        ]
        if took:
            expected = None if self._keying.volume else self._keying.period
            period = took[-1][0] / len(took)
            readings.append(Reading("rotation", "key_period", period, params, expected=expected))
        return readings
