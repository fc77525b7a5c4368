"""What it takes to bring each scenario up, and to rekey it."""

from collections.abc import Iterator

from pqlab.views.blocks import Block, Gallery, Section, folded
from pqlab.views.entries import by, having
from pqlab.views.experiments import caveats, experiments
from pqlab.views.page import Page

_TABLES = {"handshake": "Handshakes", "rekey": "Forced rekeys"}


def sections(page: Page) -> Iterator[Section]:
    blocks, answers = list[Block](), []
    for each in experiments([entry for entry in page.ok("tunnel") if entry.result.operation in _TABLES]):
        blocks += each.opening("Handshakes and rekeys")
        blocks.append(Gallery(each.plot("Handshake time", operation="handshake", metric="time")))
        blocks.append(Gallery(each.plot("Handshake size", operation="handshake", metric="bytes")))
        blocks += caveats(each.entries)
        for operation, some in by(each.entries, "operation").items():
            blocks.append(folded(each.table(_TABLES[operation], some), is_open=True))
        if times := having(each.entries, operation="handshake", metric="time"):
            answers.append(each.sentence("a handshake takes", times))
    yield Section("handshakes", "Handshakes", blocks, answers[:1])
