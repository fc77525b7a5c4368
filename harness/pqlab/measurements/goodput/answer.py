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
_LIMITS = {"link": " The link was the limit, and not the CPU.", "cpu": " The CPU was the limit."}
_BYTES = " The bytes are that gigabyte with its headers, which is arithmetic and not a measurement."


def switches(page: Page) -> Iterator[Switch]:
    """As a time, so that more is worse in every row of the answer."""
    loads = [e for e in having(page.ok("tunnel"), operation="tcp", metric="goodput") if e.value > 0]
    for experiment in experiments([e for e in loads if "tunnels" not in e.result.params])[:1]:
        found = {words: before_and_after(experiment.entries, name) for name, words in UPGRADES.items()}
        for words, rates in [(words, rates) for words, rates in found.items() if rates][:1]:
            before, after = (units.format_value(e.value, "bit/s") for e in (rates.bottom, rates.top))
            before_bytes, after_bytes = _on_the_link(rates.bottom), _on_the_link(rates.top)
            size = Ratio(after_bytes, before_bytes) if before_bytes and after_bytes else None
            meaning = (
                f"The time to carry 1 GB once the tunnel is up, at {before} before and {after} after."
                f"{_LIMITS.get(rates.top.result.bound or '', '')} Only the keys change, so the packets are"
                f" the same size.{_BYTES if size else ''}"
            )
            yield Switch("Tunnel, per GB", CLASSICAL, words, Ratio(*map(_time, rates.sides)), size, meaning)


def _time(rate: Entry) -> Entry:
    result = rate.result
    low, high = (_BITS / end if end and end > 0 else None for end in (result.ci_high, result.ci_low))
    interval = Interval(_BITS / rate.value, low, high) if low and high else Interval(_BITS / rate.value)
    samples = tuple(replace(sample, value=_BITS / sample.value) for sample in result.samples if sample.value)
    return worked_out([rate], interval, metric="time", unit="s", samples=samples, details=result.details)


def _on_the_link(rate: Entry) -> Entry | None:
    """The bytes that carry a gigabyte, by the wire model. A load that filled the link has borne that out."""
    result = rate.result
    if result.bound != "link" or not result.expected or "offered" in result.details:
        return None
    if not (link_rate := result.details.get("link_rate")):
        return None
    size = _BITS / 8 * link_rate / result.expected
    return worked_out([rate], Interval(size, size, size), metric="bytes", unit="B")
