"""One handshake in one build, as a row of a table, and the classical row that it is set against."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.config import algorithms
from pqlab.measurements.tls import registry
from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views.entries import Entry, having
from pqlab.views.ratios import Ratio, change_cell
from pqlab.views.tables import Content, Text


@dataclass(frozen=True, eq=False)
class HandshakeRow:
    entries: Sequence[Entry]

    @property
    def group(self) -> str:
        return self.entries[0].result.subject

    @property
    def certificate(self) -> str:
        return str(self.entries[0].result.params["certificate"])

    @property
    def handshake(self) -> str:
        return str(self.entries[0].result.params["handshake"])

    @property
    def build(self) -> str:
        return self.entries[0].series

    @property
    def chain(self) -> str:
        own = self.entries[0].result.params.get("chain")
        return f"{self.certificate} (your chain {own})" if own else self.certificate

    @property
    def name(self) -> str:
        return joined(f"{self.group} with {self.chain}", "" if self.handshake == "full" else self.handshake)

    @property
    def is_classical(self) -> bool:
        return registry.is_classical(self.group) and registry.is_classical(self.certificate)

    def find(self, operation: str, *metrics: str) -> Entry | None:
        """In the first of these metrics that it has, and named as the row is."""
        found = (e for metric in metrics for e in having(self.entries, operation=operation, metric=metric))
        entry = next(found, None)
        return entry and replace(entry, name=self.name)

    def twin(self, rows: Sequence["HandshakeRow"]) -> "HandshakeRow | None":
        """The classical handshake that it replaces, in the same build, or else the likest in the table."""
        if self.is_classical:
            return None
        group, certificate = (algorithms.replaces(name) or name for name in (self.group, self.certificate))
        alike = [r for r in rows if r.is_classical and (r.build, r.handshake) == (self.build, self.handshake)]

        def distance(row: HandshakeRow) -> tuple[bool, bool, bool]:
            return row.certificate != certificate, row.group != group, row.chain != self.chain

        return min(alike, key=distance, default=None)

    def change(self, rows: Sequence["HandshakeRow"], operation: str, *metrics: str) -> Text:
        """`+31% (+30% to +32%)` against its twin, which is named if the table has several classical rows."""
        twin, own = self.twin(rows), self.find(operation, *metrics)
        other = twin and twin.find(operation, *metrics)
        if not (twin and own and other and own.value and other.value):
            return Text()
        rivals = [
            r for r in rows if r.is_classical and (r.build, r.handshake) == (self.build, self.handshake)
        ]
        note = f"against {twin.group} with {twin.chain}" if len(rivals) > 1 else ""
        ratio = Ratio(own, other).interval
        if own.result.unit == "B":  # Only a signature's length varies, by a byte or two.
            ratio = Interval(ratio.value)
        return change_cell(ratio, [own, other], note=note, restates=True)


def rows_of(entries: Sequence[Entry]) -> list[HandshakeRow]:
    def likeness(entry: Entry) -> Hashable:
        params = entry.result.params
        return (
            entry.result.subject,
            params["certificate"],
            params.get("chain"),
            params["handshake"],
            entry.series,
        )

    return [HandshakeRow(some) for some in grouped(entries, likeness).values()]


def cells(
    row: HandshakeRow, found: Mapping[str, Content | Sequence[Content] | None]
) -> dict[str, Content | Sequence[Content]]:
    """A row of a table, with nothing in the place of a figure that it lacks."""
    return {
        "Handshake": row.name,
        "Build": row.build,
        **{heading: cell or () for heading, cell in found.items()},
    }
