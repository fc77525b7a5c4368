"""The plan of `pqlab tunnel`, and of the keyword Measure Tunnels In Alternation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from pqlab import measurements
from pqlab.config import scenario as scenarios
from pqlab.config.keys import SHORTEST_PERIOD
from pqlab.config.lab import Lab
from pqlab.config.options import Argument, Commas, Flag
from pqlab.hosts import locks
from pqlab.ipsec import testbeds
from pqlab.ipsec.daemons import DEFAULT as DEFAULT_DAEMON
from pqlab.ipsec.daemons import naming
from pqlab.ipsec.trial import alternation
from pqlab.ipsec.trial.alternation import Alternation
from pqlab.ipsec.trial.chosen_daemons import DaemonPair
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions, listed
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.tunnels import existing
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct
from pqlab.model.records import Check, Record, Result
from pqlab.model.words import joined

_TRIALS: list[type[Measure]] = [trial for part in measurements.parts("trials") for trial in part.TRIALS]
_IN_ALL = distinct(word for trial in _TRIALS if trial.is_in_all for word in trial.words)
_BY_NAME_ONLY = distinct(word for trial in _TRIALS if not trial.is_in_all for word in trial.words)
_MEASURE_HELP = (
    f"What to measure: {', '.join(_IN_ALL)}, or all of those."
    f" These must be named: {', '.join(_BY_NAME_ONLY)}. [default: {_IN_ALL[0]}]"
)
_DAEMON_HELP = (
    "The IKE daemon: strongswan, strongswan@system, strongswan@debian-12, strongswan@FOLDER,"
    " strongswan@git+URL#REV or libreswan. Repeat it for several. [default: strongswan]"
)


def _known_words(given: object) -> tuple[str, ...]:
    words, known = listed(given), [*_IN_ALL, *_BY_NAME_ONLY, "all"]
    for word in words:
        if word not in known:
            raise ValueError(f'unknown measure "{word}". {suggest(word, known)}')
    return words


class Options(TrialOptions):
    measure: Annotated[list[str], BeforeValidator(_known_words), Flag("M,...", _MEASURE_HELP)] = []
    scenarios: Annotated[
        list[str],
        Commas,
        Field(exclude=True),
        Argument(
            "Scenarios by name, your own scenario files, or a pair of swanctl.conf files.",
            "SCENARIO...",
            is_needed=True,
        ),
    ] = []
    testbeds: Annotated[
        list[str],
        Commas,
        Field(exclude=True),
        Flag("T", "The testbed to measure on. Repeat it for several. [default: namespaces]", "testbed"),
    ] = []
    daemons: Annotated[list[str], Commas, Field(exclude=True), Flag("D", _DAEMON_HELP, "daemon")] = []
    peer: Annotated[
        str | None, Field(exclude=True), Flag("D", "A different IKE daemon for end B, the responder.")
    ] = None


class TunnelJob(Alternation, Job):
    def records(self, run: RunContext) -> Iterator[Record]:
        """What a testbed cannot do, such as tunnels without root, is recorded as skipped, with the remedy."""
        with locks.hold(lock for testbed in self.testbeds for lock in testbed.locks):
            yield from alternation.measure(self, run.seed)

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        """The scenarios that have no figure at all on one of the testbeds."""
        measured = {(r.subject, r.testbed, r.build or "") for r in results if r.status == "ok"}
        wanted = [scenario.name for scenario in self.scenarios if self.measures_of(scenario)]
        return [
            joined(
                name,
                f"on {testbed.name}" if len(self.testbeds) > 1 else "",
                str(daemons) and f"with {daemons}",
                sep=" ",
            )
            for name in wanted
            for testbed in self.testbeds
            for daemons in self.daemons
            if (name, testbed.name, str(daemons)) not in measured
        ]


def plan(asked: Options, lab: Lab) -> TunnelJob:
    if not asked.scenarios:
        raise InputError(f"name a scenario: {', '.join(scenarios.shipped())}, or a file of your own.")
    loaded = scenarios.load_all(asked.scenarios)
    for name, count in Counter(scenario.name for scenario in loaded).items():
        if count > 1:
            raise InputError(f'{count} scenarios are named "{name}", after their files.', "Rename one.")
    named = (testbeds.find(name, lab) for name in asked.testbeds or [testbeds.DEFAULT])
    found = list({testbed.name: testbed for testbed in named}.values())
    measures = existing.allowed(loaded, found, asked, _measures(asked))
    job = TunnelJob(list(map(asked.applied_to, loaded)), found, asked, measures, _daemons(asked))
    layers = [layer for scenario in job.scenarios for layer in scenario.file.layers]
    of_keys = asked.model_fields_set & {"certificate", "key_source", "rotate"}
    if of_keys and any(layer.swanctl for layer in layers):
        raise InputError(
            f"a swanctl.conf has its own keys, so --{min(of_keys).replace('_', '-')} cannot be used."
        )
    if asked.key_source and not any(layer.ppk or layer.rapid for layer in layers):
        raise InputError('a key source needs a scenario with a PPK, such as "ppk".')
    if asked.rotate and not any(layer.ppk or layer.tls or layer.rapid for layer in layers):
        raise InputError('rotation needs a scenario with a key to rotate, such as "ppk" or "tls-pqc".')
    if asked.rotate and asked.rotate < SHORTEST_PERIOD and any(layer.ppk or layer.tls for layer in layers):
        raise InputError('rotate: only a layer with "rapid" takes less than 10 ms.')
    if asked.window and not any(layer.rapid for layer in layers):
        raise InputError('a window needs a scenario that rekeys rapidly, such as "rapid-rekey".')
    if asked.certificate and not any(layer.ike for layer in layers):
        raise InputError('a certificate needs a scenario with an "ike" proposal, such as "classical".')
    _refuse_unused(asked, job.measures)
    for scenario in job.scenarios:
        link = job.link_of(scenario)
        if link.jitter > link.delay:
            raise InputError(f"{scenario.name}: the jitter cannot be more than the delay.")
        if scenario.file.family == "ipv6" and (link.mtu or 1280) < 1280:
            raise InputError(f"{scenario.name}: IPv6 needs a link MTU of 1280 or more.")
    if not any(job.measures_of(scenario) for scenario in job.scenarios):
        lacking = " and no ".join(measure.operation for measure in job.measures)
        raise InputError(f"plain traffic has no {lacking}.", "Name a scenario that has a layer.")
    return job


def _daemons(asked: Options) -> list[DaemonPair]:
    if not asked.daemons and not asked.peer:
        return [DaemonPair()]
    named = {str(spec): spec for spec in map(naming.parse, asked.daemons or [DEFAULT_DAEMON])}
    peer = naming.parse(asked.peer) if asked.peer else None
    return [DaemonPair(spec, peer or spec, is_named=True) for spec in named.values()]


def _measures(asked: Options) -> list[Measure]:
    """In the order in which they were named, after any that those imply."""
    fitting = [trial for trial in _TRIALS if trial.has_many_tunnels == bool(asked.tunnels)]
    chosen = [measure for trial in fitting for measure in trial.asked(asked)]
    places = {word: place for place, word in enumerate(asked.measure) if "all" not in asked.measure}
    return sorted(chosen, key=lambda measure: places.get(measure.operation, -1))


def _refuse_unused(asked: Options, measures: Sequence[Measure]) -> None:
    taken = {name for measure in measures for name in measure.own_options}
    for name in sorted({name for trial in _TRIALS for name in trial.own_options} - taken):
        if getattr(asked, name):
            takers = [trial for trial in _TRIALS if name in trial.own_options]
            ways = ["--tunnels" if t.has_many_tunnels else f"--measure {t.words[0]}" for t in takers]
            raise InputError(f"--{name} needs {' or '.join(ways)}.")
