"""The run that keywords record into."""

import atexit
import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

from robot.api import SkipExecution
from robot.libraries.BuiltIn import BuiltIn

from pqlab.config.claims import Claim
from pqlab.lab.progress import show_progress
from pqlab.lab.session import Session, open_session, shared
from pqlab.records import Result
from pqlab.report.terminal import figure
from pqlab.stats import comparable
from pqlab.store.database import DEFAULT_PATH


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


def split(names: str) -> list[str]:
    """A keyword's list argument, written with commas."""
    return [name.strip() for name in names.split(",") if name.strip()]


def judge(results: Sequence[Result]) -> None:
    """Log the results. Fail the test if one is invalid or failed; skip it if all were skipped."""

    def name(result: Result) -> str:
        return " ".join(
            filter(None, [comparable.title(result), result.build, result.operation, result.metric])
        )

    BuiltIn().log("\n".join(f"{name(result)}: {figure(result)}" for result in results))
    bad = [result for result in results if result.status in ("invalid", "failed")]
    if bad:
        raise AssertionError(
            "\n".join(dict.fromkeys(f"{comparable.title(r)} is {r.status}: {r.reason}" for r in bad))
        )
    if results and all(result.status == "skipped" for result in results):
        raise SkipExecution(results[0].reason or "")
