"""Finds the suites that a user named, with their variables and their steps, before a run is begun."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robot.api import TestSuite
from robot.errors import DataError

from pqlab.builds import cache
from pqlab.config import files
from pqlab.config.lab import Lab
from pqlab.ipsec import testbeds as known_testbeds
from pqlab.microbench import platforms
from pqlab.model import units
from pqlab.model.errors import InputError, unknown
from pqlab.model.records import Facts, Step
from pqlab.runner import schedule
from pqlab.runner.listeners import step_name
from pqlab.runner.schedule import Slot
from pqlab.store import queries, steps
from pqlab.store.database import Database

NIGHTLY = "nightly"
ONCE = ("tunnel", "once")  # Tests with these tags run once, after those of every platform.
_ALWAYS, _ESTIMATE = "always", "estimate:"  # tags: no budget leaves it out; its length, until it has run
_USUAL_ESTIMATE = "1min"


@dataclass(frozen=True)
class Suites:
    paths: Sequence[Path]
    variables: Mapping[str, str]
    lab: Lab
    platforms: Sequence[str] = ()
    testbeds: Sequence[str] = ()
    budget: float | None = None
    label: str | None = None
    resumes: int | None = None  # the run that it goes on with

    @property
    def facts(self) -> Facts:
        where = {"platforms": list(self.platforms), "testbeds": list(self.testbeds)}
        return {"suites": list(map(_name, self.paths)), "variables": dict(self.variables), **where}


def shipped() -> dict[str, Path]:
    return files.shipped_names("suites", ".robot") | files.shipped_names("suites/studies", ".robot")


def describe(path: Path) -> str:
    return str(parse([path]).doc).partition("\n")[0]


def plan(
    names: Sequence[str],
    lab: Lab,
    settings: Sequence[str] = (),
    on: Sequence[str] = (),
    testbeds: Sequence[str] = (),
    budget: str | None = None,
) -> Suites:
    """For the suite `nightly`, the lab file gives what the arguments leave out."""
    paths = list(dict.fromkeys(files.find("suite", name, shipped()) for name in names))
    declared = {_normal(name): name for name in _variables_of(parse(paths))}
    seconds, label, variables = None if budget is None else units.parse_seconds(budget), None, {}
    if seconds == 0:
        raise InputError("the budget must be above zero.")
    if any(path.stem == NIGHTLY for path in paths):
        night = lab.nightly
        on = on or night.platforms or list(lab.machine)
        ours = [name for name, table in lab.testbed.items() if not table.ends]  # Others take no scenario.
        testbeds = testbeds or night.testbeds or ours
        seconds, label = seconds or night.budget, NIGHTLY
        try:
            variables = _variables([f"{name}={value}" for name, value in night.set.items()], declared)
        except InputError as error:
            raise InputError(f"{lab.path}, nightly, set: {error}") from None
    variables |= _variables(settings, declared)
    for name in testbeds:
        known_testbeds.find(name, lab)
    as_given = {platforms.find(name, lab).name: name for name in on}
    return Suites(paths, variables, lab, list(as_given.values()), testbeds, seconds, label)


def resumed(db: Database, asked: Suites, *, exactly: bool) -> Suites | None:
    """The last run of these suites, as it was begun; None if it is complete. `exactly`: as they are asked."""
    names = asked.facts["suites"]
    run_id = steps.last_run_of(db, names)
    if run_id is None:
        raise InputError(f"{db.path}: it has no run of {' and '.join(names)} to resume.")
    run = queries.find_run(db, str(run_id))
    if run.state == "complete":
        return None
    [facts] = [part.facts for part in queries.provenance(db, run) if part.name == "suites"]
    if exactly and facts != asked.facts:
        raise InputError(
            f"run {run_id} was begun with other settings. A resumed run keeps its settings, so leave out"
            " --set, --platform and --testbed."
        )
    own = {key: facts[key] for key in ("variables", "platforms", "testbeds")}
    return replace(asked, resumes=run_id, **own)


def slots(db: Database, suites: Suites) -> list[Slot]:
    """Each test in each of its places, with its estimate, fitted into the budget."""
    found = schedule.estimated(db, _listed(suites))
    if suites.resumes:
        stored = steps.of_run(db, suites.resumes)
        if [(s.name, s.place) for s in stored] != [(slot.step.name, slot.step.place) for slot in found]:
            raise InputError(f"the suite's tests have changed since run {suites.resumes}. Begin a new run.")
        found = [
            replace(slot, step=step if step.is_finished else replace(slot.step, step_id=step.step_id))
            for slot, step in zip(found, stored, strict=True)
        ]
    return schedule.fitted(db, found, suites.budget) if suites.budget else found


def parse(paths: Sequence[Path]) -> Any:
    for path in paths:
        if path.is_file() and path.stat().st_size > files.MAX_BYTES:
            raise InputError(f"{path}: the file is over the limit of {files.MAX_BYTES:,} bytes.")
    try:
        return TestSuite.from_file_system(*paths)
    except DataError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None


def runs_once(test: Any) -> bool:
    return any(test.tags.match(tag) for tag in ONCE)


def _listed(suites: Suites) -> list[Slot]:
    lanes = [platforms.find(name, suites.lab).name for name in suites.platforms] or [platforms.DEFAULT]
    found = []
    for test in parse(suites.paths).all_tests:
        guesses = [tag.removeprefix(_ESTIMATE) for tag in test.tags if tag.startswith(_ESTIMATE)]
        step = Step(
            name=step_name(test),
            place=", ".join(suites.testbeds if test.tags.match("tunnel") else lanes) or platforms.DEFAULT,
            settings=cache.digest(suites.variables),
            estimate=units.parse_seconds(guesses[0] if guesses else _USUAL_ESTIMATE),
            is_optional=not test.tags.match(_ALWAYS),
        )
        found += [Slot(step, None)] if runs_once(test) else [Slot(replace(step, place=p), p) for p in lanes]
    return found


def _name(path: Path) -> str:
    """The same from any folder, and after an upgrade."""
    return path.stem if path in shipped().values() else str(path.resolve())


def _variables(settings: Sequence[str], declared: Mapping[str, str]) -> dict[str, str]:
    variables = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f'--set takes NAME=VALUE, not "{setting}".')
        if _normal(name) not in declared:
            raise unknown("suite variable", name, declared.values())
        variables[declared[_normal(name)]] = value
    return variables


def _variables_of(suite: Any) -> list[str]:
    own = [variable.name[2:-1] for variable in suite.resource.variables]
    return own + [name for child in suite.suites for name in _variables_of(child)]


def _normal(name: str) -> str:
    """As Robot compares names."""
    return name.casefold().replace(" ", "").replace("_", "")
