"""Simulates a bundle's sweeps again."""

from collections.abc import Iterator, Sequence

from pqlab import measurements
from pqlab.builds.spec import Spec
from pqlab.measurements import settings
from pqlab.measurements.base import Repeat
from pqlab.model.records import Result, RunRecords


def repeats(published: RunRecords, results: Sequence[Result], own: Sequence[Spec]) -> Iterator[Repeat]:
    if simulated := [result for result in results if (result.kind, result.origin) == ("tunnel", "simulated")]:
        sweeps = map(settings.spelled, published.jobs("simulation"))
        yield Repeat(simulated, [measurements.plan("simulate", **sweep) for sweep in sweeps])
