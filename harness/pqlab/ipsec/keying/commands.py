"""A tunnel that the user's own commands bring up: an appliance, or a vendor's SDK."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from pqlab.hosts.changes import Changes
from pqlab.hosts.process import CommandError
from pqlab.ipsec.keying.base import Counters, Keying, TunnelEnd
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check

_SECONDS = 120


class CommandKeying(Keying):
    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        assert span.layer.commands
        self._commands = span.layer.commands
        self.clear_at_gateway = not self._commands.capture
        self.is_esp = bool(span.layer.esp)

    def prepare(self, network: TrialNetwork, ends: Sequence[TunnelEnd]) -> None:
        self._network = network
        self._shells = [network.undo.enter_context(Changes(node.host)) for node in self.span.nodes]

    def up(self) -> float:
        started = time.monotonic()
        for end in (1, 0):  # The responder first.
            # `down` is owed from before `up` starts, as that may fail half way.
            self._shells[end].make([":"], self._at(end, self._commands.down))
            with self._naming("up", end):
                self._shells[end].make(self._at(end, self._commands.up), timeout=_SECONDS)
        took = time.monotonic() - started
        self._network.admit(self.span)
        return took

    def inspect(self) -> list[Check]:
        return []

    def counters(self) -> list[Counters] | None:
        argv = self._commands.counters
        return [self._count(end, argv) for end in (0, 1)] if argv else None

    def _count(self, end: int, argv: Sequence[str]) -> Counters:
        node = self.span.nodes[end]
        with self._naming("counters", end):
            words = node.host.run(self._at(end, argv), timeout=_SECONDS).text.split()
        if len(words) != 2 or not all(word.isdecimal() for word in words):
            raise PqlabError(
                f"on {node.name}, the counters command of layer {self.span.number} must print two whole "
                "numbers: the bytes sent into the tunnel, and the bytes received from it."
            )
        return Counters(int(words[0]), int(words[1]))

    @contextlib.contextmanager
    def _naming(self, role: str, end: int) -> Iterator[None]:
        """Its arguments may hold a key, so an error leaves them out."""
        try:
            yield
        except CommandError as error:
            where = f"on {self.span.nodes[end].name}, the {role} command of layer {self.span.number}"
            said = f": {error.output}" if error.output else ""
            raise PqlabError(f"{where} {error.what}{said}") from None

    def _at(self, end: int, argv: Sequence[str]) -> list[str]:
        outer, inner = self.span.outer.points, self.span.inner.points
        return [
            "env",
            f"PQLAB_END={'ab'[end]}",
            f"PQLAB_INTERFACE={outer[end].node.interface}",
            f"PQLAB_LOCAL={outer[end].address}",
            f"PQLAB_REMOTE={outer[1 - end].address}",
            f"PQLAB_INNER_LOCAL={inner[end].address}",
            f"PQLAB_INNER_REMOTE={inner[1 - end].address}",
            *argv,
        ]
