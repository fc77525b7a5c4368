"""A batch of set-ups, with what it cost the responder and what went wrong on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.ipsec.daemons.bulk import Burst
from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.outcome import Outcome, Reading, judged, not_made
from pqlab.ipsec.trial import daemon_usage
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.daemon_usage import DaemonUsage

USUAL_CONCURRENCY = 16  # below the 30 half-open SAs at which strongSwan asks for cookies
_STEADY_SHARE = 0.9


@dataclass(frozen=True)
class SetUpBatch:
    burst: Burst
    responder: DaemonUsage
    cookies: int
    retransmissions: int

    @property
    def steady(self) -> Burst:
        """Without the wait for lost messages at its end, in which the responder has nothing to do."""
        return self.burst.before_a_stall or self.burst

    @property
    def is_overrun(self) -> bool:
        """Whether a set-up failed, or many had to wait for a lost message."""
        return self.burst.done < self.burst.asked or self.steady.done < _STEADY_SHARE * self.burst.asked


def set_up(context: TrialContext, bulk: Bulk, concurrency: int) -> SetUpBatch:
    """Of the innermost layer. Its tunnels stay up, and `Bulk.proven` has yet to see them."""
    responder = context.layout.spans[-1].nodes[1]
    earlier, before = bulk.setbacks(), daemon_usage.read(context, responder)
    burst = bulk.set_up(concurrency)
    spent, now = daemon_usage.read(context, responder) - before, bulk.setbacks()
    return SetUpBatch(
        burst, spent, now.cookies - earlier.cookies, now.retransmissions - earlier.retransmissions
    )


def add_responder_time(outcome: Outcome, operation: str, batches: Sequence[SetUpBatch]) -> None:
    """Of batches that have been proven."""
    spent = sum((batch.responder for batch in batches[1:]), batches[0].responder)
    add_time_for_each(outcome, operation, spent, sum(batch.burst.done for batch in batches))


def add_time_for_each(outcome: Outcome, operation: str, spent: DaemonUsage, done: int) -> None:
    """`spent` is what the responder spent on this many set-ups, which have been proven."""
    outcome.checks.append(judged("set-ups", [], "both ends hold each tunnel that was counted"))
    if spent.is_precise:
        outcome.readings.append(Reading(operation, "responder_time", spent.busy / done, follows_clock=True))
    else:
        why = "the responder's kernel counts CPU time only in steps of 10 ms, and there were too few of them"
        outcome.checks.append(not_made("responder-time", why))


def setbacks(operation: str, batches: Sequence[SetUpBatch]) -> list[Reading]:
    asked = sum(batch.burst.asked for batch in batches)
    counts = {
        "cookies": sum(batch.cookies for batch in batches),
        "retransmissions": sum(batch.retransmissions for batch in batches),
        "failures": asked - sum(batch.burst.done for batch in batches),
    }
    return [
        Reading(operation, metric, count / asked, details={"count": count, "set_ups": asked})
        for metric, count in counts.items()
    ]
