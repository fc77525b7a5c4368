"""Runs Robot Framework suites into one run."""

import io
import json
import math
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robot.api import ExecutionResult
from robot.rebot import rebot
from robot.run import run as run_robot

from pqlab.files import outputs
from pqlab.microbench import platforms
from pqlab.model.errors import ExitStatus, InputError, PqlabError, full_disk, is_full_disk
from pqlab.model.records import Provenance
from pqlab.runner import listeners, parallel, suite_plan
from pqlab.runner.session import Session
from pqlab.runner.suite_plan import ONCE, Suites
from pqlab.store import steps

_ROBOT_BAD_DATA, _ROBOT_STOPPED = 252, 253
_LEAST_ROOM = 100_000  # bytes. A disk with less is why Robot could not write.


def run(session: Session, suites: Suites) -> ExitStatus:
    """Robot's log goes in the run's folder."""
    planned = [slot.step for slot in suite_plan.slots(session.db, suites)]
    with session.db.transaction():
        session.record([Provenance("job", "suites", suites.facts)])
        steps.save(session.db, session.run_id, planned)
    outputs.make_folder(session.folder)
    session.share()
    os.environ[listeners.DEADLINE_VARIABLE] = str(time.monotonic() + (suites.budget or math.inf))
    try:
        teardown_failed = _has_failed_teardown(_outcome(_run_everywhere(session, suites)))
    except PqlabError:
        if shutil.disk_usage(session.folder).free < _LEAST_ROOM:
            raise full_disk(session.folder) from None
        raise
    ended = steps.of_run(session.db, session.run_id)
    if any(step.state == "planned" for step in ended):
        raise PqlabError("Robot Framework stopped before its last test. What was measured is stored.")
    statuses = [step.exit_status for step in ended if step.exit_status]
    if teardown_failed:
        statuses.append(ExitStatus.FAILED)
    return ExitStatus.worst(statuses)


def _run_everywhere(session: Session, suites: Suites) -> Path:
    output = session.folder / "output.xml"
    once = list(map(suite_plan.runs_once, suite_plan.parse(suites.paths).all_tests))
    if len(suites.platforms) < 2 or all(once):
        return _run_here(session, suites, output.name)
    own = {
        platforms.find(name, suites.lab).name: _variable_file(
            session, replace(suites, platforms=[name]), alone=True
        )
        for name in suites.platforms
    }
    parts = [parallel.run(suites.paths, own, ONCE, session.folder)]
    _outcome(parts[0])
    if any(once):
        parts.append(_run_here(session, suites, "once.xml", include=ONCE, log=None))
    rebot(*parts, outputdir=str(session.folder), output=output.name, report=None, stdout=io.StringIO())
    for part in parts:
        part.unlink()
    return output


def _has_failed_teardown(suite: Any) -> bool:
    """That fails a suite's tests after their steps have been stored."""
    return bool(suite.has_teardown and suite.teardown.failed) or any(map(_has_failed_teardown, suite.suites))


def _outcome(output: Path) -> Any:
    """Robot's result. What ends the whole run is raised."""
    suite = ExecutionResult(output).suite
    messages = [test.message for test in suite.all_tests if test.failed]
    if any(map(listeners.was_signalled, messages)):
        raise KeyboardInterrupt
    for message in filter(is_full_disk, messages):
        raise full_disk(message.partition("device: ")[2].strip("'") or output.parent)
    return suite


def _run_here(session: Session, suites: Suites, output: str, **options: object) -> Path:
    status = run_robot(
        *suites.paths,
        variablefile=[str(_variable_file(session, suites))],
        outputdir=str(session.folder),
        output=output,
        report=None,
        console="none",
        listener=[listeners.Progress(), listeners.Steps()],
        **options,
    )
    if status == _ROBOT_BAD_DATA:
        raise InputError("Robot Framework could not read the suites.")
    if status == _ROBOT_STOPPED:
        raise KeyboardInterrupt
    if status > _ROBOT_STOPPED:
        raise PqlabError("Robot Framework ended early. What was measured is stored.")
    return session.folder / output


def _variable_file(session: Session, suites: Suites, *, alone: bool = False) -> Path:
    """`alone` is for the process of one platform among several."""
    platform = platforms.find(suites.platforms[0], suites.lab).name if alone else None
    path = session.folder.absolute() / (f"variables-{platform}.json" if alone else "variables.json")
    ours: dict[str, Sequence[str] | None] = {
        "PQLAB_PLATFORMS": suites.platforms,
        "PQLAB_TESTBEDS": suites.testbeds,
        "PQLAB_PLATFORM": platform,
        "PQLAB_LAB": str(suites.lab.path.absolute()) if suites.lab.path.exists() else None,
    }
    outputs.write(path, json.dumps({**suites.variables, **ours}))
    return path
