"""What each layer of a tunnel costs in goodput, beside what its headers alone would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.analysis.wording import ratio_text
from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.words import joined
from pqlab.stats.intervals import Interval
from pqlab.views import figures, tunnel_rows
from pqlab.views.figures import Figure
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Entry, worked_out
from pqlab.views.ratios import Ratio
from pqlab.views.tables import Row, Table, Text


@dataclass(frozen=True)
class Layer:
    """A scenario's last layer: its goodput ÷ that of a scenario with one layer fewer."""

    ratio: Ratio
    model: float

    @property
    def name(self) -> str:
        top, bottom = self.ratio.top, self.ratio.bottom
        return f"Layer {_depth(top)}: {top.name} against {bottom.name}"

    @property
    def point(self) -> Entry:
        """As the share that is lost."""
        interval = self.ratio.interval
        low, high = (None if end is None else 1 - end for end in (interval.high, interval.low))
        lost, of = 1 - interval.value, [self.ratio.top, self.ratio.bottom]
        point = worked_out(
            of, Interval(lost, low, high), metric="goodput_lost", unit="ratio", expected=1 - self.model
        )
        return replace(point, name=self.name)


def find(goodputs: Sequence[Entry]) -> list[Layer]:
    known = [e for e in goodputs if "mtus" in e.result.details and e.result.expected and e.value > 0]
    alike = grouped(
        known, lambda e: (e.series, tunnel_rows.part(e.result), e.result.details.get("link_rate"))
    )
    return [layer for entries in alike.values() for layer in _layers(entries)]


def exhibits(layers: Sequence[Layer], about: str) -> tuple[Figure, Table]:
    points = [layer.point for layer in layers]
    axis = joined("share of the goodput", points[0].result.origin.removesuffix("measured"))
    figure = interval_plot("Goodput lost to each layer", axis, points, figures.styles(points), about=about)
    rows = []
    for layer in layers:
        ratio, of = layer.ratio, [layer.ratio.top, layer.ratio.bottom]
        changes = (layer.model - 1, ratio.interval.value - layer.model)
        model, rest = (Text(units.format_percent(change, signed=True), of) for change in changes)
        rows.append(
            Row([joined(layer.name, ratio.top.series)], [Text(ratio_text(ratio.interval), of), model, rest])
        )
    return figure, Table("Cost by layer", ["Layer", "Measured", "Model", "Unexplained"], rows, about)


def _layers(entries: Sequence[Entry]) -> Iterator[Layer]:
    for entry in sorted(entries, key=_depth):
        if below := next((other for other in entries if _depth(other) == _depth(entry) - 1), None):
            yield Layer(Ratio(entry, below), (entry.result.expected or 0) / (below.result.expected or 1))


def _depth(entry: Entry) -> int:
    """The link has an MTU, and so has the inside of each layer."""
    return len(entry.result.details["mtus"]) - 1
