"""Measures scenarios on testbeds in rounds. Each has one trial a round, in an order drawn from the seed.

Where the CPU sets the pace, the trials of a round run together and take short turns: see `turns`.
"""

import contextlib
import functools
import itertools
import logging
import math
import random
import secrets
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.config.scenario import Link, Scenario
from pqlab.ipsec.outcome import DisprovenError, Outcome
from pqlab.ipsec.testbeds import own_hosts
from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.trial import preparing, turns
from pqlab.ipsec.trial.chosen_daemons import DaemonPair
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.prepared import OpenTestbed, PreparedScenario, clock_margin
from pqlab.ipsec.trial.tally import TrialTally
from pqlab.ipsec.trial.turns import Turns
from pqlab.model import metrics, units
from pqlab.model.errors import InputError, PqlabError, UnavailableError
from pqlab.model.groups import grouped
from pqlab.model.records import Interim, Notice, Provenance, RawOutput, Record, Result
from pqlab.model.verdicts import Status

log = logging.getLogger(__name__)

_MOST_SECONDS, _MOST_OMITTED = 86_400, 600  # that iperf3 takes


@dataclass(frozen=True)
class Alternation:
    scenarios: Sequence[Scenario]
    testbeds: Sequence[Testbed]
    options: TrialOptions
    measures: Sequence[Measure]
    daemons: Sequence[DaemonPair] = (DaemonPair(),)  # Each scenario is tried with each.

    def link_of(self, scenario: Scenario) -> Link:
        return scenario.file.link.model_copy(update=self.options.link)

    def measures_of(self, scenario: Scenario) -> list[Measure]:
        return [m for m in self.measures if scenario.file.layers or not m.needs_layers]

    def takes_turns(self, testbed: Testbed) -> bool:
        """All the scenarios do or none, so that each ratio is of two figures that were taken in one way."""
        count, options = len(self.scenarios) * len(self.daemons), self.options
        if count < 2 or not any(measure.can_take_turns for measure in self.measures):
            return False
        if options.seconds * count > _MOST_SECONDS or options.omit * count > _MOST_OMITTED:
            return False
        can_stop = all(self._can_stop(scenario) for scenario in self.scenarios)
        return can_stop and testbed.has_copies and turns.are_possible()

    def _can_stop(self, scenario: Scenario) -> bool:
        """A shaper, a rotation and a user's own daemon all keep to the clock."""
        if self.link_of(scenario).is_shaped:
            return False
        seconds = self.options.seconds + self.options.omit
        layers = scenario.file.layers
        rotates = any(layer.ppk and (layer.ppk.rotate or math.inf) <= seconds for layer in layers)
        return not rotates and all(layer.keying in ("ike", "swanctl") for layer in layers)


@dataclass
class _Entry:
    """One measure of one scenario on one testbed."""

    name: str
    measure: Measure
    tally: TrialTally
    prepared: PreparedScenario | None = None
    turns_in: str | None = None  # the testbed and the measure in which it takes turns with other scenarios


def measure(job: Alternation, seed: int) -> Generator[Record, None, None]:
    # Not from the seed: a suite may alternate twice in a run, and samples pair only within one alternation.
    alternation = secrets.token_hex(4)
    entries: list[_Entry] = []
    facts = {
        "options": job.options.model_dump(mode="json", exclude_none=True),
        "testbeds": [testbed.name for testbed in job.testbeds],
        "scenarios": {scenario.name: scenario.resolved() for scenario in job.scenarios},
    }
    yield Provenance("job", f"tunnels {alternation}", facts)
    with contextlib.ExitStack() as lasting:
        for testbed in job.testbeds:
            yield from _open(job, testbed, entries, lasting)
        chance, order = random.Random(seed), entries
        for number in range(1, job.options.trials + 1):
            # Every second round has the last one's order backwards, so that no entry is early more often.
            order = chance.sample(entries, len(entries)) if number % 2 else order[::-1]
            for together in _together(order):
                for entry, outcome in _try(together, chance):
                    yield from _record(entry, outcome, alternation, number, job.options.trials)
    # Once more in the order asked for, which is the order in which they are shown.
    for entry in entries:
        yield (last := _interim(entry, alternation))
        yield from last.results
        yield from entry.tally.notices()


def _open(
    job: Alternation, testbed: Testbed, entries: list[_Entry], lasting: contextlib.ExitStack
) -> Iterator[Record]:
    """Add the testbed's entries. One that cannot be had does not stop the others."""
    cases = list(itertools.product(job.scenarios, job.daemons))
    own = [[_entry(job, testbed, s, daemons, m) for m in job.measures_of(s)] for s, daemons in cases]
    every = [entry for some in own for entry in some]
    entries += every
    try:
        topology = lasting.enter_context(testbed.open())
        opened = OpenTestbed.on(own_hosts.apart(topology, lasting) if job.options.sends_frames else topology)
        facts = opened.facts()
    except PqlabError as error:
        _end(every, error)
        return
    yield Provenance("testbed", testbed.name, {"origin": testbed.origin, **facts})
    takes_turns = job.takes_turns(testbed)
    for (scenario, daemons), its in zip(cases, own, strict=True):
        try:
            if takes_turns and its is not own[0]:
                opened = OpenTestbed.on(lasting.enter_context(testbed.open()))
            prepared = preparing.prepare(opened, scenario, job.link_of(scenario), daemons, lasting)
        except PqlabError as error:
            _end(its, error)
            continue
        yield from (each for keying in prepared.keyings for each in keying.provenance)
        yield from prepared.daemons.provenance()
        caveats = [text for text in (scenario.file.caveat, *(k.caveat for k in prepared.keyings)) if text]
        yield from (Notice(f"{scenario.name}: {caveat}") for caveat in dict.fromkeys(caveats))
        data_plane, details = opened.data_plane(scenario), {"caveats": caveats} if caveats else {}
        for entry in its:
            blank = prepared.daemons.naming(entry.tally.blank)
            details |= prepared.details
            entry.tally.blank = replace(blank, data_plane=data_plane, details={**blank.details, **details})
            entry.prepared, entry.tally.clock_margin = prepared, clock_margin(facts)
            if takes_turns and entry.measure.can_take_turns:
                entry.turns_in = f"{testbed.name} {entry.measure.title}"


def _entry(
    job: Alternation, testbed: Testbed, scenario: Scenario, daemons: DaemonPair, measure: Measure
) -> _Entry:
    blank = Result(
        kind="tunnel",
        platform=testbed.platform,
        origin=testbed.origin,
        testbed=testbed.name,
        subject=scenario.name,
        operation=measure.operation,
        metric=measure.metric,
        unit=metrics.TABLE[measure.metric].unit,
        generator=measure.generator_on(testbed),
        # A scenario's own settings are a part of it. What overrides them tells results apart.
        params={**job.options.overrides, **measure.params},
        details={"description": scenario.file.description},
        status="skipped",
        reason="not measured",
    )
    parts = [testbed.name] if len(job.testbeds) > 1 else []
    parts += [f"{job.daemons.index(daemons) + 1}-{daemons.short_name}"] if len(job.daemons) > 1 else []
    parts += [scenario.name, *([measure.title] if len(job.measures) > 1 else [])]
    return _Entry("/".join(parts), measure, TrialTally(daemons.naming(blank)))


def _end(entries: Sequence[_Entry], error: PqlabError) -> None:
    if isinstance(error, InputError):
        raise error
    status: Status = "skipped" if isinstance(error, UnavailableError) else "failed"
    for entry in entries:
        entry.tally.end(status, str(error))


def _interim(entry: _Entry, alternation: str) -> Interim:
    """However the run ends, the trials that were done count."""
    return Interim(f"{alternation}/{id(entry)}", tuple(entry.tally.results()))


def _together(order: Sequence[_Entry]) -> list[list[_Entry]]:
    """Those that can still be tried. Each is alone, or with those that it takes turns with."""
    alive = [entry for entry in order if entry.prepared and entry.tally.status == "ok"]
    return list(grouped(alive, lambda entry: entry.turns_in or id(entry)).values())


def _try(together: Sequence[_Entry], chance: random.Random) -> list[tuple[_Entry, Outcome]]:
    tried = [(entry, Outcome()) for entry in together]
    if len(tried) > 1:
        Turns([functools.partial(_trial, *each) for each in tried], chance).run()
    else:
        _trial(*tried[0], None)
    return tried


def _trial(entry: _Entry, outcome: Outcome, shared: Turns | None) -> None:
    assert entry.prepared
    try:
        entry.prepared.trial(entry.measure, outcome, shared)
    except DisprovenError as error:
        outcome.checks.append(error.check)
    except PqlabError as error:
        _end([entry], error)


def _record(entry: _Entry, outcome: Outcome, alternation: str, number: int, trials: int) -> Iterator[Record]:
    tally = entry.tally
    tally.add(f"{alternation}-{number}", outcome)
    prefix = f"{entry.name}/{alternation}/trial-{number}."
    if tally.status == "ok":
        first = outcome.readings[0]
        said = units.format_value(first.value, metrics.TABLE[first.metric].unit, digits=4)
    else:
        said = tally.status
        if outcome.raw and tally.status != "skipped":
            tally.reason = f"{str(tally.reason).rstrip('.')}. For the logs: pqlab show --raw '{prefix}*.log'"
    yield _interim(entry, alternation)
    log.info("%s, trial %d of %d: %s", entry.name, number, trials, said)
    while outcome.raw:
        name = next(iter(outcome.raw))
        yield RawOutput(prefix + name, outcome.raw.pop(name))
