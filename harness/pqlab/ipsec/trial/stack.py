"""A scenario's layers, up for one trial, and the watch that is kept on them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pqlab.hosts.service import Service
from pqlab.ipsec.keying.base import Counters, Keying
from pqlab.ipsec.outcome import Reading, not_made
from pqlab.ipsec.trial import capture, evidence, usage
from pqlab.ipsec.trial.capture import Packet
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.errors import PqlabError
from pqlab.traffic.base import Direction


class StoppedError(PqlabError):
    """A check that is already in the outcome has failed, so there is no point in loading the tunnel."""


@dataclass(frozen=True)
class TunnelStack:
    context: TrialContext
    keyings: Sequence[Keying]  # outermost first

    def prepare(self, seconds: int) -> None:
        self.context.prepare(seconds)
        for keying in self.keyings:
            keying.prepare(self.context)

    def up(self) -> float:
        """Returns the seconds that the exchanges took, in all."""
        return sum(keying.up() for keying in self.keyings)

    def verify(self) -> None:
        """The SAs are as asked, and a packet gets through them and back."""
        checks = [check for keying in self.keyings for check in keying.inspect()]
        self.context.outcome.checks += checks
        if failed := [check.detail for check in checks if check.verdict == "fail"]:
            raise StoppedError(failed[0])
        if not self.context.answers(self.context.layout.levels[-1]):
            a, b = self.context.layout.endpoints
            raise PqlabError(f"{a.host.name} gets no answer from {b.host.name} at {b.address}.")

    def observed(self, seconds: float) -> contextlib.AbstractContextManager[list[Reading]]:
        """By the outermost layer's keying, round a load."""
        return self.keyings[0].observed(seconds) if self.keyings else contextlib.nullcontext([])

    def counters(self) -> list[Sequence[Counters] | None]:
        """Of each layer at both ends; with no layer, of the link."""
        if self.keyings:
            return [keying.counters() for keying in self.keyings]
        found = usage.read(self.context)
        return [[found[node].interface for node in self.context.topology.gateways]]

    def account_for(
        self, delivered: Mapping[Direction, int], since: Sequence[Sequence[Counters] | None]
    ) -> None:
        """The counters have grown by at least the payload that arrived."""
        checks = self.context.outcome.checks
        layers: Sequence[Keying | None] = self.keyings
        for keying, then, now in zip(layers or [None], since, self.counters(), strict=True):
            name, what = (
                ("sa-counters", f"layer {keying.span.number}") if keying else ("link-counters", "the link")
            )
            if then and now:
                checks.append(
                    evidence.counted(
                        name, what, then, now, delivered, rotating=bool(keying and keying.rotates)
                    )
                )
            else:
                checks.append(not_made(name, f"{what} has no counters command"))

    @property
    def _is_blind(self) -> bool:
        return bool(self.keyings) and self.keyings[0].clear_at_gateway and not self.context.topology.tap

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
                why = f"{file} was full at {limit:,} packets, so only the counters speak for what came after"
                self.context.outcome.checks.append(not_made("capture-whole", why))

        with contextlib.ExitStack() as running:
            for (place, end), part in zip(places, ["", "-back"], strict=False):
                tcpdump = capture.start(place, end, self.context.layout, one_in=one_in, limit=limit)
                running.enter_context(tcpdump).wait_for("listening on")
                running.callback(collect, tcpdump, f"{name}{part}.pcap")
            yield packets

    @contextlib.contextmanager
    def watched(self, *, one_in: int = 1) -> Iterator[None]:
        """Capture the link, and verify the layers before and after. Sets the level of evidence."""
        outcome = self.context.outcome
        with self.capturing("link", one_in=one_in) as packets:
            self.verify()
            yield
            self.verify()
        counted = all(keying.counters() for keying in self.keyings)
        seen = not self._is_blind
        if not self.keyings:
            outcome.checks.append(evidence.on_plain_link(packets))
        elif seen:
            outermost = self.keyings[0]
            check = evidence.on_link(self.context.layout, packets, outermost.spis(), is_esp=outermost.is_esp)
            outcome.checks.append(check)
        else:
            why = "the gateway's capture comes before the encryption, and the testbed has no tap"
            outcome.checks.append(not_made("esp-on-link", why))
        outcome.evidence = "full" if seen and counted else "partial" if seen or counted else "none"
