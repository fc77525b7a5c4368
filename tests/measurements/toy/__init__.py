"""A measurement of a third kind, with a metric of its own: how many widgets a machine makes."""

from pqlab.measurements.base import Measurement
from pqlab.model.kinds import Kind
from pqlab.model.metrics import Metric

MEASUREMENT = Measurement(
    __name__,
    place=100,
    command="toy",
    help="Count widgets.",
    rows=[Kind("toy"), Metric("widget_rate", "widget/s", "Widgets", "higher", "rate", is_headline=True)],
)
