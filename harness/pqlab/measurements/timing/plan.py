"""The options and the plan of `pqlab bench`, and of the keyword Measure Algorithms."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated

from pydantic import Field, NonNegativeInt

from pqlab.builds.platform import Platform
from pqlab.builds.toolchain import Settings
from pqlab.config.lab import Lab
from pqlab.config.options import Argument, Commas, Flag
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.timing.measure import bench, build_for_bench
from pqlab.measurements.timing.references import NONE, References
from pqlab.microbench import outage, platforms
from pqlab.microbench.options import BuildOptions, Builds, CounterName, Margin, NameList, Platforms, TimeLimit
from pqlab.microbench.platforms import Target
from pqlab.microbench.sampling import Effort
from pqlab.microbench.selection import Selection, select
from pqlab.microbench.tasks import MAX_MESSAGE_BYTES
from pqlab.model.records import Check, Provenance, Record, Result

MAX_COUNT = 100_000_000


class Options(BuildOptions):
    algorithms: Annotated[
        NameList, Argument("Algorithms, families (ML-KEM) or globs, in any letter case.", is_needed=True)
    ] = []
    builds: Builds = []
    platforms: Platforms = []
    against: Annotated[
        NameList,
        Flag(
            "ALGORITHM",
            "Give each cost as a multiple of this algorithm's. With none, give no multiples."
            " [default: the classical algorithm that each one replaces]",
        ),
    ] = []
    precision: Annotated[
        Margin, Flag("SHARE", "Measure until the interval is this narrow. [default: 1%]")
    ] = 0.01
    time_limit: Annotated[
        TimeLimit, Flag("TIME", "The longest time to spend on one operation of one build. [default: 5s]")
    ] = 5.0
    count: Annotated[
        int | None,
        Field(ge=1, le=MAX_COUNT),
        Flag("N", "Time exactly this many inputs, whatever the precision and the time."),
    ] = None
    message_bytes: Annotated[
        int,
        Field(ge=0, le=MAX_MESSAGE_BYTES),
        Flag("N", "The length of the message that is signed. [default: 32]"),
    ] = Effort.message_bytes
    keccak_costs: Annotated[
        list[NonNegativeInt],
        Commas,
        Flag(
            "N",
            "On an emulator: count a Keccak instruction as this many instructions. [default: 100]",
            "keccak-cost",
        ),
    ] = list(Effort.keccak_costs)
    profile: Annotated[
        bool, Flag(None, "Also sample where the time goes: Keccak, the NTT, and the costliest functions.")
    ] = False
    counter: CounterName = None


@dataclass(frozen=True)
class TimingJob(Job):
    selection: Selection
    targets: Sequence[Target]
    effort: Effort
    against: References = field(default_factory=References)
    counter: str | None = None  # that the targets have in place of their own

    def records(self, run: RunContext) -> Iterator[Record]:
        selection = self.selection
        facts = {**selection.facts, **asdict(self.effort), "against": self.against.named or []}
        facts |= {"counter": self.counter} if self.counter else {}

        def measure(platform: Platform) -> Iterator[Record]:
            return bench(platform, selection.specs, selection.algorithms, self.effort, run.seed, self.against)

        def build(platform: Platform) -> None:
            build_for_bench(platform, selection.specs, selection.algorithms, self.effort, self.against)

        for target in self.targets:
            title = f"bench {' '.join(selection.patterns)} with {' '.join(facts['builds'])} on {target.name}"
            yield Provenance("job", title, facts)
            yield from outage.measure_on(target, selection, measure, self.effort.message_bytes, build)

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        return self.selection.fruitless(results)


def plan(options: Options, lab: Lab) -> TimingJob:
    keccak_costs = tuple(dict.fromkeys(options.keccak_costs))
    effort = Effort(
        options.precision,
        options.time_limit,
        options.count,
        options.message_bytes,
        keccak_costs,
        options.profile,
    )
    targets = [target.with_counter(options.counter) for target in platforms.resolve(options.platforms, lab)]
    selection = select(options.algorithms, options.builds, options.settings)
    against = _references(options.against, selection, options.settings)
    return TimingJob(selection, targets, effort, against, options.counter)


def _references(patterns: Sequence[str], selection: Selection, settings: Settings | None) -> References:
    """One that none of the run's builds has comes from a default build."""
    if not patterns:
        return References()
    if [pattern.casefold() for pattern in patterns] == [NONE]:
        return References([])
    found = select(patterns, (), settings)
    lacking = [name for name in found.algorithms if all(name not in s.offered() for s in selection.specs)]
    lenders = [
        (next((s for s in found.specs if name in s.offered()), found.specs[0]), name) for name in lacking
    ]
    return References(found.algorithms, lenders)
