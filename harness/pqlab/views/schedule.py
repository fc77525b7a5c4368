"""A run's plan, as `pqlab run --dry-run` prints it."""

from collections.abc import Iterable

from pqlab.model.records import Step
from pqlab.views.terminal import print_table


def print_plan(steps: Iterable[tuple[Step, bool]], seconds: float, budget: float | None) -> None:
    """Each step comes with whether its estimate is a guess."""
    rows = [
        [step.name, step.place, _duration(step.estimate) + (" (a guess)" if is_guess else ""), step.state]
        for step, is_guess in steps
    ]
    print_table(None, ["Test", "Where", "Estimate", "State"], rows)
    within = f", within a budget of {_duration(budget)}" if budget else ""
    print(f"\nAbout {_duration(seconds)}{within}. Platforms run side by side, and building comes on top.")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
