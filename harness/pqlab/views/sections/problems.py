"""Results that have no number, with their reasons, and the runs' warnings."""

from collections.abc import Iterator, Sequence

from pqlab.model import metrics
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, few, joined, listed, run_name
from pqlab.views.blocks import Block, Cause, Fold, Heading, Paragraph, Section
from pqlab.views.entries import Entry
from pqlab.views.names import origin, tally
from pqlab.views.page import Page

_UNFINISHED = {"running": "had not finished when this page was made", "interrupted": "was interrupted"}
_MOST_UNFOLDED, _MOST_WITH_PARAMS = 6, 3


def sections(page: Page) -> Iterator[Section]:
    broken = [entry for entry in page.entries if entry.result.is_broken]
    skipped = [entry for entry in page.entries if entry.result.status == "skipped"]
    warnings = [Cause(name=page.which(r.run), why=notice.text) for r in page.runs for notice in r.notices]
    unfinished = [
        f"R{run_name(records.run)[1:]} {_UNFINISHED[records.run.state]}, so results may be missing."
        for records in page.runs
        if records.run.state in _UNFINISHED
    ]
    blocks, alarms = list[Block](), list(unfinished)
    if broken:
        statuses, subjects = tally(e.result.status for e in broken), few(distinct(e.title for e in broken))
        share = f"{len(broken):,} of {counted(len(page.entries), 'result')}"
        alarms.append(f"{share} cannot be used ({statuses}), for {subjects}.")
        blocks.append(Heading("Results that cannot be used"))
        blocks += [Paragraph("No figure, table or sentence on this page uses them."), *_causes(broken)]
    if unfinished or warnings:
        blocks += [Heading("Warnings"), *(Cause(why=text) for text in unfinished), *warnings]
    gaps = [entry for entry in skipped if not _is_percentile(entry)]
    if skipped:
        causes, percentiles = _causes(gaps), _causes(list(filter(_is_percentile, skipped)))
        blocks.append(Heading("Skipped"))
        blocks.append(Fold("What was not measured, and why", causes, len(causes) <= _MOST_UNFOLDED))
        blocks.append(Fold("Percentiles that had too few inputs", percentiles))
    counts = {"skipped result": len(gaps), "warning": len(warnings)}
    notes = [counted(count, noun) for noun, count in counts.items() if count]
    answers = [f"See {listed(notes)} below."] if notes else []
    yield Section("problems", "Gaps and warnings", blocks, answers, alarms)


def _is_percentile(entry: Entry) -> bool:
    return metrics.of(entry.result).group == "percentile"


def _causes(entries: Sequence[Entry]) -> list[Cause]:
    """One cause is one row, however many subjects, operations and metrics it took down."""

    def cause(entry: Entry) -> tuple[str, str, str]:
        result = entry.result
        return result.status, joined(entry.series, result.place, origin(result)), result.reason or ""

    def operation(entry: Entry) -> str:
        rank = entry.result.metric.rpartition("_")[2] if _is_percentile(entry) else ""
        return joined(entry.result.operation, rank, sep=" ")

    found = []
    for (status, where, reason), members in grouped(entries, cause).items():
        names = distinct(entry.name for entry in members)
        if status == "skipped" and len(names) > _MOST_WITH_PARAMS:
            names = distinct(entry.title for entry in members)
        operations = joined(*distinct(map(operation, members)))
        is_headline = status != "skipped" or not _is_percentile(members[0])
        found.append(Cause(status, "; ".join(names), f"{operations} · {where}", reason, is_headline))
    return found
