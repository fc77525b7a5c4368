"""A layer with no IKE: each of its keys comes from an exchange over TLS, and goes into the kernel by hand."""

import contextlib
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from pqlab.builds import platform
from pqlab.config import proposals
from pqlab.config.lab import Machine
from pqlab.config.profile import Profile
from pqlab.ipsec.keying.base import COUNTER_LAG_SECONDS, Counters, Keying, TunnelEnd, offload_checks
from pqlab.ipsec.keying.manual import ManualSa, XfrmEnd
from pqlab.ipsec.keying.tls_exchange import TlsExchange
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import DisprovenError, judged
from pqlab.ipsec.rapid import ciphers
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
        self._suite = ciphers.suite(span.layer.esp)
        self.period, self.volume = self._settings.rotate, self._settings.volume
        self.clear_at_gateway = bool(span.layer.offload)
        algorithms = [self._settings.kem, self._settings.signature]
        platforms = [platform.probed(node.name, node.host, Machine(), Profile()) for node in span.nodes]
        self._pqc = [Pqc(_LIBRARY, each, algorithms, lasting) for each in platforms]
        builds = {build.build_id: build for pqc in self._pqc for build in pqc.builds}
        self.provenance = [build.provenance for build in builds.values()]

    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        self._network, self._ends = network, ends
        self._exchange = TlsExchange(self.span, self._settings, self._pqc, network.undo)
        with self._blaming_offload():
            self._kernels = [XfrmEnd(network, self.span, end, ends[end].plane) for end in (0, 1)]
        self._spis: list[tuple[int, int]] = []  # of each key in turn: the one that A sends on, and B's
        self._carried = [Counter[int](), Counter[int]()]  # each SA's bytes when last seen, at each end

    def up(self) -> float:
        *keys, took = self._exchange.agree()
        spis = (_LOWEST_SPI + secrets.randbelow(2**32 - _LOWEST_SPI) for _ in range(2))
        self._spis.append((next(spis), next(spis)))
        with self._blaming_offload():
            # Both can receive before either sends.
            for end, key in enumerate(keys):
                self._kernels[end].receive_on(self._sa(key, sender=1 - end))
            for end, key in enumerate(keys):
                self._kernels[end].send_on(self._sa(key, sender=end))
        return took

    def inspect(self) -> list[Check]:
        number, asked, faults = self.span.number, ciphers.described(self._suite), []
        for kernel in self._kernels:
            states = kernel.states()
            for spi in self._spis[-1]:
                if (found := states[spi].algorithms if spi in states else "nothing") != asked:
                    where = f"layer {number}'s ESP SA on {kernel.node.name}"
                    faults.append(f"{where} has {found} where {asked} was asked for")
        exchange = f"TLS 1.3 with X25519, {self._settings.signature}, {self._settings.kem}"
        algorithms = judged("algorithms", faults, f"layer {number}: {exchange}, ESP {self._cipher}")
        return [algorithms, *offload_checks(self.span, self._ends, self._spis[-1])]

    def counters(self) -> list[Counters]:
        found = []
        for end, carried in enumerate(self._carried):
            for spi, state in self._kernels[end].states().items():
                carried[spi] = state.carried
            from_each = [sum(carried[spi] for spi in spis) for spis in zip(*self._spis, strict=True)]
            found.append(Counters(sent=from_each[end], received=from_each[1 - end]))
        return found

    def spis(self) -> set[int]:
        return {spi for pair in self._spis for spi in pair}

    def rotate(self) -> None:
        self.rekey()

    def rekey(self) -> float:
        took = self.up()
        old, new = self._spis[-2:]
        # A ping follows the last packets of the old SAs through the link's queues, in both directions.
        answered = self._network.answers(self.span.inner)
        if not (answered and self._have_carried(new)):
            raise DisprovenError(self.rotation_check, f"layer {self.span.number}'s new SAs carry nothing")
        for end, kernel in enumerate(self._kernels):
            kernel.delete(inbound=old[1 - end], outbound=old[end])
        return took

    def _have_carried(self, spis: tuple[int, int]) -> bool:
        """A NIC reads all its counters at once, so when these show, those of the old SAs are whole."""
        deadline = time.monotonic() + (COUNTER_LAG_SECONDS if self.span.layer.offload else 0)
        while True:
            self.counters()
            carried = all(self._carried[end][spis[1 - end]] for end in (0, 1))
            if carried or time.monotonic() >= deadline:
                return carried
            time.sleep(0.05)

    def _sa(self, key: bytes, sender: int) -> ManualSa:
        """Each direction has its own key, since both count their nonces from the same start."""
        length = self._suite.key_bytes + self._suite.extra_bytes
        own_key = derive(f"esp from {'ab'[sender]}", key, length=length)
        return ManualSa(self._spis[-1][sender], self._suite, own_key)

    @contextlib.contextmanager
    def _blaming_offload(self) -> Iterator[None]:
        try:
            yield
        except PqlabError as error:
            if self.span.layer.offload:
                raise DisprovenError("offload", f"{self.span.no_offload}: {error}") from None
            raise
