"""What it takes to bring each scenario up and to rekey it, and how many set-ups its responder takes."""

from collections.abc import Iterator, Sequence

from pqlab.model import metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import few
from pqlab.views.blocks import Block, Gallery, Quote, Section, folded
from pqlab.views.entries import Entry, by, having
from pqlab.views.experiments import Experiment, caveats, change, experiments
from pqlab.views.page import Page
from pqlab.views.tables import Content, Text, share_cell

_TABLES = {"handshake": "Handshakes", "rekey": "Forced rekeys"}
_CHANGES = {"time": "Change in time", "responder_time": "Change in CPU", "bytes": "Change in bytes"}
_LIMITS = {"cpu": "responder", "generator": "initiator", "link": "link"}
_CAPACITY = (
    "Capacity is the set-ups a second that the responder completed on cores of its own. If its CPU was not"
    " the limit, the true capacity is at least that. The responder's CPU, cookies, retransmissions and"
    " failures are for each set-up. How busy it was, and how many came at a time, are of the last trial."
)


def sections(page: Page) -> Iterator[Section]:
    blocks, times, capacities = list[Block](), list[Quote](), list[Quote]()
    for each in experiments([entry for entry in page.ok("tunnel") if entry.result.operation in _TABLES]):
        blocks += _handshakes(each)
        if some := having(each.entries, operation="handshake", metric="time"):
            times.append(each.sentence("a handshake takes", some))
    for each in experiments(having(page.ok("tunnel"), operation="capacity")):
        blocks += _capacity(each)
        if some := having(each.entries, metric="capacity"):
            capacities.append(each.sentence("an IKE responder takes", some, _shortfall(some)))
    yield Section("handshakes", "IKE handshakes", blocks, [*capacities[:1], *times[:1]])


def _handshakes(each: Experiment) -> Iterator[Block]:
    yield from each.opening("Handshakes and rekeys")
    yield Gallery(each.plot("Handshake time", operation="handshake", metric="time"))
    yield Gallery(each.plot("The responder's CPU time for a set-up", metric="responder_time"))
    yield Gallery(each.plot("Handshake size", operation="handshake", metric="bytes"))
    yield from caveats(each.entries)

    def beside(entry: Entry) -> dict[str, Content]:
        heading = _CHANGES.get(entry.result.metric)
        return {heading: change(entry, each.entries)} if heading else {}

    for operation, some in by(each.entries, "operation").items():
        yield folded(each.table(_TABLES[operation], some, beside=beside), is_open=True)


def _capacity(each: Experiment) -> Iterator[Block]:
    def beside(entry: Entry) -> dict[str, Content]:
        if entry.result.metric != "capacity":
            return {}
        details = entry.result.details
        cells: dict[str, Content] = {
            "Change": change(entry, each.entries),
            "Limit": _LIMITS.get(entry.result.bound or "", "unknown"),
        }
        if "responder_busy" in details:  # A result from a CSV has no details.
            cells["Responder busy"] = share_cell(details["responder_busy"])
            cells["At a time"] = Text(str(details["concurrency"]))
        return cells

    yield from each.opening("The responder's capacity", _CAPACITY)
    yield Gallery(each.plot("Capacity", metric="capacity"))
    yield from caveats(each.entries)
    for is_main, some in grouped(each.entries, lambda entry: metrics.of(entry.result).is_headline).items():
        title = "Capacity" if is_main else "Setbacks for each set-up"
        yield folded(each.table(title, some, beside=beside), is_open=True)


def _shortfall(capacities: Sequence[Entry]) -> str:
    if short := distinct(entry.name for entry in capacities if entry.result.is_lower_bound):
        return f"For {few(short)}, that is a lower bound: the responder's CPU was not always the limit."
    return "The responder's CPU was the limit."
