"""The names that commands take, each with a line about it. Listing them sets nothing up."""

from collections.abc import Callable
from pathlib import Path

from pqlab.builds import libraries
from pqlab.config import algorithms, claims, scenario
from pqlab.config.lab import Lab
from pqlab.ipsec.daemons import naming
from pqlab.microbench import platforms
from pqlab.runner import suite_plan
from pqlab.store import queries
from pqlab.store.database import Database
from pqlab.views import run_list

_LATEST_RUNS = 20


def topics(lab: Lab) -> dict[str, Callable[[], dict[str, str]]]:
    return {
        "algorithms": lambda: {family: " ".join(names) for family, names in algorithms.FAMILIES.items()},
        "builds": libraries.descriptions,
        "platforms": lambda: platforms.known(lab),
        "scenarios": scenario.descriptions,
        "daemons": lambda: dict(naming.DESCRIPTIONS),
        "suites": lambda: {name: suite_plan.describe(path) for name, path in suite_plan.shipped().items()},
        "claims": lambda: {name: _claim_names(path) for name, path in claims.shipped().items()},
    }


def _claim_names(path: Path) -> str:
    return "; ".join(claim.name for claim in claims.load(path))


def runs(db: Path, *, everything: bool) -> tuple[list[list[str]], int]:
    """The rows of the latest runs, oldest first, and the number of earlier ones."""
    if not db.exists():
        return [], 0
    with Database(db) as database:
        every = queries.runs(database, retracted_too=True)
        shown = every if everything else every[-_LATEST_RUNS:]
        return [run_list.row(database, run) for run in shown], len(every) - len(shown)
