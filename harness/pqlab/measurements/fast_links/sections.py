"""The packets that the gateways' kernels dropped in each scenario's trials."""

from collections.abc import Iterator, Sequence

from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined, listed
from pqlab.views import names
from pqlab.views.blocks import Block, Paragraph, Section, folded
from pqlab.views.entries import Entry
from pqlab.views.page import Page
from pqlab.views.tables import Amount, Table, TableRow, Text

_INTRODUCTION = Paragraph(
    "These are the counters of dropped packets that rose during a scenario's trials, at the hosts that end"
    " its layers. On a machine that carries other traffic too, they include that traffic's drops."
)
_CAUSES = {
    "XfrmInStateSeqError": "A packet came twice, or too late for the replay window.",
    "XfrmOutStateSeqError": "An SA ran out of sequence numbers.",
    "XfrmInNoStates": "A packet came for an SA that was not there yet, or no longer.",
    "XfrmOutNoStates": "There was no SA to send a packet in.",
    "XfrmInStateProtoError": "A packet failed its integrity check.",
    "UdpRcvbufErrors": "A program did not read its socket fast enough.",
    "Udp6RcvbufErrors": "A program did not read its socket fast enough.",
    "tx_dropped": "The device, or the program behind it, did not take packets fast enough.",
    "rx_dropped": "The kernel had no room for a packet that the device received, or no use.",
    "rx_fifo_errors": "The NIC's own queue was full.",
}


def sections(page: Page) -> Iterator[Section]:
    dropping = [entry for entry in page.ok("tunnel") if entry.result.details.get("kernel_drops")]
    # All the results of one kind of trial have the same drops.
    trials = grouped(dropping, lambda e: (e.run.run_id, *_place(e), str(e.result.details["kernel_drops"])))
    rows = [row for some in trials.values() for row in _rows(some)]
    table = Table("Packets that the kernels dropped", rows, is_headline=False)
    blocks: list[Block] = [_INTRODUCTION, folded(table, is_open=True)] if rows else []
    yield Section("drops", "Drops", blocks)


def _place(entry: Entry) -> tuple[str, str]:
    return joined(entry.result.subject, entry.result.build), entry.result.place


def _rows(of_one_trial: Sequence[Entry]) -> Iterator[TableRow]:
    entry, operations = of_one_trial[0], distinct(each.result.operation for each in of_one_trial)
    scenario, testbed = _place(entry)
    trial = joined(listed(operations), names.settings(entry.result), sep="; ")
    for place, count in entry.result.details["kernel_drops"].items():
        host, _, counter = place.rpartition(": ")
        yield {
            "Scenario": scenario,
            "Trial": trial,
            "Where": f"{testbed}, {host}",
            "Counter": counter,
            "Packets": Text(f"{count:,}", [entry], amounts=[Amount(count, "packets")]),
            "Usual cause": _CAUSES.get(counter.split()[-1], ""),
        }
