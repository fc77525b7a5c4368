"""Handshakes between a testbed's two gateways: A is the client, and B the server. The cases take turns."""

import contextlib
import logging
import random
import secrets
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.builds import platform as platforms
from pqlab.builds.platform import Platform
from pqlab.config.lab import Machine
from pqlab.config.profile import Profile
from pqlab.config.scenario import Link
from pqlab.ipsec.network import changes_until, link
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.ipsec.trial.prepared import OpenTestbed, clock_margin
from pqlab.measurements.tls import capacity, ends, latency, proofs
from pqlab.measurements.tls.capacity import CapacityTrials
from pqlab.measurements.tls.cases import Figure, HandshakeCase
from pqlab.measurements.tls.ends import LinkEnd
from pqlab.measurements.tls.latency import LatencyTrials
from pqlab.microbench.tasks import derive_seed
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Provenance, Record, Result
from pqlab.model.words import counted
from pqlab.stats import clock

log = logging.getLogger(__name__)

_CLIENTS_A_SERVER = 8  # A client that verifies a chain can cost several times what its server does.
_BOOT_ID = "/proc/sys/kernel/random/boot_id"


@dataclass(frozen=True)
class LinkEffort:
    link: Link
    measures: Sequence[str]  # of: latency, capacity
    trials: int
    handshakes: int  # in one trial of latency
    seconds: float  # of one trial of capacity
    server_cores: int

    @property
    def figures(self) -> list[Figure]:
        both = {"latency": latency.FIGURES, "capacity": capacity.FIGURES}
        return [figure for name in self.measures for figure in both[name]]


@dataclass
class _Entry:
    trials: LatencyTrials | CapacityTrials
    figures: Sequence[Figure]
    client: LinkEnd
    server: LinkEnd
    error: PqlabError | None = None


def measure(
    topology: Topology, asked: Sequence[HandshakeCase], peers: proofs.Peers, effort: LinkEffort, seed: int
) -> Iterator[Record]:
    opened, place = OpenTestbed.on(topology), asked[0].place
    facts = opened.facts()
    yield Provenance("testbed", str(place.testbed), {"origin": place.origin, **facts})
    with contextlib.ExitStack() as undo:
        link.shape(topology, effort.link, effort.link.mtu or opened.mtu, 1, changes_until(undo))
        entries = yield from _entries(topology, asked, peers, effort)
        token = secrets.token_hex(4)
        for number in range(effort.trials if entries else 0):
            log.info("Handshakes on %s: round %d of %d", place.testbed, number + 1, effort.trials)
            for entry in random.Random(derive_seed(seed, "order", number)).sample(entries, len(entries)):
                _trial(entry, f"{token}/{number}")
        for entry in entries:
            if entry.error:
                yield from entry.trials.case.lacking(entry.figures, entry.error)
            else:
                for record in entry.trials.records(seed):
                    if isinstance(record, Result) and _follows_clock(record, effort.link):
                        yield clock.with_margin(record, clock_margin(facts))
                    else:
                        yield record


def _follows_clock(result: Result, link: Link) -> bool:
    if result.metric == "handshake_capacity":
        return result.bound != "link"
    return result.metric == "cpu_time" or (result.unit == "s" and not link.is_shaped)


def _trial(entry: _Entry, round_name: str) -> None:
    case = entry.trials.case
    if entry.error:
        return
    try:
        with ends.started(case.setup, str(case.spec), entry.client, entry.server) as pair:
            entry.trials.trial(pair, round_name)
    except PqlabError as error:
        entry.error = error


def _entries(
    topology: Topology, asked: Sequence[HandshakeCase], peers: proofs.Peers, effort: LinkEffort
) -> Generator[Record, None, list[_Entry]]:
    near, far = topology.gateways
    boots = {node.host.run(["cat", _BOOT_ID], timeout=60).text for node in (near, far)}
    is_one_machine = len(boots) == 1
    of_server = _platform(far)
    of_client = replace(of_server, host=near.host) if is_one_machine else _platform(near)
    cases = at_client = yield from proofs.proven(of_server, asked, peers, effort.figures)
    if not is_one_machine:
        at_client = yield from proofs.proven(of_client, cases, peers, effort.figures)
        passed = {(case.setup, str(case.spec)) for case in at_client}
        cases = [case for case in cases if (case.setup, str(case.spec)) in passed]
    family = next(family for family in near.addresses if family in far.addresses)
    client, server = (
        _end(of_client, near.addresses[family], at_client),
        _end(of_server, far.addresses[family], cases),
    )
    entries = []
    if "latency" in effort.measures:
        one_each = replace(client, cpus=client.cpus[:1]), replace(server, cpus=server.cpus[-1:])
        for case in cases:
            trials = LatencyTrials(case, effort.link, effort.handshakes)
            entries.append(_Entry(trials, latency.FIGURES, *one_each))
    if "capacity" in effort.measures:
        entries += _of_capacity(cases, client, server, effort, is_one_machine=is_one_machine)
    return entries


def _of_capacity(
    cases: Sequence[HandshakeCase],
    client: LinkEnd,
    server: LinkEnd,
    effort: LinkEffort,
    *,
    is_one_machine: bool,
) -> Iterator[_Entry]:
    cores, error = effort.server_cores, None
    pinned = server.cpus[-cores:]
    free = [cpu for cpu in client.cpus if not (is_one_machine and cpu in pinned)]
    if len(pinned) < cores:
        problem = f"{server.platform.name} has {counted(len(pinned), 'core')} of one kind, and not {cores}."
        error = UnavailableError(problem, "Lower --server-cores.")
    # Every server needs a client of its own, and all get equally many.
    cpus = free or pinned
    count = cores * min(max(len(cpus) // cores, 1), _CLIENTS_A_SERVER)
    clients = replace(client, cpus=[cpus[number % len(cpus)] for number in range(count)])
    for case in cases:
        place = replace(case.place, params={**case.place.params, "server_cores": cores})
        trials = CapacityTrials(
            replace(case, place=place), effort.link, effort.seconds, shares_cores=not free
        )
        yield _Entry(trials, capacity.FIGURES, clients, replace(server, cpus=pinned), error)


def _platform(node: Node) -> Platform:
    return platforms.probed(node.name, node.host, Machine(), Profile())


def _end(platform: Platform, address: str, cases: Sequence[HandshakeCase]) -> LinkEnd:
    """With all the cores of the fastest kind."""
    builds = {str(case.spec): case.build for case in cases if case.build}
    return LinkEnd(platform, address, builds, platform.clusters[0].cpus)
