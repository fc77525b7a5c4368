"""Verdicts, the rule that gives them, and the words for them."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pqlab import metrics, units
from pqlab.config.claims import Claim
from pqlab.records import Facts, Provenance, Result
from pqlab.stats import comparable, ratios
from pqlab.stats.intervals import Interval

Verdict = Literal["holds", "inconclusive", "fails"]
Method = Literal["limit", "paired", "unpaired", "remeasured", "history", "exact"]

FASTER_GENERATOR = "More samples will not settle it, but a faster generator would."
_BEST_FIRST: tuple[Verdict, ...] = ("holds", "inconclusive", "fails")
_SAID_APART = ("source", "version", "core")  # params that the build, the title and the counter tell
_MOST_QUOTED = 8
_HOPELESS = 100_000  # samples


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The verdict on one selected result, or on the lack of any."""

    verdict: Verdict
    text: str
    result: Result | None = None
    against: Result | None = None
    method: Method | None = None
    interval: Interval | None = None  # of the value for a limit, and else of the ratio
    samples_needed: int | None = None
    is_missing: bool = False  # The run lacks a result, such as `against`. No option lets that pass.
    basis: str = ""  # of a change since the baseline: where its interval comes from, or why it has none
    resolution: float | None = None  # the smallest such change that would have been sure
    changed: Sequence[str] = ()  # in the build and the machine, since the baseline


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    findings: Sequence[Finding]
    next_step: str = ""
    terms: Facts = field(default_factory=dict)  # what it takes to judge a regression claim again

    @property
    def lacks_results(self) -> bool:
        return any(finding.is_missing for finding in self.findings)

    @property
    def verdict(self) -> Verdict:
        return worst(finding.verdict for finding in self.findings)

    @property
    def text(self) -> str:
        """A line for each finding, the worst first."""
        ordered = sorted(self.findings, key=lambda finding: -_BEST_FIRST.index(finding.verdict))
        mixed = ordered[0].verdict != ordered[-1].verdict
        lines = list(dict.fromkeys(f"[{f.verdict}] {f.text}" if mixed else f.text for f in ordered))
        shown = max(_MOST_QUOTED, sum(finding.verdict != "holds" for finding in ordered))
        rest = [f"{len(lines) - shown} more hold."] if len(lines) > shown else []
        return "\n".join([*lines[:shown], *rest, *filter(None, [self.next_step])])

    @property
    def record(self) -> Provenance:
        """For the run's report. Results go by name, since their ids change when a run is imported."""
        findings = [
            {"verdict": f.verdict, "text": f.text, "results": [name(r) for r in (f.result, f.against) if r]}
            for f in self.findings
        ]
        facts = {"name": self.claim.name, "verdict": self.verdict, "findings": findings, **self.terms}
        return Provenance("claim", str(self.claim), facts)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_BEST_FIRST.index)


def decide(claim: Claim, interval: Interval) -> Verdict:
    """It holds if the whole interval satisfies the claim, and fails if none of it does."""
    if interval.low is None or interval.high is None:
        return "inconclusive"
    slack = abs(interval.value) * 1e-12  # An exact 1.05 must not miss a limit of 1.05 by rounding.
    if claim.low - slack <= interval.low and interval.high <= claim.high + slack:
        return "holds"
    return (
        "fails" if interval.high + slack < claim.low or interval.low - slack > claim.high else "inconclusive"
    )


def is_lower_bound(result: Result) -> bool:
    """The generator gave out before the device did."""
    return bool(result.details.get("lower_bound"))


def disturbance(*results: Result) -> str | None:
    """Why no verdict can rest on these results, if one of them was disturbed."""
    runs = dict.fromkeys(f"run {result.run_id}" for result in results if result.is_disturbed)
    if not runs:
        return None
    return f"Other work shared the core in {' and '.join(runs)}, so this settles nothing. Measure it again."


def opened(interval: Interval, result: Result, reference: Result | None = None) -> Interval:
    """The interval, with no end on the side that a lower bound leaves unknown."""
    if interval.low is None:
        return interval
    low = 0 if reference and is_lower_bound(reference) else interval.low
    return Interval(interval.value, low, math.inf if is_lower_bound(result) else interval.high)


def margin_to_settle(claim: Claim, interval: Interval) -> float:
    """How narrow the interval would have to be, to settle the claim four times in five."""
    if _may_be_equal(claim, interval):
        return (claim.within or 0) / ratios.POWER_TWO_LIMITS
    return min(abs(interval.value - claim.low), abs(interval.value - claim.high)) / ratios.POWER_ONE_LIMIT


def advice(claim: Claim, interval: Interval, count: int, noun: str) -> tuple[int | None, str]:
    """Roughly how many samples in all would settle an inconclusive claim, and a sentence on it."""
    if interval.low is None or interval.high is None or count < 2:
        return None, "There is no interval: that takes at least 2 samples, and 5 or more are better."
    if math.isinf(interval.high):
        return None, f"The reference is too noisy to divide by. Measure several times as many {noun}."
    margin, wanted = (interval.high - interval.low) / 2, margin_to_settle(claim, interval)
    if claim.against and interval.low > 0:  # A ratio's interval is even in logarithms.
        margin = math.log(interval.high / interval.low) / 2
        wanted /= 1 if _may_be_equal(claim, interval) else interval.value
    needed = ratios.samples_needed(count, margin, wanted) if wanted > margin * 1e-4 else _HOPELESS
    shown = ""
    if claim.within is not None and (proven := max(interval.high - 1, 1 - interval.low)) < 0.5:
        shown = f" The margin that these do show is {units.format_percent(proven)}."
    if needed >= _HOPELESS:
        return (
            None,
            f"Even {_HOPELESS:,} {noun} would not settle it, with this noise so near the limit.{shown}",
        )
    needed = max(int(float(f"{needed:.2g}")), count + 1)
    premise = "if the two are equal" if _may_be_equal(claim, interval) else "if the estimate stays"
    return needed, f"About {needed:,} {noun} in place of {count} should settle it, {premise}.{shown}"


def describe_param(key: str, value: object) -> str:
    if key in ("rate", "load") and isinstance(value, int | float):
        return f"{key} {units.format_value(value, 'bit/s')}"
    if key in ("delay", "jitter", "rotate", "loss") and isinstance(value, int | float):
        return f"{key} {units.format_value(value, 'ratio' if key == 'loss' else 's')}"
    return f"{key} {value if isinstance(value, str) else json.dumps(value)}"


def name(result: Result) -> str:
    params = [describe_param(key, value) for key, value in result.params.items() if key not in _SAID_APART]
    what = " ".join(filter(None, [comparable.title(result), result.operation, result.metric]))
    return f"{what} ({', '.join(filter(None, [result.build, result.place, *params]))})"


def ratio_text(interval: Interval) -> str:
    near_one = all(0.5 < ratio < 2 for ratio in (interval.value, interval.low or 1, interval.high or 1))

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
    if share is None or share > _HOPELESS:
        return "unknown"
    return units.format_percent(share) if share < 1 else f"a factor of {float(f'{1 + share:.2g}'):g}"


def figure(result: Result) -> str:
    unit = "×" if metrics.of(result).group == "multiple" else result.unit
    return units.format_estimate(result.value or 0, result.ci_low, result.ci_high, unit)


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
    if bounds == {"link"}:
        said.append(
            "The link was the limit" + ", so this says little about CPU cost" * (len(results) > 1) + "."
        )
    elif bounds == {"cpu"}:
        said.append("The CPU was the limit.")
    elif bounds != {None}:
        each = (f"{result.bound or 'unknown'} for {result.subject}" for result in results)
        said.append(f"The limit was: {', '.join(dict.fromkeys(each))}.")
    return said + marks(*results)


def marks(*results: Result) -> list[str]:
    lacking = {"partial": "partial evidence", "none": "no evidence"}
    origins = [result.origin for result in results if result.origin != "measured"]
    bounds = ["a lower bound" for result in results if is_lower_bound(result)]
    found = dict.fromkeys(
        [*origins, *bounds, *(lacking[r.evidence] for r in results if r.evidence in lacking)]
    )
    return [f"Note: {', '.join(found)}."] if found else []


def _may_be_equal(claim: Claim, interval: Interval) -> bool:
    return bool(claim.within) and (interval.low or 0) <= 1 <= (interval.high or 0)
