"""A TLS handshake, before and after."""

from collections.abc import Iterator

from pqlab.config import algorithms
from pqlab.measurements.tls import KIND, registry
from pqlab.measurements.tls.rows import HandshakeRow, rows_of
from pqlab.model.groups import grouped
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio
from pqlab.views.sections.answer import Switch

_MEANING = (
    "TLS sets up each connection of the web. A hybrid adds ML-KEM to the classical key exchange, as"
    " browsers do today, and ML-DSA can replace the signatures in the certificates too. The time is the"
    " server's CPU time, and the bytes are all that the handshake sent. Measured with the library {library}."
)
_NO_PEER = " These handshakes were not also checked against a second library, as the command pqlab tls does."


def switches(page: Page) -> Iterator[Switch]:
    """Of the first build's full handshakes: the first with a classical certificate, and the first without."""
    ours = [e for e in page.ok(KIND) if e.result.build_id and not e.result.testbed]
    for entries in list(grouped(ours, lambda entry: (entry.result.platform, entry.series)).values())[:1]:
        rows = [row for row in rows_of(entries) if row.handshake == "full"]
        new = [row for row in rows if not registry.is_classical(row.group)]
        for row, *_ in grouped(new, lambda row: registry.is_classical(row.certificate)).values():
            if (twin := row.twin(rows)) and (time := _ratio(row, twin, "server", "time")):
                meaning = _MEANING.format(library=entries[0].result.library)
                meaning += _NO_PEER if time.top.result.evidence == "partial" else ""
                size = _ratio(row, twin, "handshake", "bytes")
                yield Switch("TLS handshake", "classical", _name(row), time, size, meaning)


def _name(row: HandshakeRow) -> str:
    exchange = "hybrid" if row.group in algorithms.HYBRIDS else row.group
    return exchange if registry.is_classical(row.certificate) else f"{exchange} with {row.certificate}"


def _ratio(row: HandshakeRow, twin: HandshakeRow, operation: str, metric: str) -> Ratio | None:
    after, before = row.find(operation, metric), twin.find(operation, metric)
    return Ratio(after, before) if after and before else None
