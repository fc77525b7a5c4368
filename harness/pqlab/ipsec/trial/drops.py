"""The packets that a node's kernel has dropped, by its own counters."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from pqlab.ipsec.testbeds.base import Node
from pqlab.ipsec.trial.context import TrialContext

# A kernel that was built without XFRM's statistics lacks the first file.
_READ = "cd /proc/net; cat xfrm_stat snmp snmp6 dev 2>/dev/null; :"
_DEVICE_COLUMNS = {"rx_dropped": 3, "rx_fifo_errors": 4, "tx_dropped": 11}


@contextlib.contextmanager
def counted(context: TrialContext) -> Iterator[None]:
    """Adds those of the block, at each node that ends a layer, to the trial's outcome."""
    nodes = dict.fromkeys(node for span in context.layout.spans for node in span.nodes)
    before = {node: _read(context, node) for node in nodes}
    yield
    for node in nodes:
        dropped = _read(context, node) - before[node]
        context.outcome.drops.update({f"{node.name}: {name}": count for name, count in dropped.items()})


def _read(context: TrialContext, node: Node) -> Counter[str]:
    words = context.changes(node).make(["sh", "-c", _READ]).split()
    return parse(words, [node.interface, node.inward, context.planes[node].device])


def parse(words: list[str], devices: list[str | None]) -> Counter[str]:
    """Under the names that `nstat` and `ip -s link` give them."""
    found = Counter[str]()
    for place, word in enumerate(words):
        if word.startswith("Xfrm") or word == "Udp6RcvbufErrors":
            found[word] = int(words[place + 1])
        elif word[:-1] in devices and word.endswith(":"):
            for name, column in _DEVICE_COLUMNS.items():
                found[f"{word[:-1]} {name}"] = int(words[place + 1 + column])
    if "Udp:" in words:  # A line of names, and then a line of values.
        names = words.index("Udp:")
        values = words.index("Udp:", names + 1)
        found["UdpRcvbufErrors"] = int(words[values + words.index("RcvbufErrors", names) - names])
    return found
