"""A paragraph of method, from what the runs recorded."""

from collections.abc import Iterator, Sequence

from pqlab import measurements
from pqlab.model.groups import distinct
from pqlab.model.records import Result, RunRecords
from pqlab.model.words import counted, listed
from pqlab.views.page import Page


def paragraph(runs: Sequence[RunRecords]) -> str:
    every = [result for records in runs for result in records.results]
    good = [result for result in every if result.status == "ok"]
    ours = [r for r in good if r.origin in ("measured", "emulated")]
    versions = listed(distinct(records.run.version for records in runs))
    days = listed(distinct(records.run.started_at[:10] for records in runs))
    sentences, page = [f"The results were recorded with pqlab {versions} on {days}."], Page(runs)
    for part in measurements.parts("method"):
        sentences += part.sentences(page, ours)
    if ours:
        sentences.append("Unless it is marked otherwise, each interval is a 95% interval over the samples.")
    return " ".join([*sentences, *_limits(runs, every, good)])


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
