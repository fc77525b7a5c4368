"""Findings on a claim, and the rule that gives their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pqlab.config.claims import Claim
from pqlab.model import units
from pqlab.model.records import Facts, Provenance, Result
from pqlab.model.verdicts import Verdict, VerdictRow, rank, worst
from pqlab.model.words import result_name
from pqlab.stats import ratios
from pqlab.stats.intervals import Interval

Method = Literal["limit", "paired", "unpaired", "remeasured", "history", "exact"]

FASTER_GENERATOR = "More samples will not settle it, but a faster generator would."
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
        ordered = sorted(self.findings, key=lambda finding: -rank(finding.verdict))
        mixed = ordered[0].verdict != ordered[-1].verdict
        lines = list(dict.fromkeys(f"[{f.verdict}] {f.text}" if mixed else f.text for f in ordered))
        shown = max(_MOST_QUOTED, sum(finding.verdict != "holds" for finding in ordered))
        rest = [f"{len(lines) - shown} more hold."] if len(lines) > shown else []
        return "\n".join([*lines[:shown], *rest, *filter(None, [self.next_step])])

    @property
    def row(self) -> VerdictRow:
        return VerdictRow(self.claim.name, self.verdict, self.text, self.lacks_results)

    @property
    def record(self) -> Provenance:
        """For the run's report. Results go by name, since their ids change when a run is imported."""
        findings = [
            {
                "verdict": f.verdict,
                "text": f.text,
                "results": [result_name(r) for r in (f.result, f.against) if r],
            }
            for f in self.findings
        ]
        facts = {"name": self.claim.name, "verdict": self.verdict, "findings": findings, **self.terms}
        return Provenance("claim", str(self.claim), facts)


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
    low = 0 if reference and reference.is_lower_bound else interval.low
    return Interval(interval.value, low, math.inf if result.is_lower_bound else interval.high)


def margin_to_settle(claim: Claim, interval: Interval) -> float:
    """How narrow the interval would have to be, to settle the claim four times in five."""
    if claim.within and interval.may_be(1):
        return claim.within / ratios.POWER_TWO_LIMITS
    return min(abs(interval.value - claim.low), abs(interval.value - claim.high)) / ratios.POWER_ONE_LIMIT


def advice(
    claim: Claim, interval: Interval, count: int, noun: str, unseen: float = 0
) -> tuple[int | None, str]:
    """Roughly how many samples in all would settle an inconclusive claim, and a sentence on it.

    `unseen` is the part of the interval that no number of samples narrows, as a share of its value.
    """
    if interval.low is None or interval.high is None or count < 2:
        return None, "There is no interval: that takes at least 2 samples, and 5 or more are better."
    if math.isinf(interval.high):
        return None, f"The reference is too noisy to divide by. Measure several times as many {noun}."
    margin, wanted = (interval.high - interval.low) / 2, margin_to_settle(claim, interval)
    if claim.against and interval.low > 0:  # A ratio's interval is even in logarithms.
        margin = interval.log_margin
        wanted /= 1 if _may_be_equal(claim, interval) else interval.value
    shown = ""
    if claim.within is not None and (proven := max(interval.high - 1, 1 - interval.low)) < 0.5:
        shown = f" These samples do show that the two are within {units.format_percent(proven)}."
    fixed = unseen if claim.against else unseen * abs(interval.value)
    if fixed and wanted <= fixed:
        return None, (
            f"More {noun} are unlikely to settle it, because ±{units.format_percent(unseen)} of the interval"
            f" allows for how the machine differs from one run to the next.{shown}"
        )
    margin, wanted = (math.sqrt(max(each**2 - fixed**2, 0)) for each in (margin, wanted))
    needed = ratios.samples_needed(count, margin, wanted) if wanted > margin * 1e-4 else _HOPELESS
    if needed >= _HOPELESS:
        return (
            None,
            f"Even {_HOPELESS:,} {noun} would not settle it, with this noise so near the limit.{shown}",
        )
    needed = max(int(float(f"{needed:.2g}")), count + 1)
    premise = "if the two are equal" if _may_be_equal(claim, interval) else "if the estimate does not change"
    return needed, f"About {needed:,} {noun} in place of {count} should settle it, {premise}.{shown}"


def _may_be_equal(claim: Claim, interval: Interval) -> bool:
    return bool(claim.within) and interval.may_be(1)
