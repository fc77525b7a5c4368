"""How long a run's steps will take, and which of them fit into its budget."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab.model.records import Step
from pqlab.store import steps
from pqlab.store.database import Database

NO_TIME = "The time budget had no room for it."


@dataclass(frozen=True)
class Slot:
    step: Step
    lane: str | None  # Platforms' lanes run side by side. The steps with none come after them all.
    is_guess: bool = True  # whether the estimate is the suite's, for want of an earlier run


def estimated(db: Database, slots: Sequence[Slot]) -> list[Slot]:
    """The lower median, since a first night also builds."""
    return [
        Slot(replace(slot.step, estimate=statistics.median_low(past)), slot.lane, is_guess=False)
        if (past := steps.past_seconds(db, slot.step))
        else slot
        for slot in slots
    ]


def seconds(slots: Sequence[Slot]) -> float:
    """Of the steps that are still to run."""
    lanes: dict[str | None, float] = defaultdict(float)
    for slot in slots:
        lanes[slot.lane] += slot.step.estimate if slot.step.state == "planned" else 0
    last = lanes.pop(None, 0)
    return max(lanes.values(), default=0) + last


def fitted(db: Database, slots: Sequence[Slot], budget: float) -> list[Slot]:
    """Whatever has waited longest for its turn is taken first, so that a few short nights cover it all."""

    def priority(index: int) -> tuple[bool, int]:
        return slots[index].step.is_optional, steps.last_turn(db, slots[index].step)

    taken: dict[int, Slot] = {}
    for index in sorted(range(len(slots)), key=priority):
        slot = slots[index]
        if slot.step.is_optional and not slot.step.is_finished and seconds([*taken.values(), slot]) > budget:
            slot = replace(slot, step=replace(slot.step, state="left out", message=NO_TIME))
        taken[index] = slot
    return [taken[index] for index in sorted(taken)]
