"""A layer that the user's own swanctl.conf files configure. It must keep what they first negotiate."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from pqlab.config import proposals, swanctl
from pqlab.config.scenario import Layer
from pqlab.ipsec.keying import negotiation
from pqlab.ipsec.keying.ike import IkeKeying
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import judged
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Check


class SwanctlKeying(IkeKeying):
    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        assert span.layer.swanctl
        self._files = swanctl.read_pair(span.layer.swanctl)
        if span.layer.ike and "mlkem" not in span.layer.ike and any(end.offers_ml_kem for end in self._files):
            self.caveat = f"a file offers ML-KEM, but the two ends agreed on {span.layer.ike}, without it."

    def negotiated(self) -> tuple[Layer, bool]:
        """Once it is up: the layer that asks for what it has now, and whether a PPK was used."""
        ends = self._newest()
        found = {
            "ike": _proposal(ends[0].algorithms),
            "esp": _proposal(ends[0].child.algorithms),
            "udp": ends[0].child.in_udp,
            "offload": self._files[0].offload or self._files[1].offload,
        }
        return self.span.layer.model_copy(update=found), all(sa.has_ppk for sa in ends)

    def inspect(self) -> list[Check]:
        checks = super().inspect()
        # Results are kept apart by their key exchanges, as where a scenario leaves a choice.
        self.choice = negotiation.exchanges(self.span.layer.agreeable("ike")[0].names())
        if naming := [end.path for end in self._files if end.names_a_ppk]:
            fault = f"{naming[0]} names a PPK, but the tunnel came up without it"
            faults = [] if all(sa.has_ppk for sa in self._newest()) else [fault]
            checks.append(judged("ppk-used", faults, "both ends report the PPK"))
        return checks

    def _load(self) -> None:
        for daemon, connection, files in zip(self._daemons, self._connections, self._files, strict=True):
            daemon.load(self._name, replace(connection, swanctl=files))


def _proposal(algorithms: Mapping[str, str]) -> str:
    try:
        return proposals.written(algorithms)
    except KeyError as error:
        raise UnavailableError(
            f"the two ends agreed on {error.args[0]}, which pqlab does not know."
        ) from None
