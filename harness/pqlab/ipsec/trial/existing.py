"""The trials of a tunnel that is already up: no address, route, rule, queue or SA is made for them."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from pqlab.config.scenario import Link, Scenario
from pqlab.hosts.base import Host
from pqlab.hosts.service import Service
from pqlab.ipsec.keying.base import Counters
from pqlab.ipsec.keying.existing import ExistingKeying
from pqlab.ipsec.network.layout import Layout, Level, LevelEnd, Span
from pqlab.ipsec.outcome import EVIDENCE, Outcome, judged, not_made
from pqlab.ipsec.testbeds.discovery import PROBE_BYTES, ExistingTunnel, TunnelSide
from pqlab.ipsec.trial import capture, drops
from pqlab.ipsec.trial.capture import Packet
from pqlab.ipsec.trial.chosen_daemons import DaemonPair, InstalledDaemons
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.prepared import OpenTestbed, PreparedScenario
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.ipsec.trial.turns import Turns
from pqlab.ipsec.wire import WireModel
from pqlab.model.records import Check
from pqlab.traffic import iperf3
from pqlab.traffic.base import Direction

_MOST_OVERHEAD = 200  # that ESP and the headers inside it add to a ping


def prepare(opened: OpenTestbed, scenario: Scenario, lasting: contextlib.ExitStack) -> PreparedScenario:
    tunnel = opened.topology.existing
    assert tunnel
    a, b = (LevelEnd(node, node.addresses[tunnel.family], added=False) for node in opened.topology.hosts)
    mtus = [side.mtu for side in tunnel.sides] + ([tunnel.wrap.largest_in(opened.mtu)] if tunnel.wrap else [])
    # Nothing is laid by these levels, so the outer one can do without the tunnel's own addresses.
    outer, inner = Level((a, b), opened.mtu, fitted=True), Level((a, b), min(mtus), fitted=True)
    span = Span(1, scenario.file.layers[0], outer, inner, any(sa.in_udp for sa in tunnel.sas), innermost=True)
    model = WireModel(tunnel.family, (tunnel.wrap,), (outer.mtu, inner.mtu)) if tunnel.wrap else None
    layout = Layout(tunnel.family, Link(), (outer, inner), (span,), model)
    keying = ExistingKeying(span, lasting, tunnel)
    none = InstalledDaemons(DaemonPair(), {})
    return _PreparedExisting(opened, layout, [keying], none, {"algorithms": keying.algorithms()})


class _PreparedExisting(PreparedScenario):
    def trial(self, measure: Measure, outcome: Outcome, turns: Turns | None = None) -> None:
        context, tunnel = self.context(outcome), self.opened.topology.existing
        assert tunnel
        with context.undo, drops.counted(context):
            self.keyings[0].prepare(context, [])
            measure.trial(_ExistingStack(context, self.keyings))
        self._name_choices(outcome)
        if not tunnel.is_root and measure.options.asks_for("resources"):
            outcome.readings = [each for each in outcome.readings if each.metric != "cpu_per_byte"]
            why = "without root, the load's processes cannot be told from the machine's others"
            outcome.checks.append(not_made("cpu-per-byte", why))


class _ExistingStack(TunnelStack):
    @contextlib.contextmanager
    def watched(self, *, one_in: int = 1) -> Iterator[None]:
        tunnel, keying, outcome = self.context.topology.existing, self.keyings[0], self.outcome
        assert tunnel
        packets: list[Packet] = []
        places = self._places(tunnel, one_in)
        with contextlib.ExitStack() as running:
            for file, (tools, interface, expression) in places.items():
                tcpdump = capture.tcpdump(
                    tools, interface, expression, capture.LIMIT, is_tap=interface != "any"
                )
                running.enter_context(tcpdump).wait_for("listening on")
                running.callback(self._collect, tcpdump, file, packets)
            self.verify()
            yield
            self.verify()
        if places:
            outcome.checks.append(judge(packets, keying.spis()))
        else:
            why = (
                "a machine's own capture comes before its NIC encrypts" if tunnel.is_root else "it needs root"
            )
            outcome.checks.append(
                not_made("esp-on-link", f"nothing was captured: {why}, and there is no tap")
            )
        outcome.evidence = EVIDENCE[bool(places) + bool(keying.counters())]

    def _counted(
        self, before: Sequence[Sequence[Counters] | None], delivered: Counter[Direction]
    ) -> list[Check]:
        checks, keying = super()._counted(before, delivered), self.keyings[0]
        assert isinstance(keying, ExistingKeying)
        why = keying.why_uncounted
        return [not_made("sa-counters", f"the tunnel {why}")] if why else checks

    def _places(self, tunnel: ExistingTunnel, one_in: int) -> dict[str, tuple[Host, str, str]]:
        """Each machine shows what it sends, by any interface. What it receives shows again once decrypted."""
        a, b = tunnel.sides
        if tap := self.context.topology.tap:
            load = f"({_load_to(a, tunnel.family)}) or ({_load_to(b, tunnel.family)})"
            return {"link.pcap": (tap.tools, tap.interface, f"({_esp(one_in)}) or {load}")}
        if not tunnel.is_root or self.keyings[0].clear_at_gateway:
            return {}
        return {
            file: (own.endpoint.host, "any", _sent_by(own, far, tunnel.family, one_in))
            for file, own, far in (("link.pcap", a, b), ("link-back.pcap", b, a))
        }

    def _collect(self, tcpdump: Service, file: str, packets: list[Packet]) -> None:
        pcap = tcpdump.stop().stdout
        self.context.keep(file, pcap)
        packets.extend(found := capture.read(pcap))
        if len(found) >= capture.LIMIT:
            why = f"{file} was full at {capture.LIMIT:,} packets, so only the counters speak for the rest"
            self.outcome.checks.append(not_made("capture-whole", why))


def judge(packets: Sequence[Packet], spis: set[int] | None) -> Check:
    """Of the packets that are not ESP or IKE, the capture takes only pqlab's own."""
    clear = Counter(packet.destination for packet in packets if packet.kind == "other")
    faults = [
        f"traffic went in the clear: {count:,} of pqlab's packets to {address} were seen outside the tunnel"
        for address, count in clear.items()
    ]
    esp = [packet for packet in packets if packet.kind == "esp" and (spis is None or packet.spi in spis)]
    if readable := sum(packet.shows_payload for packet in esp):
        faults.append(f"traffic went in the clear: the payload can be read in {readable:,} packets of ESP")
    if not faults and len({packet.source for packet in esp}) < 2:
        faults.append("no ESP was seen in one direction or both, so no IPsec tunnel carried the traffic")
    return judged("esp-on-link", faults, f"{len(esp)} sampled packets are ESP; none of the load is in clear")


def _sent_by(own: TunnelSide, far: TunnelSide, family: str, one_in: int) -> str:
    peers = " or ".join(f"dst host {sa.destination}" for sa in own.sending) or "outbound"
    outside = "".join(f"not ifindex {index} and " for index in sorted(own.entrances))
    return f"{outside}((({peers}) and ({_esp(one_in)})) or ({_load_to(far, family)}))"


def _load_to(side: TunnelSide, family: str) -> str:
    """Whatever its source: a leak is often a packet whose source NAT has changed."""
    return f"dst host {side.endpoint.address} and (port {iperf3.PORT} or {capture.our_ping(family)})"


def _esp(one_in: int) -> str:
    """A sample, and all of the size of our pings: a direction that carries little must show too."""
    found = []
    for family, ip, length in (("ipv4", "ip", "ip[2:2]"), ("ipv6", "ip6", "ip6[4:2]")):
        probe = f"{length} > {PROBE_BYTES} and {length} < {PROBE_BYTES + _MOST_OVERHEAD}"
        sampled = f"not ({capture.unsampled(family, max(one_in, 2))})"
        found.append(f"({ip} and (esp or udp port 4500) and (({probe}) or {sampled}))")
    return " or ".join(found)
