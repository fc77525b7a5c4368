"""Ratios, claims and caveats, in words."""

import math

from pqlab.config.claims import Claim
from pqlab.model import metrics, units
from pqlab.model.records import Facts, Result
from pqlab.model.words import listed
from pqlab.stats.intervals import Interval

_PAST_TELLING = 100_000  # times


def ratio_text(interval: Interval) -> str:
    near_one = all(0.5 < ratio < 2 for ratio in (interval.value, interval.low, interval.high) if ratio)

    def number(ratio: float) -> str:
        return units.format_percent(ratio - 1, signed=True) if near_one else f"{ratio:.3g}×"

    if interval.low is None or interval.high is None or interval.low == interval.high:
        return number(interval.value)
    if math.isinf(interval.high):
        return f"{number(interval.value)} (unbounded)"
    return f"{number(interval.value)} ({number(interval.low)} to {number(interval.high)})"


def change_text(result: Result, ratio: float) -> str:
    """`8.0% slower`, or for a large change `2.1 times slower`."""
    size = units.format_percent(abs(ratio - 1)) if 0.5 < ratio < 2 else f"{max(ratio, 1 / ratio):.3g} times"
    return f"{size} {metrics.change_word(result, ratio)}"


def share_text(share: float | None) -> str:
    """The size of a change: `4.0%`, or for a large one `a factor of 3.2`."""
    if share is None or share > _PAST_TELLING:
        return "unknown"
    return units.format_percent(share) if share < 1 else f"a factor of {float(f'{1 + share:.2g}'):g}"


def gains_text(row: Result) -> str:
    """Which functions gained the time, if this row of a comparison is of a slowdown."""
    if why := row.details.get("why_no_gains"):
        return f"The functions that gained the time could not be sampled: {why.rstrip('.')}."
    if "gains" not in row.details:
        return ""
    if not row.details["gains"]:
        return "No one function was shown to have gained the time."
    named = [f"{gain['function']} {gain_text(gain)}" for gain in row.details["gains"]]
    return f"These functions gained the time, as a share of the earlier cost: {listed(named)}."


def gain_text(gain: Facts) -> str:
    """`+4.9% (+4.5% to +5.3%)`."""
    value, low, high = (units.format_percent(gain[key], signed=True) for key in ("value", "low", "high"))
    return value if gain["low"] == gain["high"] else f"{value} ({low} to {high})"


def demand(claim: Claim, unit: str | None = None) -> str:
    """What the claim asks for. With no unit, it is about a ratio."""
    if claim.within is not None:
        return f"The claim is within {claim.within * 100:g}%."
    limits = {"at least": claim.at_least, "at most": claim.at_most}
    parts = [
        f"{words} {units.format_value(limit.value, unit, digits=4) if unit else f'{limit.value:g}×'}"
        for words, limit in limits.items()
        if limit
    ]
    return f"The claim is {' and '.join(parts)}."


def caveats(*results: Result) -> list[str]:
    """What must be said wherever these results' numbers show."""
    said = []
    bounds = {result.bound for result in results}
    if bounds == {"link"} and len(results) > 1:
        said.append("The link was the limit, so this says little about CPU cost.")
    elif bounds == {"link"}:
        said.append("The link was the limit.")
    elif bounds == {"cpu"}:
        said.append("The CPU was the limit.")
    elif bounds != {None}:
        each = (f"{result.bound or 'unknown'} for {result.subject}" for result in results)
        said.append(f"The limit was: {', '.join(dict.fromkeys(each))}.")
    machines = dict.fromkeys(
        result.details["sampled_on"] for result in results if "sampled_on" in result.details
    )
    said += [f"It was sampled on {machine}." for machine in machines]
    return said + marks(*results)


def marks(*results: Result) -> list[str]:
    found = dict.fromkeys(mark for result in results for mark in result.marks)
    return [f"Note: {', '.join(found)}."] if found else []
