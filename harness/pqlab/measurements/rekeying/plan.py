"""The plan of `pqlab simulate`. It times nothing, so it takes no lock."""

from collections.abc import Iterator
from dataclasses import dataclass

from pqlab.config.lab import Lab
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.rekeying import sweep
from pqlab.model.records import Record

Options = sweep.Sweep


@dataclass(frozen=True)
class SimulationJob(Job):
    options: Options

    def records(self, run: RunContext) -> Iterator[Record]:
        return sweep.run(self.options, run.seed)


def plan(options: Options, lab: Lab) -> SimulationJob:
    return SimulationJob(options)
