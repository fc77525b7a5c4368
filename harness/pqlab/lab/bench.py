"""The job behind `pqlab bench` and the keyword Measure Algorithms."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass

from pqlab import units
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec, parse
from pqlab.builds.toolchain import Settings, Variant
from pqlab.config.algorithms import OPERATIONS
from pqlab.errors import InputError, unknown
from pqlab.lab import outage, platforms
from pqlab.lab.plan import Selection, select
from pqlab.lab.session import Session
from pqlab.micro.bench import bench
from pqlab.micro.figures import added_up, is_cost
from pqlab.micro.sampling import Effort
from pqlab.micro.tasks import MAX_MESSAGE_BYTES
from pqlab.records import Provenance, Record, Result
from pqlab.stats.comparable import ROLES

MAX_COUNT = 100_000_000


@dataclass(frozen=True)
class Bench:
    selection: Selection
    platforms: Sequence[str]
    effort: Effort
    references: Sequence[tuple[Spec, str]]
    counter: str | None = None  # in place of each platform's own

    def run(self, session: Session) -> list[Result]:
        selection = self.selection
        facts = {**selection.facts, **asdict(self.effort), "against": [name for _, name in self.references]}
        facts |= {"counter": self.counter} if self.counter else {}
        results = []

        def measure(platform: Platform) -> Iterator[Record]:
            platform = platforms.with_counter(platform, self.counter)
            return bench(
                platform, selection.specs, selection.algorithms, self.effort, session.seed, self.references
            )

        for name in self.platforms:
            title = f"bench {' '.join(selection.patterns)} with {' '.join(facts['builds'])} on {name}"
            session.record([Provenance("job", title, facts)])
            records = outage.measure_on(name, selection, measure, self.effort.message_bytes)
            results += session.record(records)
        return results


def plan(
    algorithms: Sequence[str],
    *,
    builds: Sequence[str] = (),
    on: Sequence[str] = (),
    against: Sequence[str] = (),
    precision: str = "1%",
    time_limit: str = "5s",
    count: int | None = None,
    message_bytes: int = Effort.message_bytes,
    keccak_costs: Sequence[int] = (),
    counter: str | None = None,
    settings: Settings | None = None,
) -> Bench:
    effort = Effort(
        units.parse_quantity(precision, "ratio"),
        units.parse_seconds(time_limit),
        count,
        message_bytes,
        tuple(dict.fromkeys(keccak_costs)) or Effort.keccak_costs,
    )
    if not 0 < effort.precision < 1 or effort.time_limit <= 0:
        raise InputError("the precision must be between 0% and 100%, and the time limit above zero.")
    if count is not None and not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count must be from 1 to {MAX_COUNT:,}, not {count:,}.")
    if not 0 <= message_bytes <= MAX_MESSAGE_BYTES:
        raise InputError(f"a message must be from 0 to {MAX_MESSAGE_BYTES:,} bytes, not {message_bytes:,}.")
    if min(effort.keccak_costs) < 0:
        raise InputError("a Keccak permutation cannot cost fewer than 0 instructions.")
    chosen_platforms = platforms.resolve(on)
    selection = select(algorithms, builds, settings)
    references = [reference for pattern in against for reference in _references(pattern, selection, settings)]
    return Bench(selection, chosen_platforms, effort, references, platforms.counter_named(counter))


def _references(pattern: str, selection: Selection, settings: Settings | None) -> list[tuple[Spec, str]]:
    """What the pattern means, each from the first of the run's builds that has it, or a default one."""
    found = select([pattern], (), settings)
    specs = [*selection.specs, *found.specs]
    return [(next((s for s in specs if name in s.offered()), specs[0]), name) for name in found.algorithms]


def sums(results: Sequence[Result], name: str, operations: Sequence[str]) -> list[Result]:
    known = {operation for own in OPERATIONS.values() for operation in own}
    if name in known or name in ROLES:
        raise InputError(f'"{name}" is an operation already. Give the sum a name of its own.')
    for operation in operations:
        if operation not in known:
            raise unknown("operation", operation, known)
    parts: dict[Hashable, dict[str, Result]] = defaultdict(dict)
    for result in results:
        if is_cost(result) and result.operation in operations:
            parts[result.platform, result.subject, result.build, result.metric][result.operation] = result
    whole = [list(own.values()) for own in parts.values() if all(r.status == "ok" for r in own.values())]
    return [added_up(name, own) for own in whole]


def builds_of_every_variant(library: str, on: Sequence[str]) -> list[str]:
    spec = parse(library)
    variants: list[Variant] = []
    for name in platforms.resolve(on):
        variants += spec.library.variants(platforms.variants(name))
    head, at, source = library.partition("@")
    return list(dict.fromkeys(f"{head}:{variant.name}{at}{source}" for variant in variants))
