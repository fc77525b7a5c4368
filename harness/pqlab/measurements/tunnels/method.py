"""How tunnels were measured, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.analysis.history import cpus
from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.words import joined, listed, span
from pqlab.views.names import origin
from pqlab.views.page import Page


def sentences(page: Page, ours: Sequence[Result]) -> Iterator[str]:
    if not (results := [result for result in ours if result.kind == "tunnel"]):
        return
    testbeds = page.facts_of("testbed", (result.testbed for result in results))
    processors = distinct(cpu for testbed in testbeds for cpu in cpus(testbed))
    where = distinct(
        f"{r.testbed} ({joined(r.data_plane and f'ESP by {r.data_plane}', origin(r))})" for r in results
    )
    generators = distinct(result.generator for result in results if result.generator)
    yield f"The scenarios {listed(distinct(result.subject for result in results))} ran on the testbed"
    yield joined(listed(where), listed(processors), sep=", on ") + ","
    yield f"under load from {listed(generators)}." if generators else "with no load."
    daemons = distinct(result.details["daemon"] for result in results if "daemon" in result.details)
    if daemons:
        yield f"IKE was done by {listed(daemons)}."
    is_existing = any("end_a" in testbed.get("table", ()) for testbed in testbeds)
    trial = "one trial" if is_existing else "one trial, with new daemons and keys"
    yield f"A sample is {trial}; a result has {span([r.n for r in results])}."
    yield "The scenarios of a comparison took turns, in random order. Goodput is what the receiver got."
    if all(result.evidence == "full" for result in results):
        yield "Counters at both ends and a capture on the link showed that the load took the path asked for."
