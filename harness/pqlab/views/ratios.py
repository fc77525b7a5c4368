"""One result set against another: their ratio, whether it is a tie, and whether they did the same work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pqlab.analysis import verdicts
from pqlab.model import comparable, metrics, params
from pqlab.model.key import SETTING
from pqlab.model.records import OMISSIONS
from pqlab.model.words import joined
from pqlab.stats import ratios
from pqlab.stats.intervals import Interval
from pqlab.views.entries import Entry
from pqlab.views.multiples import as_change, with_margin
from pqlab.views.tables import Amount, Text

_LAYOUT_LUCK = 0.01  # Two executables of the same code can differ by this much, however long they are timed.
_FROM_ELSEWHERE = ("imported", "published")


@dataclass(frozen=True)
class Ratio:
    """`top` ÷ `bottom`. Both are above zero, and in one unit."""

    top: Entry
    bottom: Entry

    @property
    def sides(self) -> list[Entry]:
        return [self.top, self.bottom]

    @cached_property
    def interval(self) -> Interval:
        results = self.top.result, self.bottom.result
        return verdicts.opened(ratios.of_results(*results), *results)

    @property
    def verdict(self) -> str:
        """`faster`, `slower` or `tie`, or nothing where there is no sound interval to tell by."""
        (low, high), result = self.interval.ends, self.top.result
        if result.is_disturbed or self.bottom.result.is_disturbed or self.interval.low is None:
            return ""
        is_timed = not result.testbed and metrics.is_cost(result) and result.unit in ("cycles", "s")
        if low <= 1 <= high or (is_timed and abs(self.interval.value - 1) < _LAYOUT_LUCK):
            return "tie" if low > 0 and math.isfinite(high) else ""
        return metrics.change_word(result, self.interval.value)

    @property
    def unlike(self) -> list[str]:
        """Each way in which the two did not do the same work, or are not known to have."""
        top, bottom = self.top.result, self.bottom.result
        work = comparable.work(top) | comparable.work(bottom)
        found = []
        for key in (key for key in top.key.differences(bottom.key) if key in work):
            sides = [
                params.describe(key, r.params[key]) if key in r.params else f"no {key} given"
                for r in (top, bottom)
            ]
            found.append(f"{sides[0]} against {sides[1].removeprefix(f'{key} ')}")
        for key in (*SETTING, "generator"):
            own, other = getattr(top, key), getattr(bottom, key)
            if own and other and own != other:
                found.append(f"{key.replace('_', ' ')} {own} against {other}")
        is_timed_here = all(not r.testbed and r.origin == "measured" for r in (top, bottom))
        if is_timed_here and ("unseen_margin" in top.details) != ("unseen_margin" in bottom.details):
            found.append("one was timed with no check for a shared core")
        for key, what in OMISSIONS.items():
            if len(lax := [r for r in (top, bottom) if key in r.omissions]) == 1:
                found.append(f"{lax[0].build} leaves out {what}")
        if top.origin == bottom.origin and top.origin in _FROM_ELSEWHERE:
            found.append(f"both were {top.origin}, so what each measured is not known")
        return found

    def cell(self, note: str = "") -> Text:
        low, high = self.interval.low, self.interval.high
        bounds = "no interval" if low is None or high is None else "exact" if low == high else ""
        said = joined(bounds, note, "not the same work" if self.unlike else "")
        return multiple_cell(self.interval, self.sides, badge=self.verdict, note=said)


def multiple_cell(interval: Interval, of: Sequence[Entry], **look: Any) -> Text:
    """`1.25× ±1.1%`."""
    return Text(with_margin(interval), of, amounts=[Amount.of(interval, "×")], **look)


def change_cell(interval: Interval, of: Sequence[Entry], **look: Any) -> Text:
    """`+25% (+24% to +26%)`. A CSV has it as a multiple."""
    return Text(as_change(interval), of, amounts=[Amount.of(interval, "×")], **look)
