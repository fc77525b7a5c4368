"""How instructions were counted, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.words import joined, span
from pqlab.views.page import Page


def sentences(page: Page, ours: Sequence[Result]) -> Iterator[str]:
    if results := [result for result in ours if result.counter == "qemu"]:
        machines = page.facts_of("platform", (result.platform for result in results))
        where = distinct(joined(machine.get("emulator"), machine.get("cpu")) for machine in machines)
        counts = span([result.n for result in results])
        yield f"Instructions were counted exactly under QEMU ({'; '.join(where)})."
        yield f"A sample is the count for one of a fixed set of inputs; a result has {counts}."
