"""A layer with no IKE, whose keys an agent on each gateway changes many times a second."""

import contextlib
import dataclasses
import json
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from pqlab import keys
from pqlab.hosts import scratch
from pqlab.ipsec.keying import manual
from pqlab.ipsec.keying.base import Counters, Keying
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import Reading, judged
from pqlab.ipsec.rapid import agents, ciphers, readings, sniffer
from pqlab.ipsec.rapid.gateway.kernel import CONTROL_ICV, CONTROL_INTEGRITY, PORT
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.rapid.readings import AgentCounts, Observed
from pqlab.ipsec.rapid.supply import KeyStream, Supply
from pqlab.ipsec.trial.context import TrialContext
from pqlab.model.records import Check

_OBSOLETE = "Blowfish is obsolete, with its blocks of 64 bits. It is here to repeat a published table."
_SAMPLES = 30  # of memory and SAs, in a load
_DRAIN_SECONDS = 0.1


class RapidKeying(Keying):
    needs_kernel_esp = True

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        assert span.layer.rapid and span.layer.esp
        self.settings, self._suite = span.layer.rapid, ciphers.suite(span.layer.esp)
        hosts = [node.host for node in span.nodes]
        archive = agents.pack(lasting.enter_context(scratch.folder()))
        self._programs = [agents.install(host, archive) for host in hosts]
        source = keys.SOURCES[self.settings.keys.source](self.settings.keys, hosts, lasting)
        self._stream = KeyStream(source)
        self.caveat = " ".join(filter(None, [source.caveat, _OBSOLETE * ("blowfish" in span.layer.esp)]))

    def prepare(self, context: TrialContext) -> None:
        self._context = context
        self._ends = [manual.XfrmEnd(context, self.span, end) for end in (0, 1)]
        self._agents = [self._agent(end) for end in (0, 1)]
        self.supply = context.undo.enter_context(Supply(self._stream, self._suite.key_bytes, self._agents))

    def up(self) -> float:
        started = time.monotonic()
        self.supply.start()
        self.supply.wait_until_in_step()
        return time.monotonic() - started

    def inspect(self) -> list[Check]:
        asked = {
            "esp": ciphers.described(self._suite),
            "ah": ciphers.algorithm(CONTROL_INTEGRITY, 32, CONTROL_ICV),
        }
        faults = []
        for end in self._ends:
            listing = end.listing()
            self._context.keep(f"layer{self.span.number}.{end.node.name}.sas.log", listing.encode())
            for protocol, algorithms in asked.items():
                for found in set(ciphers.listed(listing, protocol) or ["nothing"]) - {algorithms}:
                    faults.append(f"{protocol.upper()} on {end.node.name} has {found}, and not {algorithms}")
        return [judged("algorithms", faults, f"every SA: ESP {asked['esp']}; AH {asked['ah']}")]

    def counters(self) -> tuple[Counters, Counters]:
        a, b = (Counters(end["sent_bytes"], end["received_bytes"]) for end in self.supply.counts())
        return a, b

    def spis(self) -> set[int] | None:
        known = all(agent.remembers_all for agent in self._agents)
        return {spi for agent in self._agents for spi in agent.spis} if known else None

    @contextlib.contextmanager
    def observed(self, seconds: float) -> Iterator[list[Reading]]:
        context, found, over = self._context, list[Reading](), Event()
        with contextlib.ExitStack() as running:
            sniffers = []
            for end, gateway in enumerate(context.topology.gateways):
                sniffers.append(running.enter_context(sniffer.start(gateway, end, context.layout)))
                sniffers[-1].wait_for("listening on")
            history = [self._at_rest()]
            sampling = running.enter_context(ThreadPoolExecutor(1)).submit(self._sample, seconds, over)
            running.callback(over.set)
            yield found
            over.set()
            history += [*sampling.result(), self._at_rest()]
            printed = [each.stop().text for each in sniffers]
        self.supply.counts()  # It brings the last SPIs that were sniffed.
        for name, text in zip("ab", printed, strict=True):
            context.keep(f"spis-from-{name}.txt", text.encode())
        context.keep("counters.json", json.dumps(history).encode())
        periods = [
            sniffer.period(text, agent.spis) for text, agent in zip(printed, self._agents, strict=True)
        ]
        loss = context.layout.link.loss
        observed = Observed(self.settings, self._suite.key_bytes, loss, seconds, history, periods)
        bare = sum(map(sniffer.unauthenticated, printed))
        faults = [f"{bare} control messages crossed the link without AH"] if bare else []
        context.outcome.checks += [
            *observed.checks(),
            judged("control-ah", faults, "no control message lacked AH"),
        ]
        found += observed.readings()

    def _sample(self, seconds: float, over: Event) -> list[AgentCounts]:
        history: list[AgentCounts] = []
        while not over.wait(max(seconds / _SAMPLES, 2)):
            history.append(self.supply.counts())
        return history

    def _at_rest(self) -> AgentCounts:
        """Once no data is on its way, so that the two ends have counted the same packets."""
        link = self._context.layout.link
        time.sleep(_DRAIN_SECONDS + 2 * (link.delay + link.jitter))
        counts = self.supply.counts()
        for end, node in zip(counts, self.span.nodes, strict=True):
            end.update(
                readings.kernel_errors(node.tools.run(["cat", "/proc/net/xfrm_stat"], timeout=30).text)
            )
        return counts

    def _agent(self, end: int) -> agents.RemoteAgent:
        """Makes the control channel's policies. Those for data are there already."""
        node, given, reqid = self.span.nodes[end], self.settings, manual.REQIDS + self.span.number
        outer, inner = (
            [level.points[each].address for each in (end, 1 - end)]
            for level in (self.span.outer, self.span.inner)
        )
        for way, (source, destination) in (("out", outer), ("in", outer[::-1])):
            between = f"src {source} dst {destination}"
            traffic = f"{between} proto {socket.IPPROTO_UDP} sport {PORT} dport {PORT} dir {way}".split()
            template = f"tmpl {between} proto ah reqid {reqid} mode transport".split()
            policy = ["ip", "xfrm", "policy"]
            self._context.changes(node).make(
                [*policy, "add", *traffic, *template], [*policy, "delete", *traffic]
            )
        volume = given.data_per_key_bit and given.data_per_key_bit * self._suite.key_bytes
        config = {
            "settings": dataclasses.asdict(
                ProtocolSettings(given.rotate, given.window, given.control_rotate, volume)
            ),
            "suite": dataclasses.asdict(self._suite),
            "omit": [given.omit.after, given.omit.count],
            **{"end": end, "reqid": reqid, "outer": outer, "inner": inner},
        }
        return agents.RemoteAgent(node.host, self._programs[end], config)
