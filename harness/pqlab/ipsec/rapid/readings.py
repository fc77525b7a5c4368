"""What the agents, the kernels and the link showed during a load. Pure."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab.config.rapid import Rapid
from pqlab.ipsec.outcome import Reading, judged, not_made
from pqlab.ipsec.rapid.gateway.kernel import OUTBOUND
from pqlab.ipsec.rapid.sniffer import SeenPeriod
from pqlab.ipsec.rapid.supply import CHECK
from pqlab.keys.base import KEY_BYTES
from pqlab.model.records import Check

OPERATION = "rekeying"
AgentCounts = Sequence[Counter[str]]  # of each end

_NO_SA = "XfrmInNoStates"
_UNSENT = ("XfrmOutNoStates", "XfrmOutStateInvalid", "XfrmOutStateExpired")  # The sender had no SA.
_REFUSED = ("XfrmInStateProtoError", "XfrmInStateSeqError")  # a wrong key, or taken for a replay
_CONTROL_SAS = OUTBOUND + 8  # The inbound ones are the current, one before it, and a few that wait.


def kernel_errors(xfrm_stat: str) -> Counter[str]:
    return Counter({name: int(count) for name, count in map(str.split, xfrm_stat.splitlines())})


@dataclass(frozen=True)
class Observed:
    settings: Rapid
    key_bytes: int
    link_loss: float
    load_seconds: float
    history: Sequence[AgentCounts]  # The first and the last are taken at rest, with the kernels' errors.
    periods: Sequence[SeenPeriod | None]  # of what each end sent

    def grown(self, name: str) -> float:
        """Over the load, at both ends together."""
        first, last = self.history[0], self.history[-1]
        return sum(now[name] - then[name] for then, now in zip(first, last, strict=True))

    @property
    def seconds(self) -> float:
        return self.grown("at") / 2

    def readings(self) -> list[Reading]:
        return [*self._periods(), *self._packets(), *self._keys(), *self._footprint()]

    def checks(self) -> list[Check]:
        most, allowed = self._most("sas"), self.settings.window + OUTBOUND + _CONTROL_SAS
        piled = [f"a kernel held {most} SAs, and at most {allowed} are allowed"] if most > allowed else []
        return [self._rotated(), judged("sas-bounded", piled, f"no kernel held more than {most} SAs")]

    def _rotated(self) -> Check:
        seen, changes = sum(period.seen for period in self.periods if period), self.grown("changes")
        said = f"the link showed {seen:,} new SPIs of the two hash chains, in {changes:,} changes"
        if seen:
            return judged(CHECK, [], said)
        if self.settings.data_per_key_bit or self.grown("stalls") or self.seconds < 20 * self.settings.rotate:
            return not_made(CHECK, "too few keys were changed while the load ran")
        return judged(CHECK, [said], "")

    def _periods(self) -> list[Reading]:
        expected = None if self.settings.data_per_key_bit else self.settings.rotate
        found = []
        for flow, period in zip(("forward", "reverse"), self.periods, strict=True):
            if period:
                details = {"keys": period.keys, "keys_seen": period.seen, "longest": period.longest}
                details |= {"waits_for_keys": self.grown("stalls")}
                reading = Reading(OPERATION, "key_period", period.mean, {"flow": flow}, details=details)
                found.append(replace(reading, expected=expected))
        return found

    def _packets(self) -> list[Reading]:
        unsent = sum(map(self.grown, _UNSENT))
        if not (sent := self.grown("sent_packets") + unsent):
            return []
        counts = {
            "deciphered": self.grown("received_packets"),
            "out_of_sync": self.grown(_NO_SA) + unsent,
            "refused": sum(map(self.grown, _REFUSED)),
        }
        counts["link_loss"] = max(sent - sum(counts.values()), 0)
        found = []
        for name, count in counts.items():
            expected = self.link_loss if name == "link_loss" and self.link_loss else None
            details = {"packets": count, "sent": sent}
            found.append(Reading(OPERATION, name, count / sent, expected=expected, details=details))
        return found

    def _keys(self) -> list[Reading]:
        resets = self.grown("resets")
        # Both ends move through one stream of control keys.
        bits = 8 * (self.grown("keys_spent") * self.key_bytes + self.grown("control_changes") / 2 * KEY_BYTES)
        details = {name: self.grown(name) for name in ("changes", "omitted", "made_up", "control_changes")}
        found = [
            Reading(OPERATION, "resets", resets, details=details),
            Reading(OPERATION, "key_rate", bits / self.seconds),
        ]
        if resets:
            found.append(Reading(OPERATION, "reset_time", self.grown("reset_seconds") / resets))
        if self.grown("changes"):
            # On a fixed period, keys go on being spent in the idle moments before and after the load.
            target = self.settings.data_per_key_bit
            ratio = 8 * self.grown("sent_bytes") / bits * (1 if target else self.seconds / self.load_seconds)
            found.append(Reading(OPERATION, "data_per_key_bit", ratio, expected=target))
        return found

    def _footprint(self) -> list[Reading]:
        """Of the end that has more. A leak shows in the series, and as a slope over its second half."""
        times = [counts[0]["at"] - self.history[0][0]["at"] for counts in self.history]
        found = []
        for name in ("sas", "memory"):
            values = [max(end[name] for end in counts) for counts in self.history]
            half = len(values) // 2
            growth = statistics.linear_regression(times[half:], values[half:]).slope if half > 1 else None
            series = list(zip(times, map(float, values), strict=True))
            found.append(Reading(OPERATION, name, max(values), series=series, details={"per_second": growth}))
        return found

    def _most(self, name: str) -> int:
        return max(end[name] for counts in self.history for end in counts)
