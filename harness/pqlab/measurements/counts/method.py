"""How instructions were counted, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.builds.toolchain import SIMULATED_VARIANTS
from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.words import joined, span
from pqlab.views.page import Page


def sentences(page: Page, ours: Sequence[Result]) -> Iterator[str]:
    simulated = [e.result for e in page.ok("micro") if e.result.variant in SIMULATED_VARIANTS]
    if results := [result for result in [*ours, *simulated] if result.counter == "qemu"]:
        machines = page.facts_of("platform", (result.platform for result in results))
        where = distinct(joined(machine.get("emulator"), machine.get("cpu")) for machine in machines)
        counts = span([result.n for result in results])
        yield f"Instructions were counted exactly under QEMU ({'; '.join(where)})."
        yield f"A sample is the count for one of a fixed set of inputs; a result has {counts}."
    if costs := sorted({r.params["keccak_cost"] for r in simulated if "keccak_cost" in r.params}):
        yield (
            "The Keccak instruction is simulated: its loads and stores were counted,"
            f" and the instruction itself was taken as {' or '.join(map(str, costs))}."
        )
