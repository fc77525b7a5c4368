"""How handshakes were made and measured, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.measurements.tls import KIND
from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.words import listed, span
from pqlab.views.page import Page


def sentences(page: Page, ours: Sequence[Result]) -> Iterator[str]:
    results = [result for result in ours if result.kind == KIND]
    if not results:
        return
    builds = page.facts_of("build", (result.build_id for result in results))
    sources = [source for build in builds for source in build.get("sources", ()) if "version" in source]
    versions = distinct(f"{source['name']} {source['version']}" for source in sources)
    named = listed(distinct(result.build or "" for result in results))
    yield f"TLS 1.3 handshakes were made in {named}{f' ({listed(versions)})' if versions else ''},"
    yield "with TLS_AES_256_GCM_SHA384, and each was followed by one request and its reply."
    if any("chain" not in result.params for result in results):
        yield "A generated chain is a root, an intermediate and a leaf, all of one algorithm."
    yield "Each handshake was held to the group, signature scheme, resumption and retry that were asked for."
    if costs := [result for result in results if result.operation == "server" and result.counter]:
        counters = distinct(
            result.counter or "" for result in costs if result.metric in ("cycles", "instructions")
        )
        yield "A side's cost was measured with both ends in one process, through memory, with the counter"
        yield f"{listed(counters or ['clock'])} and randomness drawn beforehand; a result has"
        yield f"{span([result.n for result in costs])} samples."
        yield "Handshakes and their primitives took turns, in random order."
    if times := [result for result in results if (result.operation, result.metric) == ("first-byte", "time")]:
        yield "The time to the first byte runs from the client's SYN, and its percentiles are of"
        yield f"{span([result.details['handshakes'] for result in times])} handshakes."
    if any(result.metric == "handshake_capacity" for result in results):
        yield "For a capacity, the offered rate was doubled until the pinned server no longer kept up."
