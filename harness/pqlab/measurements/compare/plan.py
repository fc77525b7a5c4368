"""The options and the plan of `pqlab compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

from pqlab.builds.implementations import resolve
from pqlab.builds.platform import Platform
from pqlab.builds.spec import parse
from pqlab.config.lab import Lab
from pqlab.config.options import Argument, Flag
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.compare.measure import compare
from pqlab.measurements.compare.paired import Terms
from pqlab.microbench import outage, platforms
from pqlab.microbench.options import BuildOptions, CounterName, Margin, NameList, TimeLimit
from pqlab.microbench.platforms import Target
from pqlab.microbench.selection import Selection, select_among
from pqlab.model.records import Check, Provenance, Record, Result


class Options(BuildOptions):
    base: Annotated[str, Argument("The build to compare with, as LIBRARY[:VARIANT][@SOURCE].")]
    new: Annotated[str, Argument("The build to judge, written in the same way.")]
    algorithms: Annotated[
        NameList,
        Argument("Algorithms, families or globs. [default: ML-KEM, Kyber, ML-DSA, Dilithium, Falcon]"),
    ] = []
    platform: Annotated[str, Flag("P", "The platform to measure on. [default: local]")] = platforms.DEFAULT
    threshold: Annotated[Margin, Flag("SHARE", "The smallest change that matters. [default: 1%]")] = 0.01
    time_limit: Annotated[
        TimeLimit, Flag("TIME", "The longest time to spend on one operation. [default: 5s]")
    ] = 5.0
    counter: CounterName = None


@dataclass(frozen=True)
class CompareJob(Job):
    selection: Selection  # of two builds: base, then new
    target: Target
    terms: Terms
    counter: str | None = None  # that the target has in place of its own

    @property
    def title(self) -> str:
        base, new = self.selection.specs
        return f"{new} against {base} on {self.target.name}"

    def records(self, run: RunContext) -> Iterator[Record]:
        facts = {**self.selection.facts, **asdict(self.terms)}
        facts |= {"counter": self.counter} if self.counter else {}
        yield Provenance("job", f"compare {self.title}", facts)

        def measure(platform: Platform) -> Iterator[Record]:
            base, new = (resolve(spec, platform, self.selection.algorithms) for spec in self.selection.specs)
            return compare(platform, base, new, self.terms, run.seed)

        yield from outage.measure_on(self.target, self.selection, measure)

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        """What was asked for by name, and the new build does not have."""
        covered = {
            result.subject
            for result in results
            if result.status != "skipped" or result.comparison not in (None, "removed")
        }
        return [pattern for pattern, meant in self.selection.patterns.items() if covered.isdisjoint(meant)]


def plan(options: Options, lab: Lab) -> CompareJob:
    target = platforms.find(options.platform, lab).with_counter(options.counter)
    specs = [parse(name, options.settings) for name in (options.base, options.new)]
    terms = Terms(options.threshold, options.time_limit)
    return CompareJob(select_among(specs, options.algorithms), target, terms, options.counter)
