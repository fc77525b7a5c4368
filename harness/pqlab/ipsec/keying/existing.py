"""A tunnel that is already up. It is only read: its SAs, their counters, and what its daemon says of it."""

import contextlib
import re
from collections.abc import Sequence

from pqlab.hosts.base import Host
from pqlab.ipsec.daemons.vici_session import algorithms_of
from pqlab.ipsec.keying import negotiation
from pqlab.ipsec.keying.base import Counters, Keying, TunnelEnd
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import judged, not_made
from pqlab.ipsec.testbeds import kernel_sas
from pqlab.ipsec.testbeds.discovery import ExistingTunnel, TunnelSide
from pqlab.ipsec.testbeds.kernel_sas import KernelSa
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct
from pqlab.model.records import Check

_LIST_IKE_SAS = "PATH=$PATH:/usr/sbin:/usr/local/sbin; exec swanctl --list-sas --noblock --raw"


class ExistingKeying(Keying):
    def __init__(self, span: Span, lasting: contextlib.ExitStack, tunnel: ExistingTunnel) -> None:
        super().__init__(span, lasting)
        self._tunnel, self._spis = tunnel, set[int]()
        self._described = distinct(sa.description for sa in tunnel.sas)
        self.clear_at_gateway = any(sa.is_offloaded for sa in tunnel.sas)
        self._unread = "" if tunnel.sas else "has no SA in the kernels of its two machines"
        if not tunnel.is_root:
            self._unread = "has SAs that only root may read"
            self.caveat = (
                "without root on both machines, pqlab cannot read the SAs, nor capture there. "
                "Log in as root, or set `sudo = true` in the lab file."
            )

    def algorithms(self) -> str:
        """It also notes the key exchanges, which keep its results apart from those of another tunnel."""
        if self._unread:
            return f"not seen, as the tunnel {self._unread}"
        spis = {sa.spi for sa in self._tunnel.sas}
        ike = next(filter(None, (_ike_of(node.host, spis) for node in self.span.nodes)), None)
        esp = " and ".join(self._described)
        if not ike:
            return f"{esp}. The key exchange was not seen"
        names, ppk = algorithms_of(ike), "with" if ike.get("ppk") == "yes" else "without"
        self.choice = negotiation.exchanges(names)
        return f"IKE {negotiation.written(names)} {ppk} a PPK, and {esp}"

    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        self._network, self._counted = network, set[tuple[int, int]]()
        self.why_uncounted = self._unread

    def up(self) -> float:
        return 0.0

    def inspect(self) -> list[Check]:
        self._tunnel.probe()
        if self._unread:
            return [not_made("algorithms", f"the tunnel {self._unread}")]
        held = [[*sending, *receiving] for sending, receiving in map(_current, self._tunnel.sides)]
        faults = []
        for node, sas in zip(self.span.nodes, held, strict=True):
            self._network.keep(f"{node.name}.sas.log", "".join(sa.listing for sa in sas).encode())
            self._spis |= {sa.spi for sa in sas}
            others = {sa.description for sa in sas} - set(self._described)
            faults += [f"{node.name} now has {each}, which it had not at first" for each in sorted(others)]
        if not {sa.spi for sa in held[0]} & {sa.spi for sa in held[1]}:
            faults.append("the two machines no longer have an SA in common")
        return [judged("algorithms", faults, f"both machines have {' and '.join(self._described)}")]

    def counters(self) -> list[Counters] | None:
        """The kernel forgets an SA's bytes with the SA. So a rekey in a trial leaves that one uncounted."""
        if self.why_uncounted:
            return None
        ends = [_current(side) for side in self._tunnel.sides]
        present = {(end, sa.spi) for end, both in enumerate(ends) for sas in both for sa in sas}
        if self._counted - present:
            self.why_uncounted = "was rekeyed during the load, and the old SA's counters went with it"
            return None
        self._counted = present
        return [Counters(*(sum(sa.carried for sa in sas) for sas in both)) for both in ends]

    def spis(self) -> set[int] | None:
        return self._spis or None


def _current(side: TunnelSide) -> tuple[list[KernelSa], list[KernelSa]]:
    """The SAs that send and receive there now, for those that were first found."""
    every = kernel_sas.read(side.endpoint.host)
    if every is None:
        raise PqlabError(f"the SAs of {side.endpoint.host.name} can no longer be read.")
    sending, receiving = ({sa.line for sa in sas} for sas in (side.sending, side.receiving))
    return [sa for sa in every if sa.line in sending], [sa for sa in every if sa.line in receiving]


def _ike_of(host: Host, spis: set[int]) -> dict[str, str] | None:
    """The kernel knows nothing of IKE. If the machine runs strongSwan, its own tool tells, and has no key."""
    listed = host.run(["sh", "-c", _LIST_IKE_SAS], timeout=60, check=False).text
    for line in listed.splitlines():
        if spis & {int(spi, 16) for spi in re.findall(r"spi-in=([0-9a-f]{8})\b", line)}:
            fields = dict(re.findall(r"([\w-]+)=(\w+)", line.partition(" child-sas ")[0]))
            return fields if "encr-alg" in fields else None
    return None
