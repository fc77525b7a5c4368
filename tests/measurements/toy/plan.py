import random
from dataclasses import dataclass
from typing import Annotated

from pqlab.config.options import Argument, Flag
from pqlab.config.validation import Model
from pqlab.measurements.base import Job
from pqlab.model.records import Result, Sample
from pqlab.stats.intervals import with_samples


class Options(Model):
    machines: Annotated[list[str], Argument("What makes them.")]
    pace: Annotated[float, Flag("N", "How many a second.")] = 1000


@dataclass(frozen=True)
class ToyJob(Job):
    options: Options

    def records(self, run):
        chance = random.Random(run.seed)
        for machine in self.options.machines:
            names = {"subject": machine, "operation": "make", "metric": "widget_rate", "unit": "widget/s"}
            blank = Result(kind="toy", platform="local", value=0, **names)
            yield with_samples(blank, [Sample(self.options.pace * chance.gauss(1, 0.001)) for _ in range(8)])


def plan(options, lab):
    return ToyJob(options)
