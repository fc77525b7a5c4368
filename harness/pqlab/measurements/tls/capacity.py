"""The most handshakes a second that a server's cores complete, and whether they were the limit."""

import json
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from pqlab.config.scenario import Link
from pqlab.measurements.tls.cases import HandshakeCase
from pqlab.measurements.tls.ends import Pace, Pair
from pqlab.model.records import Bound, RawOutput, Record, Sample

OPERATION = "serve"
FIGURES = ((OPERATION, "handshake_capacity"),)
_PILOT_HANDSHAKES = 3
_FIRST_SHARE = 0.25  # of what the pilot's CPU time allows
_MOST_DOUBLINGS = 10
_KEPT_UP = 0.8  # of the offered rate
_SATURATED = 0.9
_SEARCH_SECONDS, _WARM_UP_SECONDS = 0.3, 0.1
_SPARE_CONNECTIONS, _MOST_OPEN = 16, 4000  # of one client; the last is what a listener's queue holds


@dataclass(frozen=True)
class Offer:
    """What came of one offered rate. A share is of that end's cores, or of the link's rate."""

    offered: float
    completed: float
    server_seconds: float
    server_share: float
    client_share: float
    link_share: float


def bound(offers: Sequence[Offer], *, shares_cores: bool) -> Bound | None:
    """What gave out. None if nothing of ours did, as when other work had the cores."""
    server = statistics.fmean(offer.server_share for offer in offers)
    client = statistics.fmean(offer.client_share for offer in offers)
    if server >= _SATURATED:
        return "cpu"
    if statistics.fmean(offer.link_share for offer in offers) >= _KEPT_UP:  # Headers take the rest.
        return "link"
    return "generator" if client + (server if shares_cores else 0) >= _SATURATED else None


class CapacityTrials:
    """One case's trials. Each is at an offered rate that was not kept up."""

    def __init__(self, case: HandshakeCase, link: Link, seconds: float, *, shares_cores: bool) -> None:
        self.case, self._link, self._seconds, self._shares_cores = case, link, seconds, shares_cores
        self._latency = 0.0  # of a handshake that has both ends to itself
        self._rate = 0.0  # that is offered
        self._search: list[Offer] = []  # those that were kept up
        self._offers: dict[str, Offer] = {}  # by round

    def trial(self, pair: Pair, round_name: str) -> None:
        if not self._rate:
            pilot = pair.run(Pace(count=_PILOT_HANDSHAKES))
            self._latency = min(min(client["first_bytes"]) for client in pilot.clients) / 1e9
            self._rate = _FIRST_SHARE * len(pilot.servers) / max(pilot.server_seconds, 1e-5)
            self._overload(pair, min(self._seconds, _SEARCH_SECONDS))
        self._offers[round_name] = self._overload(pair, self._seconds)

    def records(self, seed: int) -> Iterator[Record]:
        offers = list(self._offers.values())
        raw = {"search": list(map(asdict, self._search)), "trials": list(map(asdict, offers))}
        yield RawOutput(f"{self.case.raw_name}.capacity.json", json.dumps(raw).encode())
        limit = bound(offers, shares_cores=self._shares_cores)
        details = {
            "offered": self._rate,
            "server_share": statistics.fmean(offer.server_share for offer in offers),
            "client_share": statistics.fmean(offer.client_share for offer in offers),
        }
        details |= {} if limit == "cpu" else {"lower_bound": True}
        rates = [Sample(offer.completed, name) for name, offer in self._offers.items()]
        yield self.case.measured(OPERATION, "handshake_capacity", rates, bound=limit, details=details)
        seconds = [Sample(offer.server_seconds, name) for name, offer in self._offers.items()]
        yield self.case.measured(OPERATION, "cpu_time", seconds)

    def _overload(self, pair: Pair, seconds: float) -> Offer:
        """Doubles the rate for as long as it is kept up."""
        while True:
            offer = self._offer(pair, self._rate, seconds)
            if offer.completed < _KEPT_UP * self._rate or len(self._search) == _MOST_DOUBLINGS:
                return offer
            self._search.append(offer)
            self._rate *= 2

    def _offer(self, pair: Pair, rate: float, seconds: float) -> Offer:
        """Only what ends after a warm-up, and while connections are still being opened, is counted."""
        each, warm_up = rate / len(pair.clients), _WARM_UP_SECONDS + 2 * self._latency
        most_open = min(_SPARE_CONNECTIONS + math.ceil(2 * each * self._latency), _MOST_OPEN)
        load = pair.run(Pace(1 / each, most_open, span=warm_up + seconds))
        ends = (end / 1e9 for client in load.clients for end in client["ends"])
        completed = sum(warm_up <= end < warm_up + seconds for end in ends) / seconds
        flights = self.case.flights[0]
        most_bits = 8 * max(sum(flights[::2]), sum(flights[1::2]))
        return Offer(
            offered=rate,
            completed=completed,
            server_seconds=load.server_seconds,
            server_share=completed * load.server_seconds / len(load.servers),
            client_share=completed * load.client_seconds / len(load.clients),
            link_share=completed * most_bits / self._link.rate if self._link.rate else 0,
        )
