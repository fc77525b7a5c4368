"""The options and the plan of `pqlab conform`, and of the keyword Check Conformance."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pqlab.config import scenario
from pqlab.config.lab import Lab
from pqlab.config.options import Argument, Commas, Flag
from pqlab.config.scenario import Scenario
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.conformance import leak
from pqlab.measurements.conformance.examination import Demands, Examination
from pqlab.microbench import platforms
from pqlab.microbench.options import BuildOptions, Builds, NameList, Platforms
from pqlab.microbench.platforms import Target
from pqlab.microbench.selection import Selection, select
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Check, Notice, Provenance, Record, Result
from pqlab.model.words import listed
from pqlab.vectors import finding
from pqlab.vectors.finding import Vectors

log = logging.getLogger(__name__)


class Options(BuildOptions):
    algorithms: Annotated[
        NameList,
        Argument("Algorithms, families or globs. [default: ML-KEM, Kyber, ML-DSA, Dilithium, Falcon]"),
    ] = []
    builds: Builds = []
    platforms: Platforms = []
    vectors: Annotated[
        list[Path],
        Commas,
        Flag("PATH", "ACVP, Wycheproof or .rsp files, or folders of them, in place of the default vectors."),
    ] = []
    out: Annotated[
        Path | None, Flag("DIR", "The folder for the responses to ACVP prompts. [default: reports/out/RUN]")
    ] = None
    leaks: Annotated[bool, Flag(None, "Also test decapsulation for timing leaks.")] = False
    leak_samples: Annotated[
        int | None,
        Field(ge=leak.MIN_SAMPLES, le=leak.MAX_SAMPLES),
        Flag("N", "Test for leaks with this many samples. [default: 100000]"),
    ] = None
    allow_lax: Annotated[
        bool, Flag(None, "Show a failed key-check or signature-check, but do not fail the command for it.")
    ] = False
    scenarios: Annotated[
        NameList,
        Flag(
            "S",
            'Show which policies, such as CNSA 2.0, this scenario meets. "all" takes every one.',
            "scenario",
        ),
    ] = []


@dataclass(frozen=True)
class PolicyJob(Job):
    """A scenario in a run's record is marked against the policies, wherever the run is shown."""

    scenarios: Sequence[Scenario]

    def records(self, run: RunContext) -> Iterator[Record]:
        if resolved := {one.name: one.resolved() for one in self.scenarios}:
            yield Provenance("job", f"policy of {' '.join(resolved)}", {"scenarios": resolved})


@dataclass(frozen=True)
class ConformanceJob(PolicyJob):
    selection: Selection
    targets: Sequence[Target]
    demands: Demands
    paths: Sequence[Path]  # of the vectors, as the user gave them
    warnings: Sequence[str]  # of the files and cases that are left out
    allow_lax: bool
    used: set[str] = field(default_factory=set)  # the sets of vectors that a build was asked

    def records(self, run: RunContext) -> Iterator[Record]:
        yield from super().records(run)
        yield from map(Notice, self.warnings)
        selection = self.selection
        facts = {**selection.facts, "leak_samples": self.demands.leak_samples or 0}
        facts["vectors"] = [vectors.name for vectors in self.demands.vectors] or "the default ones"
        asked = " ".join(["conform", *selection.patterns, *map(str, self.paths)])
        for target in self.targets:
            yield Provenance("job", f"{asked} with {' '.join(facts['builds'])} on {target.name}", facts)
            try:
                with target.open(selection.build_ahead) as platform:
                    examination = Examination(platform, self.demands, run, self.used)
                    records = examination.run(selection.specs, selection.algorithms)
                    yield from records if self.allow_lax else _strictly(records)
            except InputError:
                raise
            except PqlabError as error:  # The checks that were made stand, and one more fails.
                lost = Check(name="platform", verdict="fail", passed=0, total=1, detail=str(error))
                yield replace(lost, platform=target.name)

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        unused = [", ".join(map(str, self.paths))] if self.paths and not self.used else []
        return self.selection.fruitless(checks) + unused


def _strictly(records: Iterator[Record]) -> Iterator[Record]:
    """To be lax fails no run by itself, since timings make those checks too. This further check does."""
    lax = []
    for record in records:
        if isinstance(record, Check) and record.verdict == "fail" and not record.is_fatal:
            lax.append(record)
        yield record
    for own in grouped(lax, lambda check: check.build_id).values():
        names = listed(distinct(check.name for check in own))
        detail = f"it failed {names}. To show that and still exit with 0, give --allow-lax"
        yield replace(own[0], name="strict", subject=None, passed=0, total=0, detail=detail)


def plan(options: Options, lab: Lab) -> PolicyJob:
    """Reads every file of vectors, so that a bad one is refused before a run is begun."""
    names = [one for name in options.scenarios for one in _meant(name)]
    scenarios = list(map(scenario.load, names))
    algorithms, builds, settings = options.algorithms, options.builds, options.settings
    samples = options.leak_samples or (leak.DEFAULT_SAMPLES if options.leaks else None)
    if scenarios and not (algorithms or builds or options.platforms or options.vectors or samples):
        return PolicyJob(scenarios)
    targets = platforms.resolve(options.platforms, lab)
    selection = select(algorithms, builds, settings)
    warnings: list[str] = []
    found = _find(options.vectors, selection.algorithms, warnings) if options.vectors else []
    theirs = list(dict.fromkeys(name for one in found for name in one.algorithms))
    if found and not algorithms:
        selection = replace(select(theirs, builds, settings), patterns={})
    elif found and set(theirs).isdisjoint(selection.algorithms):
        raise InputError(f"the vectors are for {', '.join(theirs)}, and not for {', '.join(algorithms)}.")
    for one in (one for one in found if set(one.algorithms).isdisjoint(selection.algorithms)):
        warnings.append(
            f"{one.name} is left out: it is for {', '.join(one.algorithms)}, which was not named."
        )
    demands = Demands(vectors=found, leak_samples=samples, out=options.out)
    return ConformanceJob(
        scenarios, selection, targets, demands, options.vectors, warnings, options.allow_lax
    )


def _find(paths: Sequence[Path], named: Sequence[str], warnings: list[str]) -> list[Vectors]:
    try:
        return finding.find(paths, named, warnings.append)
    except InputError:  # No run will show them, and they may explain the error.
        for warning in warnings:
            log.warning("%s", warning)
        raise


def _meant(name: str) -> list[str]:
    return list(scenario.shipped()) if name.casefold() == "all" else [name]
