"""A layer with no IKE, whose keys an agent on each gateway changes many times a second."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from threading import Event

from pqlab import keys
from pqlab.hosts import scratch
from pqlab.ipsec import xfrm
from pqlab.ipsec.keying import manual
from pqlab.ipsec.keying.base import Counters, Keying, TunnelEnd
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import Reading, judged
from pqlab.ipsec.rapid import agents, ciphers, readings, sniffer
from pqlab.ipsec.rapid.gateway.kernel import CONTROL_ICV, CONTROL_INTEGRITY, PORT
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.rapid.readings import AgentCounts, Observed
from pqlab.ipsec.rapid.supply import KeyStream, Supply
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
        self.caveat = source.caveat
        if "blowfish" in span.layer.esp:
            self.caveat = f"{source.caveat} {_OBSOLETE}".strip()

    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        self._network = network
        self._kernels = [manual.XfrmEnd(network, self.span, end, ends[end].plane) for end in (0, 1)]
        for kernel in self._kernels:
            kernel.require_ah(PORT)
        self._agents = [self._agent(end) for end in (0, 1)]
        self.supply = network.undo.enter_context(Supply(self._stream, self._suite.key_bytes, self._agents))

    def up(self) -> float:
        started = time.monotonic()
        self.supply.start()
        self.supply.wait_until_in_step()
        return time.monotonic() - started

    def inspect(self) -> list[Check]:
        esp, ah = ciphers.described(self._suite), xfrm.algorithm(CONTROL_INTEGRITY, 32, CONTROL_ICV)
        faults = []
        for kernel in self._kernels:
            keyed = [state for state in kernel.states().values() if state.algorithms]
            for protocol, asked in (("esp", esp), ("ah", ah)):
                found = {state.algorithms for state in keyed if state.protocol == protocol} or {"nothing"}
                for other in found - {asked}:
                    faults.append(f"{protocol.upper()} on {kernel.node.name} has {other}, and not {asked}")
        return [judged("algorithms", faults, f"every SA: ESP {esp}; AH {ah}")]

    def counters(self) -> list[Counters]:
        return [Counters(end["sent_bytes"], end["received_bytes"]) for end in self.supply.counts()]

    def spis(self) -> set[int] | None:
        known = all(agent.remembers_all for agent in self._agents)
        return {spi for agent in self._agents for spi in agent.spis} if known else None

    @contextlib.contextmanager
    def observed(self, seconds: float, checks: list[Check]) -> Iterator[list[Reading]]:
        network, found, over = self._network, list[Reading](), Event()
        with contextlib.ExitStack() as running:
            sniffers = []
            for end, gateway in enumerate(network.topology.gateways):
                sniffers.append(running.enter_context(sniffer.start(gateway, end, network.layout)))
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
            network.keep(f"spis-from-{name}.txt", text.encode())
        network.keep("counters.json", json.dumps(history).encode())
        periods = [
            sniffer.period(text, agent.spis) for text, agent in zip(printed, self._agents, strict=True)
        ]
        loss = network.layout.link.loss
        observed = Observed(self.settings, self._suite.key_bytes, loss, seconds, history, periods)
        bare = sum(map(sniffer.unauthenticated, printed))
        faults = [f"{bare} control messages crossed the link without AH"] if bare else []
        checks += [*observed.checks(), judged("control-ah", faults, "no control message lacked AH")]
        found += observed.readings()

    def _sample(self, seconds: float, over: Event) -> list[AgentCounts]:
        history: list[AgentCounts] = []
        while not over.wait(max(seconds / _SAMPLES, 2)):
            history.append(self.supply.counts())
        return history

    def _at_rest(self) -> AgentCounts:
        """Once no data is on its way, so that the two ends have counted the same packets."""
        link = self._network.layout.link
        time.sleep(_DRAIN_SECONDS + 2 * (link.delay + link.jitter))
        counts = self.supply.counts()
        for end, node in zip(counts, self.span.nodes, strict=True):
            end.update(readings.kernel_errors(node.run("cat", "/proc/net/xfrm_stat")))
        return counts

    def _agent(self, end: int) -> agents.RemoteAgent:
        given = self.settings
        volume = given.data_per_key_bit and given.data_per_key_bit * self._suite.key_bytes
        config = {
            "settings": asdict(ProtocolSettings(given.rotate, given.window, given.control_rotate, volume)),
            "suite": asdict(self._suite),
            "omit": [given.omit.after, given.omit.count],
            "end": end,
            "reqid": manual.REQIDS + self.span.number,
            "outer": self.span.outer.addresses(end),
            "inner": self.span.inner.addresses(end),
        }
        return agents.RemoteAgent(self.span.nodes[end].host, self._programs[end], config)
