"""A tunnel's throughput, before and after."""

from collections.abc import Iterator
from dataclasses import replace

from pqlab.model import units
from pqlab.stats.intervals import Interval
from pqlab.views.entries import Entry, having, worked_out
from pqlab.views.experiments import CLASSICAL, UPGRADES, before_and_after, experiments
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio
from pqlab.views.sections.answer import Switch

_BITS = 8e9  # in a gigabyte
_LIMITS = {"link": " The link was the limit.", "cpu": " The CPU was the limit."}


def switches(page: Page) -> Iterator[Switch]:
    """As a time, so that more is worse in every row of the answer."""
    loads = [e for e in having(page.ok("tunnel"), operation="tcp", metric="goodput") if e.value > 0]
    for experiment in experiments([e for e in loads if "tunnels" not in e.result.params])[:1]:
        found = {words: before_and_after(experiment.entries, name) for name, words in UPGRADES.items()}
        for words, rates in [(words, rates) for words, rates in found.items() if rates][:1]:
            before, after = (units.format_value(e.value, "bit/s") for e in (rates.bottom, rates.top))
            meaning = (
                f"The time to carry 1 GB once the tunnel is up, at {before} before and {after} after."
                f"{_LIMITS.get(rates.top.result.bound or '', '')} Only the keys change, so the packets are"
                " the same size."
            )
            yield Switch("Tunnel", CLASSICAL, words, Ratio(*map(_time, rates.sides)), None, meaning)


def _time(rate: Entry) -> Entry:
    result = rate.result
    low, high = (_BITS / end if end and end > 0 else None for end in (result.ci_high, result.ci_low))
    interval = Interval(_BITS / rate.value, low, high) if low and high else Interval(_BITS / rate.value)
    samples = tuple(replace(sample, value=_BITS / sample.value) for sample in result.samples if sample.value)
    return worked_out([rate], interval, metric="time", unit="s", samples=samples, details=result.details)
