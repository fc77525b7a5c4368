"""The time from a client's SYN to the first byte of the reply, and the round trips in that time."""

import json
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pqlab.config.scenario import Link
from pqlab.measurements.tls import window
from pqlab.measurements.tls.cases import HandshakeCase
from pqlab.measurements.tls.ends import Load, Pace, Pair, Reply
from pqlab.measurements.tls.window import FirstWindow
from pqlab.microbench.tasks import derive_seed
from pqlab.model import units
from pqlab.model.records import RawOutput, Record, Result, Sample
from pqlab.stats.intervals import pooled_percentiles, with_interval

OPERATION = "first-byte"
FIGURES = ((OPERATION, "time"),)
_FEWEST_FOR = {50: 10, 99: 500}  # handshakes, so that five lie past the percentile
_PILOT_HANDSHAKES = 3
_IDLE_FACTOR = 10  # Connections overlap on a long link, but so loosely that one seldom waits for another.
_FEWEST_TRIALS = 5  # The bootstrap draws whole trials.
_SLACK = 0.25  # of a round trip, by which the quickest TCP handshake may exceed the link's own


class LatencyTrials:
    """One case's trials."""

    def __init__(self, case: HandshakeCase, link: Link, handshakes: int) -> None:
        self.case, self._link, self._handshakes = case, link, handshakes
        self._flights = [statistics.fmean(sizes) for sizes in zip(*case.flights, strict=True)]
        self._sending = 8 * sum(self._flights) / link.rate if link.rate else 0  # in seconds
        self._pace: Pace | None = None
        self._loads: dict[str, Load] = {}  # by round

    def trial(self, pair: Pair, round_name: str) -> None:
        if not self._pace:
            pilot = pair.run(Pace(count=_PILOT_HANDSHAKES))
            interval = _IDLE_FACTOR * (pilot.client_seconds + pilot.server_seconds + self._sending)
            overlapping = min(pilot.clients[0]["first_bytes"]) / 1e9 / interval
            self._pace = Pace(interval, math.ceil(overlapping)) if overlapping > 1 else Pace()
        self._loads[round_name] = pair.run(replace(self._pace, count=self._handshakes))

    def records(self, seed: int) -> Iterator[Record]:
        times = {name: load.clients[0]["first_bytes"] for name, load in self._loads.items()}
        trials = [{"operation": OPERATION, "prepared": False, "ticks": each} for each in times.values()]
        yield RawOutput(f"{self.case.raw_name}.first-bytes.json", json.dumps(trials).encode())
        groups = [np.array(each, float) * 1e-9 for each in times.values()]
        details, trips = {"handshakes": sum(map(len, groups))}, self._round_trips()
        yield trips
        means = [Sample(float(group.mean()), name) for name, group in zip(times, groups, strict=True)]
        yield self.case.measured(OPERATION, "time", means, counter="clock", details=details)
        ranks = list(_FEWEST_FOR)
        pooled = pooled_percentiles(groups, ranks, derive_seed(seed, self.case.setup.group))
        for rank, interval in zip(ranks, pooled, strict=True):
            metric = f"time_p{rank}"
            if details["handshakes"] < _FEWEST_FOR[rank] or len(groups) < _FEWEST_TRIALS:
                why = (
                    f"this percentile needs {_FEWEST_FOR[rank]} handshakes in {_FEWEST_TRIALS} trials or more"
                )
                yield self.case.result(OPERATION, metric, status="skipped", reason=f"{why}; see --count")
                continue
            samples = tuple(map(Sample, (float(np.percentile(group, rank)) for group in groups), times))
            expected = self._expected_time(trips) if rank == 50 else None
            fields = {"counter": "clock", "details": details, "samples": samples, "expected": expected}
            yield with_interval(self.case.result(OPERATION, metric, value=0, **fields), interval)

    def _busy(self, load: Load) -> float:
        """The least seconds in which a handshake is computed or sent, and does not wait for the delay."""
        return float(load.clients[0]["least_work"] + load.servers[0]["least_work"]) / 1e9 + self._sending

    def _least(self, times: str) -> float:
        return float(min(min(load.clients[0][times]) for load in self._loads.values())) / 1e9

    def _round_trips(self) -> Result:
        """Of the quickest connection, which met no loss. The quickest TCP handshake is the unit."""
        round_trip, busy = self._least("connects"), min(map(self._busy, self._loads.values()))
        quickest = self._least("first_bytes")
        count = math.floor(quickest / round_trip + _SLACK)
        if (work := max(busy, quickest - count * round_trip)) > round_trip / 2:
            took, works = (units.format_value(seconds, "s") for seconds in (round_trip, work))
            why = f"a round trip of {took} cannot be told from {works} of work or waiting; raise --delay"
            return self.case.result(OPERATION, "round_trips", status="skipped", reason=why)
        client = _first_window([load.clients[0] for load in self._loads.values()])
        server = _first_window([load.servers[0] for load in self._loads.values()])
        details = {
            "round_trip": round_trip,
            "busy": busy,
            "flights": self._flights,
            "client_window": client.size,
            "server_window": server.size,
        }
        expected = window.round_trips(self._flights, client, server)
        return self.case.result(OPERATION, "round_trips", value=count, expected=expected, details=details)

    def _expected_time(self, trips: Result) -> float | None:
        """The model knows nothing of loss."""
        if trips.expected is None or self._link.loss:
            return None
        return float(trips.expected * trips.details["round_trip"] + trips.details["busy"])


def _first_window(replies: Sequence[Reply]) -> FirstWindow:
    """The largest, since a connection that lost its SYN begins with one segment."""
    seen = [FirstWindow(reply["window_segments"], reply["segment_bytes"]) for reply in replies]
    return max(seen, key=lambda each: each.size)
