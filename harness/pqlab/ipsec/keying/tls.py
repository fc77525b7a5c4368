"""A layer with no IKE: each of its keys comes from an exchange over TLS, and goes into the kernel by hand."""

import contextlib
import secrets
from collections.abc import Iterator

from pqlab.builds import platform
from pqlab.config import proposals
from pqlab.config.lab import Machine
from pqlab.config.profile import Profile
from pqlab.ipsec.keying import manual
from pqlab.ipsec.keying.base import Counters, Keying
from pqlab.ipsec.keying.manual import Listed, ManualSa, XfrmEnd
from pqlab.ipsec.keying.tls_exchange import TlsExchange
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import DisprovenError, judged
from pqlab.ipsec.trial.context import TrialContext
from pqlab.keys.derivation import derive
from pqlab.keys.pqc import Pqc
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check

_LIBRARY = "liboqs"
_LOWEST_SPI = 256  # RFC 4303, 2.1


class TlsKeying(Keying):
    caveat = (
        "its key exchange is pqlab's stand-in, which is for measurement only. Its handshake time includes "
        "the controller's round trips to the gateways."
    )
    needs_kernel_esp = True

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        assert span.layer.tls and span.layer.esp
        self._settings, self._cipher = span.layer.tls, proposals.parse(span.layer.esp, "esp").cipher.name
        self.period, self.volume = self._settings.rotate, self._settings.volume
        self.clear_at_gateway = bool(span.layer.offload)
        algorithms = [self._settings.kem, self._settings.signature]
        platforms = [platform.probed(node.name, node.host, Machine(), Profile()) for node in span.nodes]
        self._pqc = [Pqc(_LIBRARY, each, algorithms, lasting) for each in platforms]
        builds = {build.build_id: build for pqc in self._pqc for build in pqc.builds}
        self.provenance = [build.provenance for build in builds.values()]

    def prepare(self, context: TrialContext) -> None:
        self._context = context
        self._exchange = TlsExchange(self.span, self._settings, self._pqc, context.undo)
        with self._blaming_offload():
            self._ends = [XfrmEnd(context, self.span, end) for end in (0, 1)]
        self._spis: list[tuple[int, int]] = []  # of each key in turn: the one that A sends on, and B's
        self._seen: tuple[dict[int, Listed], ...] = ({}, {})  # each SA's last state, at each end

    def up(self) -> float:
        *keys, took = self._exchange.agree()
        spis = (_LOWEST_SPI + secrets.randbelow(2**32 - _LOWEST_SPI) for _ in range(2))
        self._spis.append((next(spis), next(spis)))
        with self._blaming_offload():
            # Both can receive before either sends.
            for end, key in enumerate(keys):
                self._ends[end].receive_on(self._sa(key, sender=1 - end))
            for end, key in enumerate(keys):
                self._ends[end].send_on(self._sa(key, sender=end))
        return took

    def inspect(self) -> list[Check]:
        number, faults, absent = self.span.number, [], []
        for end, node in enumerate(self.span.nodes):
            listed = self._list(end)
            for spi in self._spis[-1]:
                if (found := listed[spi].cipher if spi in listed else "nothing") != self._cipher:
                    where = f"layer {number}'s ESP SA on {node.name}"
                    faults.append(f"{where} has {found} where {self._cipher} was asked for")
                asked = self.span.layer.offload
                if asked and self._context.planes[node].offload(node.tools, f"{spi:08x}") != asked:
                    absent.append(f"{self.span.no_offload} on {node.name}")
        exchange = f"TLS 1.3 with X25519, {self._settings.signature}, {self._settings.kem}"
        checks = [judged("algorithms", faults, f"layer {number}: {exchange}, ESP {self._cipher}")]
        if offload := self.span.layer.offload:
            checks.append(judged("offload", absent, f"each SA has {offload} offload"))
        return checks

    def counters(self) -> tuple[Counters, Counters]:
        def total(end: int) -> Counters:
            self._list(end)
            seen = self._seen[end]
            sums = [sum(seen[s].carried for s in spis if s in seen) for spis in zip(*self._spis, strict=True)]
            return Counters(sent=sums[end], received=sums[1 - end])

        return total(0), total(1)

    def spis(self) -> set[int]:
        return {spi for pair in self._spis for spi in pair}

    def rotate(self) -> None:
        self.rekey()

    def rekey(self) -> float:
        took = self.up()
        old, new = self._spis[-2:]
        # A ping follows the last packets of the old SAs through the link's queues, in both directions.
        answered = self._context.answers(self.span.inner)
        inbound = [self._list(end).get(new[1 - end]) for end in (0, 1)]
        if not (answered and all(sa and sa.carried for sa in inbound)):
            raise DisprovenError(self.rotation_check, f"layer {self.span.number}'s new SAs carry nothing")
        for end, kernel in enumerate(self._ends):
            kernel.delete(inbound=old[1 - end], outbound=old[end])
        return took

    def _sa(self, key: bytes, sender: int) -> ManualSa:
        """Each direction has its own key, since both count their nonces from the same start."""
        length = int(self._cipher.partition("-")[2]) // 8 + manual.SALT_BYTES
        return ManualSa(self._spis[-1][sender], derive(f"esp from {'ab'[sender]}", key, length=length))

    def _list(self, end: int) -> dict[int, Listed]:
        listing = self._ends[end].listing()
        self._context.keep(f"layer{self.span.number}.{self.span.nodes[end].name}.sas.log", listing.encode())
        listed = manual.read(listing)
        self._seen[end].update(listed)
        return listed

    @contextlib.contextmanager
    def _blaming_offload(self) -> Iterator[None]:
        try:
            yield
        except PqlabError as error:
            if self.span.layer.offload:
                raise DisprovenError("offload", f"{self.span.no_offload}: {error}") from None
            raise
