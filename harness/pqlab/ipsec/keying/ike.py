"""A layer that IKE daemons key, with IKEv2. End A initiates."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.ipsec.checked_keys import CheckedKeys
from pqlab.ipsec.daemons.base import HANDSHAKE_SECONDS, Connection, IkeError, IkeSa
from pqlab.ipsec.daemons.bulk import control_of
from pqlab.ipsec.keying import leftovers, negotiation
from pqlab.ipsec.keying.base import Counters, Keying, TunnelEnd, offload_checks
from pqlab.ipsec.keying.bulk import MOST_CERTIFICATES, Bulk
from pqlab.ipsec.keying.negotiation import ppk_faults
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import DisprovenError, judged
from pqlab.keys import SOURCES
from pqlab.keys.chains import Chains
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.groups import distinct
from pqlab.model.records import Check
from pqlab.model.words import counted

_DRAIN_SECONDS = 0.02
_FIRST_PRIORITY = 100_000


class IkeKeying(Keying):
    rotation_check = "ppk-rotated"

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        self._name = f"layer{span.number}"
        self._ppks: CheckedKeys | None = None
        self.clear_at_gateway = bool(span.layer.offload)
        names = [f"{end}.{self._name}.pqlab.invalid" for end in "ab"]
        self._chains = Chains(span.layer.certificates, names) if span.layer.certificates else None
        self._identities = self._chains.identities if self._chains else names
        if ppk := span.layer.ppk:
            source = SOURCES[ppk.source](ppk, [node.host for node in span.nodes], lasting)
            self._ppks = CheckedKeys(source, span.number, "PPK", must_change=bool(ppk.rotate))
            self.period, self.caveat = ppk.rotate, source.caveat

    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        """A preshared key is made up for each trial, and lives in memory."""
        self._network, self._ends = network, ends
        self._daemons = self._initiator, self._responder = ends[0].daemon(), ends[1].daemon()
        self._is_rekeyed, self.choice = False, None
        psk, identities = secrets.token_bytes(32), self._identities
        self._connections = []
        for end in (0, 1):
            credential = self._chains.credentials[end] if self._chains else psk
            interface_id = ends[end].plane.lead_into(network, self.span, end)
            self._connections.append(Connection(self.span, end, interface_id, identities, credential))
            pid = self._daemons[end].service.pid
            leftovers.remove_later(network, self.span, end, pid, in_kernel=ends[end].plane.in_kernel)
        self._load()

    def up(self) -> float:
        with self._explained():
            return self._initiator.initiate(self._name)[0]

    def inspect(self) -> list[Check]:
        sas = self._newest()
        self._network.keep(f"{self._name}.sas.json", json.dumps([sa.report for sa in sas], indent=1).encode())
        ike, esp = ("/".join(sa.algorithms.values()) for sa in (sas[0], sas[0].child))
        found = f"layer {self.span.number}: IKE {ike}, ESP {esp}"
        if given := self.span.layer.certificates:
            found += f", {given.algorithm} certificates with {counted(given.intermediates, 'intermediate')}"
        checks = [judged("algorithms", self._algorithm_faults(sas), found), *self._window_checks(sas)]
        for end, sa in zip(self._ends, sas, strict=True):
            checks += end.plane.inspect(sa.child.spis, sa.child.algorithms)
        if self._ppks:
            where = " in IKE_INTERMEDIATE" if sas[0].has_ppk_in_intermediate else ""
            checks.append(judged("ppk-used", ppk_faults(self.span, sas), f"both ends report the PPK{where}"))
        return checks + offload_checks(self.span, self._ends, sas[0].child.spis)

    def counters(self) -> list[Counters]:
        ends = [daemon.status(self._name).children for daemon in self._daemons]
        return [Counters(sum(sa.sent for sa in sas), sum(sa.received for sa in sas)) for sas in ends]

    def spis(self) -> set[int]:
        return {spi for child in self._initiator.status(self._name).children for spi in child.spis}

    def rotate(self) -> None:
        """Reauthenticate. A rekey would succeed without the new PPK, and still report one."""
        old = self._newest()
        ppk_id = self._load()
        with self._explained():
            took, used = self._initiator.initiate(self._name)
        new = self._newest()
        faults = ppk_faults(self.span, new) + self._algorithm_faults(new)
        if any(before.spi == now.spi for before, now in zip(old, new, strict=True)):
            faults.append(f"layer {self.span.number} still has only its old SA")
        if used != ppk_id:
            faults.append(f"layer {self.span.number}'s new SA did not use the PPK {ppk_id}")
        if faults:
            raise DisprovenError(self.rotation_check, "; ".join(faults))
        time.sleep(_DRAIN_SECONDS + took / 2)  # The handshake took two round trips, queues included.
        self.counters()
        self._initiator.terminate(self._name, old[0])
        self._settle("its old SA is still up")

    def rekey(self) -> float:
        """The CHILD SA, which now has its own key exchange if the proposal names one, then the IKE SA."""
        old, took = self._newest()[0], 0.0
        for sa in (old.child, old):
            self.counters()
            took += self._initiator.rekey(self._name, sa)
            # While the old SA is being deleted, a daemon would put the next rekey off.
            self._settle("its rekey did not finish")
        new = self._newest()
        self._is_rekeyed = True
        faults = self._algorithm_faults(new)
        if new[0].child.spis[0] == old.child.spis[0] or new[0].spi == old.spi:
            faults.append(f"layer {self.span.number} still has its old SAs after a rekey")
        if faults:
            raise DisprovenError("rekey", "; ".join(faults))
        return took

    def set_up_rate(self, seconds: float) -> float | None:
        if not all(daemon.has_parallel_sas for daemon in self._daemons):
            return None
        before = len(self._responder.status(self._name).sas)
        with self._explained():
            count, took = self._initiator.set_up_many(self._name, seconds)
        proven = sum(sa.has_ppk or not self._ppks for sa in self._responder.status(self._name).sas) - before
        if proven != count:
            raise DisprovenError("set-ups", f"{count} tunnels were set up, but the responder has {proven}")
        return count / took

    def in_bulk(self, count: int) -> Bulk:
        def judge(sas: Sequence[IkeSa], rekeyed: bool) -> list[str]:
            self._is_rekeyed = rekeyed
            return self._algorithm_faults(sas) + (ppk_faults(self.span, sas) if self._ppks else [])

        if self.span.layer.swanctl:
            return super().in_bulk(count)
        if self.span.has_wide_selectors:
            problem = "strongSwan 5's user-space ESP cannot protect the addresses of many tunnels."
            raise UnavailableError(problem, "Try --testbed guest.")
        if self._network.topology.vpp:
            raise UnavailableError("pqlab does not set up many tunnels through VPP.")
        loaded = zip(self._daemons, self._loaded, strict=True)
        controls = [control_of(daemon, self._name, connection) for daemon, connection in loaded]
        bulk = Bulk(self._daemons, controls, self._network.layout.family, judge)
        bulk.add(count, self._chains.peers(min(count, MOST_CERTIFICATES)) if self._chains else [])
        return bulk

    def _algorithm_faults(self, sas: Sequence[IkeSa]) -> list[str]:
        """It also notes what was negotiated."""
        self.choice = negotiation.outcome(self.span, sas[0], rekeyed=self._is_rekeyed)
        return negotiation.faults(self.span, sas, rekeyed=self._is_rekeyed)

    def _window_checks(self, sas: Sequence[IkeSa]) -> list[Check]:
        if not (asked := self.span.layer.replay_window):
            return []
        faults = [
            f"layer {self.span.number}'s replay window on {end.node.name} is {found}, and not {asked}"
            for end, sa in zip(self._ends, sas, strict=True)
            if (found := end.plane.replay_window(end.node.tools, sa.child.spis[0])) != asked
        ]
        numbers = "extended" if "esn" in sas[0].child.algorithms else "32-bit"
        return [judged("replay-window", faults, f"{asked:,} packets, with {numbers} sequence numbers")]

    def _load(self) -> str | None:
        """Load the connections, with the next PPK in place of the last. Returns its new ID."""
        (a, b), ppk_id = self._connections, None
        if self._ppks:
            key = self._ppks.next()
            ppk_id = f"key{self._ppks.index}.{self._name}.pqlab.invalid"
            a = replace(a, ppk=(ppk_id, key))
            # The responder would send on its new SA before the initiator can have it. At a lower priority,
            # the new one waits until the old one goes. Only the kernel's ESP heeds this.
            b = replace(b, ppk=(ppk_id, key), priority=_FIRST_PRIORITY + self._ppks.index)
        self._loaded = a, b
        self._initiator.load(self._name, a)
        self._responder.load(self._name, b)
        return ppk_id

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Says why a handshake failed, in the words of both daemons."""
        try:
            yield
        except IkeError as error:
            cause = "; ".join(distinct([*error.complaints, *self._responder.complaints()])[:4]) or str(error)
            if self.span.layer.offload and "offload" in cause:
                raise DisprovenError("offload", f"{self.span.no_offload}: {cause}") from None
            raise PqlabError(f"layer {self.span.number} did not come up: {cause}") from None

    def _newest(self) -> list[IkeSa]:
        ends = [daemon.status(self._name).sas for daemon in self._daemons]
        if down := [node.name for node, found in zip(self.span.nodes, ends, strict=True) if not found]:
            raise PqlabError(f"layer {self.span.number} is down on {' and '.join(down)}.")
        return [found[-1] for found in ends]

    def _settle(self, otherwise: str) -> None:
        deadline = time.monotonic() + HANDSHAKE_SECONDS
        while True:
            ends = [daemon.status(self._name) for daemon in self._daemons]  # Each notes its old SA's bytes.
            if all(end.is_settled for end in ends):
                return
            if time.monotonic() > deadline:
                raise PqlabError(f"layer {self.span.number}: {otherwise}.")
            time.sleep(0.005)
