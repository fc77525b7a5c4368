"""The options and the plan of `pqlab tls`, and of the keyword Measure TLS Handshakes."""

import contextlib
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from pqlab.builds import spec as specs
from pqlab.builds.build import Build
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.spec import Spec
from pqlab.config import algorithms
from pqlab.config.keys import Lower
from pqlab.config.lab import Lab
from pqlab.config.options import Argument, Commas, Flag
from pqlab.config.scenario import Delay, Link, Loss, Mtu, Rate
from pqlab.hosts import locks
from pqlab.ipsec import testbeds
from pqlab.ipsec.testbeds.base import Testbed
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.tls import building, chains, cost, over_a_link, own_files, registry
from pqlab.measurements.tls.cases import Figure, HandshakeCase, Place
from pqlab.measurements.tls.over_a_link import LinkEffort
from pqlab.measurements.tls.proofs import Peers
from pqlab.measurements.tls.setups import HandshakeKind, Setup
from pqlab.microbench import platforms
from pqlab.microbench.options import BuildOptions, CounterName, Margin, NameList, Platforms, TimeLimit
from pqlab.microbench.platforms import Target
from pqlab.microbench.sampling import Effort, layouts_of
from pqlab.microbench.selection import is_all, is_of
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.groups import distinct
from pqlab.model.records import Check, Provenance, Record, Result
from pqlab.model.words import listed

MAX_COUNT = 1_000_000
_GROUPS, _BUILD = ("X25519MLKEM768",), "openssl"
_CLASSICAL_CERTIFICATE, _POST_QUANTUM_CERTIFICATE = "ECDSA-P256", "ML-DSA-65"
_HANDSHAKES_OVER_A_LINK = 500  # the fewest that give a 99th percentile
LINK_OPTIONS = ("delay", "loss", "mtu", "rate")
_MEASURES = ("cost", "latency", "capacity")
_NEEDED_BY = {
    **dict.fromkeys(["platforms", "precision", "time_limit", "counter"], ("cost",)),
    **dict.fromkeys([*LINK_OPTIONS, "testbeds", "trials"], ("latency", "capacity")),
    **dict.fromkeys(["server_cores", "seconds"], ("capacity",)),
}


def _no_key(path: Path) -> Path:
    if "-----" in str(path) or "\n" in str(path):
        raise ValueError("give the path of a file, and never its content")
    return path


File = Annotated[Path, AfterValidator(_no_key)] | None


class Options(BuildOptions):
    groups: Annotated[
        NameList,
        Argument(
            "Key exchange groups, families (ML-KEM) or globs. [default: X25519 X25519MLKEM768]", "[GROUP]..."
        ),
    ] = []
    certificates: Annotated[
        NameList,
        Flag(
            "ALGORITHM",
            "The certificates' algorithm. Repeat it for several. [default: ECDSA-P256, ML-DSA-65]",
            "certificate",
        ),
    ] = []
    builds: Annotated[
        NameList,
        Flag(
            "B",
            "The TLS library: openssl, aws-lc, wolfssl, openssl@system or all. Repeat it for several."
            " [default: openssl]",
            "build",
        ),
    ] = []
    handshakes: Annotated[
        list[Annotated[HandshakeKind, Lower]],
        Commas,
        Flag(
            "H",
            "The kind of handshake: full, resumed, mutual or retry. Repeat it for several. [default: full]",
            "handshake",
        ),
    ] = []
    chain: Annotated[File, Flag("FILE", "Your server's own certificates, the leaf first.")] = None
    key: Annotated[File, Flag("FILE", "The private key for --chain. [default: look in the chain's file]")] = (
        None
    )
    ca: Annotated[File, Flag("FILE", "The root certificate for --chain, or a bundle that has it.")] = None
    peer: Annotated[
        str | None,
        Flag("B", "A second library to check the handshakes against, or none. [default: pqlab chooses]"),
    ] = None
    measure: Annotated[
        list[Annotated[Literal["cost", "latency", "capacity", "all"], Lower]],
        Commas,
        Flag(
            "M",
            "What to measure: cost, latency, capacity or all. Repeat it for several."
            " [default: cost; latency if you describe a link]",
        ),
    ] = []
    platforms: Platforms = []
    precision: Annotated[Margin, Flag("SHARE", "Measure a cost until it is this precise. [default: 1%]")] = (
        0.01
    )
    time_limit: Annotated[
        TimeLimit, Flag("TIME", "The longest time to spend on the cost of one side. [default: 3s]")
    ] = 3.0
    count: Annotated[
        int | None,
        Field(ge=1, le=MAX_COUNT),
        Flag("N", "Time exactly this many handshakes. [default for latency: 500]"),
    ] = None
    counter: CounterName = None
    testbeds: Annotated[
        NameList, Flag("T", "The testbed for latency and capacity. [default: namespaces]", "testbed")
    ] = []
    delay: Annotated[Delay | None, Flag("50ms", "The link's delay, each way.")] = None
    loss: Annotated[Loss | None, Flag("1%", "The share of packets that the link loses.")] = None
    mtu: Annotated[Mtu | None, Flag("BYTES", "The link's MTU.")] = None
    rate: Annotated[Rate | None, Flag("10Mbit/s", "Shape the link to this rate.")] = None
    trials: Annotated[
        int, Field(ge=1, le=1000), Flag("N", "The number of trials of latency and of capacity. [default: 10]")
    ] = 10
    seconds: Annotated[
        TimeLimit, Field(ge=0.1, le=60), Flag("TIME", "The length of a trial of capacity. [default: 1s]")
    ] = 1.0
    server_cores: Annotated[
        int, Field(ge=1, le=256), Flag("N", "For capacity: how many cores the server gets. [default: 1]")
    ] = 1


@dataclass(frozen=True, kw_only=True)
class TlsJob(Job):
    setups: Sequence[Setup]
    specs: Sequence[Spec]
    peers: Peers
    named: dict[str, list[str]]  # each group or certificate that the user gave, with what it means
    targets: Sequence[Target]
    effort: Effort
    testbeds: Sequence[Testbed]
    link_effort: LinkEffort

    def records(self, run: RunContext) -> Iterator[Record]:
        builds = [str(spec) for spec in self.specs]
        title = f"tls {' '.join(distinct(setup.group for setup in self.setups))} with {' '.join(builds)}"
        facts = {"builds": builds, "handshakes": list(map(str, self.setups))}
        for target in self.targets:
            effort = {name: getattr(self.effort, name) for name in ("precision", "time_limit", "count")}
            yield Provenance("job", f"{title} on {target.name}", facts | effort)
            yield from self._on_platform(target, run.seed)
        for testbed in self.testbeds:
            effort = asdict(self.link_effort) | {"link": self.link_effort.link.model_dump()}
            yield Provenance("job", f"{title} on {testbed.name}", facts | effort)
            yield from self._on_testbed(testbed, run.seed)

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        real = [result for result in results if result.status != "skipped"]
        seen = {name for result in real for name in (result.subject, result.params["certificate"])}
        names = [pattern for pattern, meant in self.named.items() if seen.isdisjoint(meant)]
        names += [str(spec) for spec in self.specs if not any(is_of(result, spec) for result in real)]
        used = {result.testbed for result in real}
        return names + [
            f"handshakes on {each.name}" for each in self.testbeds if real and each.name not in used
        ]

    def cases(self, place: Place) -> list[HandshakeCase]:
        return [HandshakeCase(setup, spec, place) for setup in self.setups for spec in self.specs]

    def _build_ahead(self, platform: Platform) -> list[Build]:
        """Before any lock is taken. The measurement meets an error again, and stores it."""
        builds = []
        for spec in self.specs:
            with contextlib.suppress(PqlabError):
                builds.append(building.obtain(spec, platform))
                self.peers.build_ahead(spec)
        return builds

    def _on_platform(self, target: Target, seed: int) -> Iterator[Record]:
        def build(platform: Platform) -> None:
            for each in self._build_ahead(platform):
                if platform.counter != COUNTED:
                    with contextlib.suppress(PqlabError):
                        layouts_of(each, self.effort)

        def measure() -> Generator[Record, None, None]:
            with target.open(build) as platform:
                cases = self.cases(Place(platform.name, platform.origin))
                yield from cost.measure(platform, cases, self.peers, self.effort, seed)

        expected = target.expected
        return _whatever_fails(
            measure(), self.cases(Place(target.name, expected.origin)), cost.figures_on(expected)
        )

    def _on_testbed(self, testbed: Testbed, seed: int) -> Iterator[Record]:
        link = self.link_effort.link.model_dump(exclude_defaults=True)
        cases = self.cases(Place(testbed.platform, testbed.origin, testbed.name, link))

        def measure() -> Generator[Record, None, None]:
            if testbed.name in testbeds.BUILT_IN:
                self._build_ahead(self.peers.platform)
            with locks.hold(testbed.locks), testbed.open() as topology:
                yield from over_a_link.measure(topology, cases, self.peers, self.link_effort, seed)

        return _whatever_fails(measure(), cases, self.link_effort.figures)


def _whatever_fails(
    records: Generator[Record, None, None], cases: Sequence[HandshakeCase], figures: Sequence[Figure]
) -> Iterator[Record]:
    """If a platform or a testbed fails, what was measured stands, and each other figure gets the cause."""
    results = []
    try:
        for record in records:
            results += [record] if isinstance(record, Result) else []
            yield record
    except InputError:
        raise
    except PqlabError as error:
        for case in cases:
            done = {result.operation for result in results if case.has(result)}
            yield from case.lacking([figure for figure in figures if figure[0] not in done], error)
    finally:
        records.close()


def plan(options: Options, lab: Lab) -> TlsJob:
    measures = _measures(options)
    named = {pattern: registry.groups(pattern) for pattern in options.groups}
    groups = distinct(name for meant in named.values() for name in meant) or _GROUPS
    of_certificates = {pattern: registry.certificates(pattern) for pattern in options.certificates}
    setups = _setups(options, groups, distinct(name for meant in of_certificates.values() for name in meant))
    builds = _specs(options.builds or [_BUILD], options)
    if (options.peer or "").casefold() == "none":
        peers = Peers([], may_build_more=False)
    else:
        peers = Peers(
            _specs([options.peer], options) if options.peer else builds, may_build_more=not options.peer
        )
    targets = platforms.resolve(options.platforms, lab) if "cost" in measures else []
    over_link = [name for name in measures if name != "cost"]
    found = [testbeds.find(name, lab) for name in options.testbeds or [testbeds.DEFAULT]] if over_link else []
    link = Link.model_construct(**options.model_dump(include=set(LINK_OPTIONS), exclude_none=True))
    handshakes = math.ceil((options.count or _HANDSHAKES_OVER_A_LINK) / options.trials)
    return TlsJob(
        setups=setups,
        specs=builds,
        peers=peers,
        named=named | of_certificates,
        targets=[target.with_counter(options.counter) for target in targets],
        effort=Effort(options.precision, options.time_limit, options.count),
        testbeds=list({testbed.name: testbed for testbed in found}.values()),
        link_effort=LinkEffort(
            link, over_link, options.trials, handshakes, options.seconds, options.server_cores
        ),
    )


def _measures(options: Options) -> list[str]:
    given = options.model_fields_set
    usual = "latency" if given & {*LINK_OPTIONS, "testbeds"} else "cost"
    asked: set[str] = {*options.measure} or {usual}
    measures = [name for name in _MEASURES if name in asked or "all" in asked]
    for option, needed in _NEEDED_BY.items():
        if option in given and not set(needed) & set(measures):
            flag = option.replace("_", "-").replace("platforms", "platform").replace("testbeds", "testbed")
            problem = f"--{flag} has no part in measuring {listed(measures)}."
            raise InputError(problem, f"Add --measure {needed[0]}, or leave it out.")
    return measures


def _setups(options: Options, groups: Sequence[str], certificates: Sequence[str]) -> list[Setup]:
    """With no certificate named: classical, then hybrid with that certificate, then fully post-quantum."""
    if (options.key or options.ca) and not options.chain:
        raise InputError("--key and --ca belong to a chain of your own.", "Name its file with --chain.")
    own = [own_files.load(options.chain, options.key, options.ca)] if options.chain else []
    named = [*own, *map(chains.generate, certificates)]
    if not (named and options.groups):
        groups = distinct([*(algorithms.replaces(group) or group for group in groups), *groups])
    pairs = [
        (group, chain) for chain in named or [chains.generate(_CLASSICAL_CERTIFICATE)] for group in groups
    ]
    if not named:
        newer = [group for group in groups if not registry.is_classical(group)]
        pairs += [(group, chains.generate(_POST_QUANTUM_CERTIFICATE)) for group in newer]
    return [
        Setup(
            group,
            kind,
            chain,
            chains.generate(chain.algorithm, for_client=True) if kind == "mutual" else None,
        )
        for kind in distinct(options.handshakes) or ["full"]
        for group, chain in pairs
    ]


def _specs(names: Sequence[str], options: Options) -> list[Spec]:
    if is_all(names):
        names = [*building.libraries(), *(name for name in names if not is_all([name]))]
    found = specs.parse_all(names, options.settings)
    for spec in found:
        if not building.has_tls(spec):
            raise InputError(
                f"{spec.name} has no TLS in pqlab.", f"These have: {listed(building.libraries())}."
            )
    return found
