"""The job behind `pqlab compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from pqlab import units
from pqlab.builds.lineup import line_up
from pqlab.builds.platform import Platform
from pqlab.builds.spec import parse
from pqlab.builds.toolchain import Settings
from pqlab.errors import InputError
from pqlab.lab import outage, platforms
from pqlab.lab.plan import Selection, select_among
from pqlab.lab.session import Session
from pqlab.micro.compare import compare
from pqlab.micro.duel import Terms
from pqlab.records import Provenance, Record, Result


@dataclass(frozen=True)
class Compare:
    selection: Selection  # of two builds: base, then new
    platform: str
    terms: Terms
    counter: str | None = None  # in place of the platform's own

    @property
    def title(self) -> str:
        base, new = self.selection.specs
        return f"{new} against {base} on {self.platform}"

    def run(self, session: Session) -> list[Result]:
        facts = {**self.selection.facts, **asdict(self.terms)}
        facts |= {"counter": self.counter} if self.counter else {}
        session.record([Provenance("job", f"compare {self.title}", facts)])

        def measure(platform: Platform) -> Iterator[Record]:
            base, new = (line_up(spec, platform, self.selection.algorithms) for spec in self.selection.specs)
            return compare(
                platforms.with_counter(platform, self.counter), base, new, self.terms, session.seed
            )

        return session.record(outage.measure_on(self.platform, self.selection, measure))

    def uncovered(self, results: Sequence[Result]) -> list[str]:
        """What was asked for by name, and the new build does not have."""
        covered = {
            result.subject
            for result in results
            if result.status != "skipped" or result.details.get("verdict") not in (None, "removed")
        }
        return [pattern for pattern, meant in self.selection.patterns.items() if covered.isdisjoint(meant)]


def plan(
    base: str,
    new: str,
    algorithms: Sequence[str] = (),
    *,
    on: str | None = None,
    threshold: str = "1%",
    time_limit: str = "5s",
    counter: str | None = None,
    settings: Settings | None = None,
) -> Compare:
    terms = Terms(units.parse_quantity(threshold, "ratio"), units.parse_seconds(time_limit))
    if not 0 < terms.threshold < 1 or terms.time_limit <= 0:
        raise InputError("the threshold must be between 0% and 100%, and the time limit above zero.")
    [platform] = platforms.resolve([on] if on else None)
    selection = select_among([parse(base, settings), parse(new, settings)], algorithms)
    return Compare(selection, platform, terms, platforms.counter_named(counter))
