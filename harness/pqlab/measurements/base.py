"""What a measurement's folder gives. docs/architecture.md says how to add one."""

import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Protocol

from pqlab.model.checks import CheckType
from pqlab.model.kinds import Kind
from pqlab.model.metrics import Metric
from pqlab.model.params import Param
from pqlab.model.records import Check, Record, Result


@dataclass(frozen=True)
class Measurement:
    """A folder's `__init__.py` has one as `MEASUREMENT`, and imports nothing that is slow to load.

    The folder's other parts go by their file names, and each is imported only when it is needed:

    - `plan.py` has the model `Options`, and `plan(options, lab) -> Job`, if there is a command.
    - `sections.py` has `sections(page)`, which yields what the terminal, the report and a bundle show.
    - `method.py` has `sentences(page, results)`, for a bundle's paragraph of method.
    - `trials.py` has the kinds of trial that it adds to `pqlab tunnel`.
    - `repeat.py` has `repeats(published, results, own)`, for `pqlab verify --remeasure`.
    """

    package: str
    place: int  # in the list of commands, and in the report; the lowest comes first
    command: str | None = None
    help: str = ""
    rows: Sequence[Kind | Metric | Param | CheckType] = ()  # that it adds to the model's tables

    def part(self, name: str) -> ModuleType | None:
        module = f"{self.package}.{name}"
        return importlib.import_module(module) if importlib.util.find_spec(module) else None


class RunContext(Protocol):
    """What a job may know of the run that it is a part of."""

    seed: int

    @property
    def folder(self) -> Path: ...

    def standing_failure(self, build_id: str, subject: str) -> Check | None: ...


class Job(ABC):
    """Work that has been planned: its input is known to be good, and nothing has been touched yet."""

    @abstractmethod
    def records(self, run: RunContext) -> Iterator[Record]:
        """Takes its locks, and measures. Each record is stored as it is yielded."""

    def fruitless(self, results: Sequence[Result], checks: Sequence[Check]) -> list[str]:
        """What was asked for by name, and yielded nothing. That is a failure."""
        return []


@dataclass(frozen=True)
class Repeat:
    """Published results, and the jobs that measure them again here, or why there are none."""

    results: Sequence[Result]
    jobs: Sequence[Job] | str
