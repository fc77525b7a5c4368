"""A scenario's layers, up for one trial, and the watch that is kept on them."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from pqlab.hosts.service import Service
from pqlab.ipsec.keying.base import COUNTER_LAG_SECONDS, Counters, Keying
from pqlab.ipsec.outcome import EVIDENCE, Reading, not_made
from pqlab.ipsec.trial import capture, evidence, usage
from pqlab.ipsec.trial.capture import Packet
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.rotation import Rotator
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check
from pqlab.traffic.base import Direction


class TunnelStack:
    def __init__(self, context: TrialContext, keyings: Sequence[Keying]) -> None:
        """The outermost layer comes first."""
        self.context, self.keyings, self.outcome = context, keyings, context.outcome
        self.rotators = [Rotator(keying) for keying in keyings if keying.rotates]

    def prepare(self, seconds: int) -> None:
        self.context.prepare(seconds)
        for gateway in self.context.topology.gateways:
            self.context.planes[gateway].start(self.context)
        for keying in self.keyings:
            keying.prepare(self.context, self.context.ends(keying.span))

    def up(self) -> float:
        """Returns the seconds that the exchanges took, in all."""
        return sum(keying.up() for keying in self.keyings)

    def verify(self) -> None:
        """The SAs are as asked, and a packet gets through them and back."""
        checks = [check for keying in self.keyings for check in keying.inspect()]
        self.outcome.checks += checks
        if failed := [check.detail for check in checks if check.verdict == "fail"]:
            raise PqlabError(failed[0])  # There is no point in loading the tunnel.
        if not self.context.answers(self.context.layout.levels[-1]):
            a, b = self.context.layout.endpoints
            raise PqlabError(f"{a.host.name} gets no answer from {b.host.name} at {b.address}.")

    def observed(self, seconds: float) -> contextlib.AbstractContextManager[list[Reading]]:
        """By the outermost layer's keying, round a load."""
        if not self.keyings:
            return contextlib.nullcontext([])
        return self.keyings[0].observed(seconds, self.outcome.checks)

    @contextlib.contextmanager
    def carrying(self, *, one_in: int) -> Iterator[Counter[Direction]]:
        """Bring the layers up, and prove that they carry the payload bytes which the block adds up."""
        self.up()
        with self.watched(one_in=one_in):
            before, delivered = self._counters(), Counter[Direction]()
            yield delivered
            self.outcome.checks += self._counted(before, delivered)
            for rotator in self.rotators:
                rotator.judge(self.outcome)

    @contextlib.contextmanager
    def rotating(self) -> Iterator[None]:
        with contextlib.ExitStack() as running:
            for rotator in self.rotators:
                running.enter_context(rotator)
            yield

    def _counted(
        self, before: Sequence[Sequence[Counters] | None], delivered: Counter[Direction]
    ) -> list[Check]:
        """Counters that fall short may only be late."""
        keyings: list[Keying | None] = [*self.keyings] or [None]
        deadline = time.monotonic() + COUNTER_LAG_SECONDS
        while True:
            layers = zip(keyings, before, self._counters(), strict=True)
            checks = [evidence.counted(keying, then, now, delivered) for keying, then, now in layers]
            if time.monotonic() > deadline or not any(check.verdict == "fail" for check in checks):
                return checks
            time.sleep(0.25)

    def _counters(self) -> list[Sequence[Counters] | None]:
        """Of each layer at both ends; with no layer, of the link."""
        if self.keyings:
            return [keying.counters() for keying in self.keyings]
        found = usage.read(self.context)
        return [[found[node].interface for node in self.context.topology.gateways]]

    @contextlib.contextmanager
    def capturing(self, name: str, *, one_in: int = 1) -> Iterator[list[Packet]]:
        """The list is filled when the block ends, however it ends."""
        packets: list[Packet] = []
        places = capture.places(self.context.topology)
        # Plain traffic cannot be sampled by its number.
        limit = (capture.LIMIT if self.keyings else 100) // len(places)

        def collect(tcpdump: Service, file: str) -> None:
            pcap = tcpdump.stop().stdout
            self.context.keep(file, pcap)
            packets.extend(found := capture.read(pcap))
            if self.keyings and len(found) >= limit:
                why = (
                    f"{file} was full at {limit:,} packets, so later packets were only counted, not captured"
                )
                self.outcome.checks.append(not_made("capture-whole", why))

        with contextlib.ExitStack() as running:
            for (place, end), part in zip(places, ["", "-back"], strict=False):
                tcpdump = capture.start(place, end, self.context.layout, one_in=one_in, limit=limit)
                running.enter_context(tcpdump).wait_for("listening on")
                running.callback(collect, tcpdump, f"{name}{part}.pcap")
            yield packets

    @contextlib.contextmanager
    def watched(self, *, one_in: int = 1) -> Iterator[None]:
        """Capture the link, and verify the layers before and after. Sets the level of evidence."""
        outcome, has_tap = self.outcome, bool(self.context.topology.tap)
        with self.capturing("link", one_in=one_in) as packets:
            self.verify()
            yield
            self.verify()
        counted = all(keying.counters() for keying in self.keyings)
        counted &= not any(
            check.name == "sa-counters" and check.verdict == "skip" for check in outcome.checks
        )
        seen = has_tap or not (self.keyings and self.keyings[0].clear_at_gateway)
        if not self.keyings:
            outcome.checks.append(evidence.on_plain_link(packets))
        elif seen:
            outermost = self.keyings[0]
            check = evidence.on_link(self.context.layout, packets, outermost.spis(), is_esp=outermost.is_esp)
            outcome.checks.append(check)
        else:
            why = "the gateway's capture comes before the encryption, and the testbed has no tap"
            outcome.checks.append(not_made("esp-on-link", why))
        outcome.evidence = EVIDENCE[sum([seen, counted])]
