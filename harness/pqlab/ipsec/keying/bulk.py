"""Many tunnels of one layer in place of its single one, and the proof that both ends hold each as asked."""

import ipaddress
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cryptography import x509

from pqlab.ipsec.daemons.base import HANDSHAKE_SECONDS, IkeDaemon, IkeSa
from pqlab.ipsec.daemons.bulk import BulkControl, Burst, HeldTunnel, Setbacks
from pqlab.ipsec.outcome import DisprovenError
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct, grouped

# From the ranges that are set aside for benchmarks (RFC 2544 and RFC 5180). Each tunnel has one address.
NETWORKS = {"ipv4": "198.18.128.0/18", "ipv6": "2001:2:0:20::/112"}
MOST_CERTIFICATES = 256  # eight times as many as strongSwan remembers
_ALL = slice(None)

Judge = Callable[[Sequence[IkeSa], bool], list[str]]  # a tunnel's two ends, and whether it was rekeyed


@dataclass(frozen=True)
class TunnelEnds:
    a: HeldTunnel
    b: HeldTunnel

    @property
    def spi(self) -> int:
        """Of the SA that leads from A to B."""
        return self.b.sa.child.spis[0]

    @property
    def is_settled(self) -> bool:
        return self.a.is_settled and self.b.is_settled


class Bulk:
    def __init__(
        self, daemons: Sequence[IkeDaemon], controls: Sequence[BulkControl], family: str, judge: Judge
    ) -> None:
        """It drops the layer's single tunnel."""
        self._daemons, self._judge = daemons, judge
        self._controls = self._initiator, self._responder = controls[0], controls[1]
        self.network, self.addresses = NETWORKS[family], list[str]()
        self.drop_all()
        self._responder.accept(self.network)

    def add(self, count: int, certificates: Sequence[x509.Certificate]) -> None:
        hosts = ipaddress.ip_network(self.network).hosts()
        self.addresses = [str(address) for address in itertools.islice(hosts, count)]
        self._initiator.add(self.addresses, certificates)

    def set_up(self, concurrency: int, part: slice = _ALL) -> Burst:
        """Some may fail, but not all."""
        burst = self._initiator.set_up(concurrency, part)
        if not burst.done:
            raise PqlabError(f"none of {burst.asked:,} tunnels came up: {self.complaints()}")
        return burst

    def rekey_all(self) -> Burst:
        return self._responder.rekey_all()

    def drop_all(self) -> None:
        for control in self._controls:
            control.drop_all()
            self.wait_until_idle()

    def wait_until_idle(self) -> None:
        deadline = time.monotonic() + 10 * HANDSHAKE_SECONDS
        while not all(control.is_idle() for control in (*self._controls, *self._controls)):
            if time.monotonic() > deadline:
                raise PqlabError("the daemons did not finish their exchanges.")
            time.sleep(0.02)

    def setbacks(self) -> Setbacks:
        a, b = (control.setbacks() for control in self._controls)
        return Setbacks(a.cookies, a.retransmissions + b.retransmissions)

    def held(self) -> list[TunnelEnds]:
        """The tunnels that both ends hold."""
        at_a = {each.sa.child.spis[::-1]: each for each in self._initiator.held()}
        at_b = [each for each in self._responder.held() if each.sa.child.spis in at_a]
        return [TunnelEnds(at_a[each.sa.child.spis], each) for each in at_b]

    def received(self) -> dict[int, int]:
        """The packets that end B has counted in each tunnel, by its SPI."""
        return {each.sa.child.spis[0]: each.received for each in self._responder.held()}

    def proven(self, *bursts: Burst) -> list[TunnelEnds]:
        """Raises unless both ends hold as many as were done, and all have the algorithms asked for."""
        tunnels, done = self.held(), sum(burst.done for burst in bursts)
        if len(tunnels) != done:
            detail = f"{done:,} tunnels were counted, but both ends hold {len(tunnels):,}"
            raise DisprovenError("set-ups", detail)
        self.judge(tunnels)
        return tunnels

    def judge(self, tunnels: Sequence[TunnelEnds], *, rekeyed: bool = False) -> None:
        kinds = grouped(tunnels, lambda each: (_traits(each.a.sa), _traits(each.b.sa)))
        faults = ["the tunnels did not all negotiate the same"] if len(kinds) > 1 else []
        for first, *_ in kinds.values():
            faults += self._judge([first.a.sa, first.b.sa], rekeyed)
        if faults:
            raise DisprovenError("algorithms", "; ".join(faults))

    def complaints(self) -> str:
        said = distinct(line for daemon in self._daemons for line in daemon.complaints())
        return "; ".join(said[:4]) or "the daemons have logged no cause"


def _traits(sa: IkeSa) -> object:
    return tuple(sa.algorithms.items()), tuple(sa.child.algorithms.items()), sa.has_ppk, sa.child.in_udp
