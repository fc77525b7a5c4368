"""How builds were made and operations were timed, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.model.groups import distinct
from pqlab.model.records import Facts, Result
from pqlab.model.words import joined, listed, span
from pqlab.views.page import Page

_COUNTERS = {
    "pmu": "core cycles from perf events",
    "calibrated": "core cycles from a timer and probes of the core's clock",
    "tsc": "reference cycles from the time-stamp counter",
    "clock": "time alone",
}


def sentences(page: Page, ours: Sequence[Result]) -> Iterator[str]:
    results = [result for result in ours if result.kind == "micro"]
    yield from _builds(page, results)
    if timed := [result for result in results if result.counter in _COUNTERS]:
        yield from _timings(page, timed)


def _builds(page: Page, results: Sequence[Result]) -> Iterator[str]:
    builds = page.facts_of("build", (result.build_id for result in results))
    if not builds:
        return
    sources = distinct(_named(source) for build in builds for source in build.get("sources", ()))
    compilers = distinct(build.get("compiler", "an unknown compiler") for build in builds)
    yield f"The builds ({', '.join(distinct(r.build or '' for r in results))}) were compiled from"
    yield f"{listed(sources)}, with {listed(compilers)}."
    if any("shared_library" in source for build in builds for source in build.get("sources", ())):
        yield "The shared libraries were not compiled again: they were loaded as their makers shipped them."
    yield "Each executable was checked before it was measured."
    yield "An operation is bytes in, bytes out, key import included, with its randomness drawn beforehand."


def _named(source: Facts) -> str:
    if "shared_library" in source:
        version = f"{source['version']}, " if "version" in source else ""
        return f"the shared library {source['name']} ({version}SHA-256 {source['sha256']:.12})"
    if "version" in source:
        return f"{source['name']} ({source['version']})"
    return f"a source with the SHA-256 {source['sha256']:.12}"


def _timings(page: Page, results: Sequence[Result]) -> Iterator[str]:
    machines = page.facts_of("platform", (result.platform for result in results))
    where = distinct(joined(m.get("cpu"), m.get("kernel") and f"Linux {m['kernel']}") for m in machines)
    used = {result.counter for result in results}
    counters = [words for name, words in _COUNTERS.items() if name in (used - {"clock"} or used)]
    yield f"Operations were timed on {'; '.join(where) or 'an unrecorded machine'}, as {listed(counters)}."
    counts = span([result.n for result in results if result.unit != "B"] or [0])  # Memory is read less often.
    yield f"A sample is one launch on a pinned core, with fresh inputs; a result has {counts}."
    if any("passes" in result.details for result in results):  # as format 1 was measured
        yield "A launch takes each input's median over its passes, and then the mean over the inputs."
        yield "The builds of one algorithm took turns, in random order."
    if any("shared" in result.details for result in results):
        yield "Probes around each timing told whether the core was alone. A launch takes the lowest of each"
        yield "input's timings on a core that was, and then the mean over the inputs."
        yield "All that one command measured took turns, in random order, with a new code layout each time."
