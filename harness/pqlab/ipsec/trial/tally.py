"""Gathers the trials of one measure of one scenario on one testbed into results. Pure."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pqlab.ipsec.outcome import EVIDENCE, Outcome, Reading
from pqlab.model import metrics, units
from pqlab.model.groups import grouped
from pqlab.model.records import Check, Facts, Notice, Point, Result, Sample
from pqlab.model.verdicts import Status
from pqlab.stats import clock
from pqlab.stats.intervals import with_samples

_SHORT, _STOLEN, _OTHER_WORK = 0.98, 0.02, 0.05
_SEQUENCE_DROPS = {
    "XfrmInStateSeqError": "that came twice, or too late for the replay window. Widen the layer's "
    "replay_window, or spread the load over several SAs with --tunnels.",
    "XfrmOutStateSeqError": 'because an SA ran out of sequence numbers. Add "esn" to the layer\'s esp.',
}
_DOUBTS = ("lower_bound", "short_rate")  # details that one trial passes on to the whole result


@dataclass
class TrialTally:
    blank: Result  # its main result, as it would be with no trial
    status: Status = "ok"
    reason: str | None = None
    trials: list[tuple[str, Outcome]] = field(default_factory=list)  # those that count, by pair_id
    checks: list[Check] = field(default_factory=list)
    clock_margin: float = 0

    def add(self, pair_id: str, outcome: Outcome) -> None:
        self.checks += outcome.checks
        if faults := [check.detail.rstrip(".") for check in outcome.checks if check.verdict == "fail"]:
            self.end("invalid", "; ".join(dict.fromkeys(faults)) + ".")
        elif self.status == "ok":
            self.trials.append((pair_id, outcome))

    def end(self, status: Status, reason: str) -> None:
        """It has no more trials. Those before it keep their samples, but give no figure."""
        self.status, self.reason = status, reason

    def results(self) -> Iterator[Result]:
        if self.status == "ok" and not self.trials:
            return
        every = [(pair_id, reading) for pair_id, outcome in self.trials for reading in outcome.readings]
        groups = grouped(every, lambda each: json.dumps([each[1].operation, each[1].metric, each[1].params]))
        levels = (outcome.evidence for _, outcome in self.trials)
        common = replace(
            self.blank,
            reason=self.reason or self.blank.reason,
            checks=tuple(self._merged_checks()),
            details=self._details(),
            evidence=min(levels, key=EVIDENCE.index, default="none"),
        )
        results = [_result(common, readings, self.clock_margin) for readings in groups.values()] or [common]
        if self._other_work(results[0]):
            results = [replace(r, details={**r.details, "disturbed": True}) for r in results]
        for result in results:
            if self.status == "ok":
                yield replace(result, status="ok", reason=None)
            else:
                yield replace(result, status=self.status, value=None, ci_low=None, ci_high=None, bound=None)

    def notices(self) -> Iterator[Notice]:
        """Say what held a result back, where the machine knows."""
        main = next(self.results(), self.blank)
        if sent_rate := main.details.get("short_rate"):
            sent, asked = (units.format_value(rate, "bit/s") for rate in (sent_rate, main.details["offered"]))
            yield Notice(
                f"{main.subject}: iperf3 sent only {sent} of the {asked} that were asked for. "
                "Such a trial gives no loss or jitter. Offer a lower load, or spread it over more --streams."
            )
        for place, count in main.details.get("kernel_drops", {}).items():
            node, _, counter = place.rpartition(": ")
            if counter in _SEQUENCE_DROPS:
                yield Notice(f"{main.subject}: {node} dropped {count:,} packets {_SEQUENCE_DROPS[counter]}")
        stolen = max((outcome.stolen for _, outcome in self.trials), default=0)
        other_work = self._other_work(main)
        causes = []
        if other_work:
            causes.append(f"other work on the machine took at least {other_work:.0%}")
        if _wanted_more(main) and stolen > max(_STOLEN, other_work / 2):
            causes.append(f"a hypervisor kept back up to {stolen:.0%}")
        if causes:
            what = "fell short of its model" if main.expected else "was held back"
            remedy = "Stop that work" if other_work else "Use a quieter machine"
            yield Notice(
                f"{main.subject} {what} while {' and '.join(causes)} of the CPU time. "
                f"{remedy} and measure again, or give the link a lower rate."
            )

    def _details(self) -> Facts:
        drops = sum((outcome.drops for _, outcome in self.trials), Counter[str]())
        return {**self.blank.details, **({"kernel_drops": dict(drops)} if drops else {})}

    def _other_work(self, main: Result) -> float:
        """The share of the CPU time that other programs took in the mean trial, if that held it back."""
        if not _wanted_more(main):
            return 0.0
        share = statistics.fmean(outcome.other_work for _, outcome in self.trials)
        return share if share > _OTHER_WORK and main.bound == "cpu" else 0.0

    def _merged_checks(self) -> Iterator[Check]:
        for name, cases in grouped(self.checks, lambda check: check.name).items():
            failed = [check for check in cases if check.verdict == "fail"]
            made = [check for check in cases if check.verdict == "pass"]
            telling = (failed or made or cases)[-1]
            # The algorithms differ by layer, and not by trial. For the rest, the last trial speaks.
            details = [c.detail for c in made] if name == "algorithms" and not failed else [telling.detail]
            yield replace(
                telling,
                passed=sum(check.passed for check in cases),
                total=sum(check.total for check in cases),
                detail="; ".join(dict.fromkeys(details)),
                platform=self.blank.platform,
                subject=self.blank.subject,
            )


def _wanted_more(main: Result) -> bool:
    """Whether it fell short of its model, or has none and so takes all the CPU time that it gets."""
    if not main.value:
        return False
    return main.value < _SHORT * main.expected if main.expected else main.bound == "cpu"


def _result(common: Result, readings: Sequence[tuple[str, Reading]], clock_margin: float) -> Result:
    last = readings[-1][1]
    doubts = {key: value for _, each in readings for key, value in each.details.items() if key in _DOUBTS}
    result = replace(
        common,
        operation=last.operation,
        metric=last.metric,
        unit=metrics.TABLE[last.metric].unit,
        params={**common.params, **last.params},
        expected=last.expected,
        bound=statistics.mode(reading.bound for _, reading in readings),
        series=tuple(
            Point(seq, x, y) for seq, (_, reading) in enumerate(readings) for x, y in reading.series
        ),
        details={**common.details, **last.details, **doubts},
    )
    result = with_samples(result, [Sample(reading.value, pair_id) for pair_id, reading in readings])
    if result.bound == "cpu" or (last.follows_clock and result.bound != "link"):
        result = clock.with_margin(result, clock_margin)
    if result.ci_low is None or result.ci_high is None:
        return result
    # A quantity that was 0 in some trial has no log scale. None can be negative, nor a share more than all.
    is_share = result.unit == "ratio" and all(reading.value <= 1 for _, reading in readings)
    most = 1 if is_share else math.inf
    return replace(result, ci_low=max(result.ci_low, 0.0), ci_high=min(result.ci_high, most))
