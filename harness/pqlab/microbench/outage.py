"""A platform that is down, or goes down, fails its own results and no others."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pqlab.builds.implementations import Gap
from pqlab.builds.platform import Platform
from pqlab.microbench.figures import CounterScale
from pqlab.microbench.platforms import Target
from pqlab.microbench.precheck import gap_results
from pqlab.microbench.selection import Selection, is_of
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.metrics import is_cost
from pqlab.model.records import Notice, Record, Result


def measure_on(
    target: Target,
    selection: Selection,
    measure: Callable[[Platform], Iterable[Record]],
    message_bytes: int = DEFAULT_MESSAGE_BYTES,
    build: Callable[[Platform], object] | None = None,
) -> Iterator[Record]:
    """What was measured stands. Each cost that was not finished gets a failed result, with the cause.

    `build` compiles what will be measured, if that is not just the selection.
    """
    platform, costs = target.expected, []
    try:
        with target.open(build or selection.build_ahead) as platform:
            for record in measure(platform):
                if isinstance(record, Result) and is_cost(record):
                    costs.append(record)
                yield record
    except InputError:
        raise
    except PqlabError as error:
        yield Notice(str(error))
        usual = CounterScale("pmu" if platform.counter == "auto" else platform.counter).metric
        metric = costs[0].metric if costs else usual
        finished = [cost for cost in costs if cost.details.get("stopped") != "interruption"]
        for spec, algorithm in itertools.product(selection.specs, selection.algorithms):
            if algorithm in spec.offered():
                choice = spec.choose(platform, algorithm)
                variant = spec.variant if isinstance(choice, str) else choice.name
                own = replace(spec, variant=variant)
                done = {cost.operation for cost in finished if cost.subject == algorithm and is_of(cost, own)}
                gap = Gap(platform, spec, variant, algorithm, "failed", str(error))
                yield from (r for r in gap_results(gap, metric, message_bytes) if r.operation not in done)
