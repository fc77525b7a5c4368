"""A paragraph of method, from what the runs recorded."""

from collections.abc import Iterable, Iterator, Sequence

from pqlab.analysis.history import cpus
from pqlab.model.groups import distinct
from pqlab.model.records import Facts, Result, RunRecords, Scope
from pqlab.model.words import counted, joined, listed

_COUNTERS = {
    "pmu": "core cycles from perf events",
    "calibrated": "core cycles from a timer and probes of the core's clock",
    "tsc": "reference cycles from the time-stamp counter",
    "clock": "time alone",
}


def paragraph(runs: Sequence[RunRecords]) -> str:
    every = [result for records in runs for result in records.results]
    good = [result for result in every if result.status == "ok"]
    ours = [r for r in good if r.origin in ("measured", "emulated")]
    micro = [result for result in ours if result.kind == "micro"]
    versions = listed(distinct(records.run.version for records in runs))
    days = listed(distinct(records.run.started_at[:10] for records in runs))
    sentences = [
        f"The results were recorded with pqlab {versions} on {days}.",
        *_builds(runs, micro),
        *_timings(runs, [result for result in micro if result.counter in _COUNTERS]),
        *_counts(runs, [result for result in micro if result.counter == "qemu"]),
        *_tunnels(runs, [result for result in ours if result.kind == "tunnel"]),
        *(["Unless it is marked otherwise, each interval is a 95% interval over the samples."] * bool(ours)),
        *_limits(runs, every, good),
    ]
    return " ".join(sentences)


def _facts(runs: Sequence[RunRecords], scope: Scope, names: Iterable[str | None]) -> list[Facts]:
    wanted = distinct(names)
    return [facts for records in runs for name in wanted if (facts := records.facts(scope, name))]


def _builds(runs: Sequence[RunRecords], results: Sequence[Result]) -> Iterator[str]:
    builds = _facts(runs, "build", (result.build_id for result in results))
    if not builds:
        return
    sources = distinct(
        f"{source['name']} ({source['version']})"
        if "version" in source
        else f"a source with the SHA-256 {source['sha256']:.12}"
        for build in builds
        for source in build.get("sources", ())
    )
    compilers = distinct(build.get("compiler", "an unknown compiler") for build in builds)
    yield f"The builds ({', '.join(distinct(r.build or '' for r in results))}) were compiled from"
    yield f"{listed(sources)}, with {listed(compilers)}."
    yield "Each executable was checked before it was measured."
    yield "An operation is bytes in, bytes out, key import included, with its randomness drawn beforehand."


def _timings(runs: Sequence[RunRecords], results: Sequence[Result]) -> Iterator[str]:
    if not results:
        return
    machines = _facts(runs, "platform", (result.platform for result in results))
    where = distinct(joined(m.get("cpu"), m.get("kernel") and f"Linux {m['kernel']}") for m in machines)
    used = {result.counter for result in results}
    counters = [words for name, words in _COUNTERS.items() if name in (used - {"clock"} or used)]
    yield f"Operations were timed on {'; '.join(where) or 'an unrecorded machine'}, as {listed(counters)}."
    yield f"A sample is one launch on a pinned core, with fresh inputs; a result has {_span(results)}."
    if any("passes" in result.details for result in results):  # as format 1 was measured
        yield "A launch takes each input's median over its passes, and then the mean over the inputs."
        yield "The builds of one algorithm took turns, in random order."
    if any("shared" in result.details for result in results):
        yield "Probes around each timing told whether the core was alone. A launch takes the lowest of each"
        yield "input's timings on a core that was, and then the mean over the inputs."
        yield "All that one command measured took turns, in random order, with a new code layout each time."


def _counts(runs: Sequence[RunRecords], results: Sequence[Result]) -> Iterator[str]:
    if not results:
        return
    machines = _facts(runs, "platform", (result.platform for result in results))
    where = distinct(joined(machine.get("emulator"), machine.get("cpu")) for machine in machines)
    yield f"Instructions were counted exactly under QEMU ({'; '.join(where)})."
    yield f"A sample is the count for one of a fixed set of inputs; a result has {_span(results)}."


def _tunnels(runs: Sequence[RunRecords], results: Sequence[Result]) -> Iterator[str]:
    if not results:
        return
    testbeds = _facts(runs, "testbed", (result.testbed for result in results))
    processors = distinct(cpu for testbed in testbeds for cpu in cpus(testbed))
    where = distinct(
        f"{r.testbed} ({joined(r.data_plane and f'ESP by {r.data_plane}', r.origin.replace('measured', ''))})"
        for r in results
    )
    generators = distinct(result.generator for result in results if result.generator)
    yield f"The scenarios {listed(distinct(result.subject for result in results))} ran on the testbed"
    yield joined(listed(where), (processors and f"on {listed(processors)}") or "") + ","
    yield f"under load from {listed(generators)}." if generators else "with no load."
    yield f"A sample is one trial, with new daemons and keys; a result has {_span(results)}."
    yield "The scenarios of a comparison took turns, in random order. Goodput is what the receiver got."
    if all(result.evidence == "full" for result in results):
        yield "Counters at both ends and a capture on the link showed that the load took the path asked for."


def _limits(runs: Sequence[RunRecords], every: Sequence[Result], good: Sequence[Result]) -> Iterator[str]:
    for origin in ("emulated", "simulated", "imported", "published"):
        if count := sum(origin in (r.origin, r.params.get("originally")) for r in good):
            yield f"Marked as {origin}: {counted(count, 'result')} of {len(good):,}."
    if count := sum(r.evidence != "full" for r in good if r.origin in ("measured", "emulated")):
        yield f"Marked as having less than full evidence: {counted(count, 'result')}."
    if count := sum(result.is_broken for result in every):
        yield f"Left out as invalid or failed: {counted(count, 'result')}."
    if count := sum(result.is_disturbed for result in good):
        yield f"Marked as disturbed by other work on the core: {counted(count, 'result')}."
    yield from (f"Run {each.run.run_id} did not finish." for each in runs if each.run.state != "complete")


def _span(results: Sequence[Result]) -> str:
    # Memory is read in the first few launches alone.
    counts = [result.n for result in results if result.kind == "tunnel" or result.unit != "B"] or [0]
    return f"{min(counts):,}" + (f" to {max(counts):,}" if max(counts) > min(counts) else "")
