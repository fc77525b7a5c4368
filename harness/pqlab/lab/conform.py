"""The job behind `pqlab conform` and the keyword Check Conformance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.builds.platform import Platform
from pqlab.builds.toolchain import Settings
from pqlab.config import scenario
from pqlab.config.scenario import Scenario
from pqlab.conformance import leak
from pqlab.conformance.conform import Demands, Examination
from pqlab.conformance.vectors import finding
from pqlab.errors import InputError
from pqlab.lab import outage, platforms
from pqlab.lab.plan import Selection, select
from pqlab.lab.session import Session
from pqlab.records import Check, Provenance, Record


@dataclass(frozen=True)
class Findings:
    checks: Sequence[Check]
    fruitless: Sequence[str]  # what was asked for by name, and yielded nothing


@dataclass(frozen=True)
class Conform:
    selection: Selection
    platforms: Sequence[str]
    demands: Demands
    paths: Sequence[Path]

    def run(self, session: Session, out: Path | None = None) -> Findings:
        selection, checks = self.selection, list[Check]()

        def noting(records: Iterator[Record]) -> Iterator[Record]:
            for record in records:
                if isinstance(record, Check):
                    checks.append(record)
                yield record

        facts = {**selection.facts, "leak_samples": self.demands.leak_samples or 0}
        facts["vectors"] = [vectors.name for vectors in self.demands.vectors] or "the default ones"
        used: set[str] = set()

        def examine(platform: Platform) -> Iterator[Record]:
            folder = out or session.folder
            examination = Examination(platform, self.demands, session.seed, folder, session.standing_failure)
            yield from examination.run(selection.specs, selection.algorithms)
            used.update(examination.used)

        for name in self.platforms:
            words = [
                *selection.patterns,
                *map(str, self.paths),
                "with",
                *selection.facts["builds"],
                "on",
                name,
            ]
            session.record([Provenance("job", " ".join(["conform", *words]), facts)])
            session.record(noting(outage.check_on(name, examine)))
        unused = [", ".join(map(str, self.paths))] if self.paths and not used else []
        checks += _earlier_failures(session, checks)
        return Findings(checks, selection.fruitless(checks) + unused)


def _earlier_failures(session: Session, checks: Sequence[Check]) -> list[Check]:
    """What still stands against the builds that passed every check now."""
    failed = {(check.build_id, check.subject) for check in checks if check.verdict == "fail"}
    return [
        replace(failure, platform=check.platform, library=check.library, variant=check.variant)
        for (build_id, subject), check in {(c.build_id, c.subject): c for c in checks}.items()
        if build_id and subject and (build_id, subject) not in failed
        if (failure := session.standing_failure(build_id, subject))
    ]


def plan(
    algorithms: Sequence[str],
    *,
    builds: Sequence[str] = (),
    on: Sequence[str] = (),
    vectors: Sequence[Path] = (),
    leaks: bool = False,
    leak_samples: int | None = None,
    settings: Settings | None = None,
) -> Conform:
    """Reads every file of vectors, so that a bad one is refused before a run is begun."""
    if leak_samples is not None and not leak.MIN_SAMPLES <= leak_samples <= leak.MAX_SAMPLES:
        limits = f"from {leak.MIN_SAMPLES:,} to {leak.MAX_SAMPLES:,}"
        raise InputError(f"the leak test takes {limits} samples, not {leak_samples:,}.")
    chosen_platforms = platforms.resolve(on)
    selection = select(algorithms, builds, settings)
    found = finding.find(vectors, selection.algorithms) if vectors else []
    theirs = list(dict.fromkeys(name for one in found for name in one.algorithms))
    if found and not algorithms:
        selection = replace(select(theirs, builds, settings), patterns={})
    elif found and set(theirs).isdisjoint(selection.algorithms):
        raise InputError(f"the vectors are for {', '.join(theirs)}, and not for {', '.join(algorithms)}.")
    samples = leak_samples or (leak.DEFAULT_SAMPLES if leaks else None)
    return Conform(selection, chosen_platforms, Demands(vectors=found, leak_samples=samples), vectors)


def load_scenarios(names: Sequence[str]) -> list[Scenario]:
    """`all` is every shipped one."""
    meant = (one for name in names for one in (scenario.shipped() if name.casefold() == "all" else [name]))
    return list(map(scenario.load, meant))


def record_scenarios(session: Session, scenarios: Sequence[Scenario]) -> None:
    """A scenario in a run's record is marked against the policies, wherever the run is shown."""
    if resolved := {one.name: one.resolved() for one in scenarios}:
        session.record([Provenance("job", f"policy of {' '.join(resolved)}", {"scenarios": resolved})])
