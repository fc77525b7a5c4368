"""Servers and clients at the two ends of a testbed's link."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pqlab.builds.build import Build
from pqlab.builds.driver import Driver
from pqlab.builds.platform import Platform
from pqlab.measurements.tls.setups import Setup

_PATIENCE_SECONDS = 180  # On a lossy link, TCP can wait a minute to send one segment again.
Reply = dict[str, Any]


@dataclass(frozen=True)
class LinkEnd:
    platform: Platform
    address: str
    builds: Mapping[str, Build]  # by the name that the user gave
    cpus: Sequence[int]  # each gets a process


@dataclass(frozen=True)
class Pace:
    """How one client opens connections. Times are in seconds."""

    interval: float = 0
    most_open: int = 1
    count: int | None = None
    span: float | None = None


@dataclass(frozen=True)
class Load:
    clients: Sequence[Reply]
    servers: Sequence[Reply]

    @property
    def handshakes(self) -> int:
        return sum(len(client["ends"]) for client in self.clients)

    @property
    def client_seconds(self) -> float:
        """Of CPU time for a handshake, the kernel's included."""
        return float(sum(client["cpu_nanoseconds"] for client in self.clients)) / 1e9 / self.handshakes

    @property
    def server_seconds(self) -> float:
        return float(sum(server["cpu_nanoseconds"] for server in self.servers)) / 1e9 / self.handshakes


class Pair:
    """Running servers and clients. Each client keeps to one server, whose tickets it holds."""

    def __init__(
        self, setup: Setup, clients: Sequence[Driver], servers: Sequence[Driver], ends: Sequence[LinkEnd]
    ) -> None:
        self.clients, self._servers = clients, servers
        near, far = (end.address for end in ends)
        words = {"address": far, "peer": near, **setup.words("server")}
        self._ports = [server.ask("tls-listen", timeout=600, **words)["port"] for server in servers]
        self._words = {"address": near, "peer": far, **setup.words("client")}

    def run(self, pace: Pace) -> Load:
        """Both ends prove every handshake, and raise WrongAnswerError for one that is not as asked."""
        span = None if pace.span is None else round(pace.span * 1e9)
        words = {"interval": round(pace.interval * 1e9), "most_open": pace.most_open, **self._words}
        timeout = _PATIENCE_SECONDS + (pace.span or 0) + (pace.count or 0) * (pace.interval + 1)

        def connect(number: int) -> Reply:
            port = self._ports[number % len(self._ports)]
            client = self.clients[number]
            return client.ask("tls-connect", timeout=timeout, port=port, count=pace.count, span=span, **words)

        try:
            with ThreadPoolExecutor(len(self.clients)) as pool:
                clients = list(pool.map(connect, range(len(self.clients))))
        finally:  # If a server found fault with a handshake, that is why its client failed.
            servers = [server.ask("tls-served") for server in self._servers]
        return Load(clients, servers)


@contextlib.contextmanager
def started(setup: Setup, build: str, client: LinkEnd, server: LinkEnd) -> Iterator[Pair]:
    """New processes, each pinned to its core, that have made one connection already."""
    with contextlib.ExitStack() as running:

        def launch(end: LinkEnd, cpu: int) -> Driver:
            driver = running.enter_context(Driver(end.platform, end.builds[build].executable))
            driver.ask("setup", cpu=cpu, counter="clock")
            return driver

        clients, servers = ([launch(end, cpu) for cpu in end.cpus] for end in (client, server))
        pair = Pair(setup, clients, servers, [client, server])
        pair.run(Pace(count=1))
        yield pair
