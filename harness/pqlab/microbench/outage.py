"""A platform that is down, or goes down, fails its own results and no others."""

from collections.abc import Callable, Iterable, Iterator

from pqlab.builds.lineup import Gap
from pqlab.builds.platform import Platform
from pqlab.microbench.figures import Scale
from pqlab.microbench.platforms import Target
from pqlab.microbench.precheck import admit
from pqlab.microbench.selection import Selection
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.metrics import is_cost
from pqlab.model.records import Check, Notice, Record, Result


def measure_on(
    target: Target,
    selection: Selection,
    measure: Callable[[Platform], Iterable[Record]],
    message_bytes: int = DEFAULT_MESSAGE_BYTES,
) -> Iterator[Record]:
    """What was measured stands. Each cost that was not finished gets a failed result, with the cause."""
    platform, results = target.expected, []
    try:
        with target.open() as platform:
            for record in measure(platform):
                results += [record] if isinstance(record, Result) else []
                yield record
    except InputError:
        raise
    except PqlabError as error:
        yield Notice(str(error))
        usual = Scale(platform.counter if platform.counter != "auto" else "pmu").metric_and_unit
        usual = next(((result.metric, result.unit) for result in results if is_cost(result)), usual)
        finished = [r for r in results if is_cost(r) and r.details.get("stopped") != "interruption"]
        for spec in selection.specs:
            for algorithm in selection.algorithms:
                choice = spec.choose(platform, algorithm)
                variant = spec.variant if isinstance(choice, str) else choice.name
                done = {
                    r.operation
                    for r in finished
                    if (r.subject, r.library, r.params.get("source")) == (algorithm, spec.name, spec.source)
                    and variant in (None, r.variant)
                }
                if algorithm in spec.offered():
                    lost = admit(
                        platform, Gap(spec, variant, algorithm, "failed", str(error)), usual, message_bytes
                    )
                    yield from (r for r in lost if isinstance(r, Result) and r.operation not in done)


def check_on(target: Target, examine: Callable[[Platform], Iterable[Record]]) -> Iterator[Record]:
    """The checks that were made stand, and one more fails."""
    try:
        with target.open() as platform:
            yield from examine(platform)
    except InputError:
        raise
    except PqlabError as error:
        yield Check(
            name="platform", verdict="fail", passed=0, total=1, detail=str(error), platform=target.name
        )
