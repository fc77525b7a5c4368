"""The run that keywords record into."""

import atexit
import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

from robot.api import SkipExecution
from robot.libraries.BuiltIn import BuiltIn

from pqlab import measurements
from pqlab.config import lab as lab_file
from pqlab.config.claims import Claim
from pqlab.config.options import split
from pqlab.model import comparable
from pqlab.model.records import Result
from pqlab.runner.progress import show_progress
from pqlab.runner.session import JobResult, Session, open_session, shared
from pqlab.store.database import DEFAULT_PATH
from pqlab.views.terminal import figure


def session() -> Session:
    """The run of `pqlab run`, or else one of our own, which ends with the process."""
    show_progress()
    return shared() or _own_session()


@functools.cache
def _own_session() -> Session:
    ending = contextlib.ExitStack()
    atexit.register(ending.close)
    path = Path(variable("PQLAB_DB") or DEFAULT_PATH)
    return ending.enter_context(open_session(path, label=variable("PQLAB_LABEL")))


def lab() -> lab_file.Lab:
    return lab_file.find(variable("PQLAB_LAB"))


def measure(command: str, /, **options: object) -> JobResult:
    job = measurements.plan(command, lab(), **options)
    return session().measure(job)


def names(arguments: Sequence[str]) -> list[str]:
    """Each of a keyword's arguments may have several, with commas."""
    return [name for argument in arguments for name in split(argument)]


def variable(name: str) -> str | None:
    value = BuiltIn().get_variable_value(f"${{{name}}}")
    return None if value is None else str(value)


def listed(name: str) -> list[str]:
    """The values of `pqlab run`'s repeatable options: PLATFORMS or TESTBEDS. Empty if none was given."""
    return [str(value) for value in BuiltIn().get_variable_value(f"${{PQLAB_{name}}}", [])]


def narrowed(claim: Claim) -> Claim:
    """In a parallel run, a test judges its own platform: the others are still being measured."""
    platform = variable("PQLAB_PLATFORM")
    return claim.model_copy(update={"of": {"platform": platform, **claim.of}}) if platform else claim


def judge(results: Sequence[Result]) -> None:
    """Log the results. Fail the test if one is invalid or failed; skip it if all were skipped."""

    def name(result: Result) -> str:
        return " ".join(
            filter(None, [comparable.title(result), result.build, result.operation, result.metric])
        )

    BuiltIn().log("\n".join(f"{name(result)}: {figure(result)}" for result in results))
    bad = [result for result in results if result.is_broken]
    if bad:
        raise AssertionError(
            "\n".join(dict.fromkeys(f"{comparable.title(r)} is {r.status}: {r.reason}" for r in bad))
        )
    if results and all(result.status == "skipped" for result in results):
        raise SkipExecution(results[0].reason or "")
