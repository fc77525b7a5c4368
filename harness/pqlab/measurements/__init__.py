"""One folder for each measurement. They are found here, so that nothing else has to name them."""

import functools
import importlib
import pkgutil
from types import ModuleType
from typing import TYPE_CHECKING

from pqlab.measurements.base import Job, Measurement
from pqlab.model import checks, kinds, metrics, params
from pqlab.model.errors import unknown

if TYPE_CHECKING:
    from pqlab.config.lab import Lab


def _found() -> list[Measurement]:
    folders = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__) if module.ispkg]
    found: list[Measurement] = [importlib.import_module(folder).MEASUREMENT for folder in folders]
    for row in (row for measurement in found for row in measurement.rows):
        match row:
            case kinds.Kind():
                kinds.TABLE[row.name] = row
            case metrics.Metric():
                metrics.TABLE[row.name] = row
            case params.Param():
                params.TABLE[row.name] = row
            case checks.CheckType():
                checks.TABLE[row.name] = row
    return sorted(found, key=lambda measurement: measurement.place)


ALL = _found()
COMMANDS = {measurement.command: measurement for measurement in ALL if measurement.command}


@functools.cache
def parts(name: str) -> list[ModuleType]:
    """The file of this name from each folder that has one."""
    return [part for measurement in ALL if (part := measurement.part(name))]


def planner(command: str) -> ModuleType:
    if command not in COMMANDS:
        raise unknown("measurement", command, COMMANDS)
    return importlib.import_module(f"{COMMANDS[command].package}.plan")


def plan(command: str, lab: "Lab | None" = None, /, **given: object) -> Job:
    """Refuses bad input, and touches nothing."""
    from pqlab.config import lab as lab_file
    from pqlab.config import options

    module = planner(command)
    job: Job = module.plan(options.parse(module.Options, **given), lab or lab_file.find())
    return job
