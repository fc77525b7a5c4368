"""A run's plan, as `pqlab run --dry-run` prints it."""

from collections.abc import Iterable

from pqlab.model.records import Step
from pqlab.model.units import format_duration
from pqlab.views.terminal import print_table


def print_plan(steps: Iterable[tuple[Step, bool]], seconds: float, budget: float | None) -> None:
    """Each step comes with whether its estimate is a guess."""
    rows = [
        [
            step.name,
            step.place,
            format_duration(step.estimate) + (" (a guess)" if is_guess else ""),
            step.state,
        ]
        for step, is_guess in steps
    ]
    print_table(None, ["Test", "Where", "Estimate", "State"], rows)
    within = f", within a budget of {format_duration(budget)}" if budget else ""
    print(
        f"\nAbout {format_duration(seconds)}{within}. Platforms run side by side, and building comes on top."
    )
