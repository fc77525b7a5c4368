"""Results that have no number, with their reasons, and the runs' warnings."""

from collections import Counter
from collections.abc import Sequence

from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, joined, listed, run_name
from pqlab.views.page import Entry, Page, Section, is_percentile

_UNFINISHED = {"running": "had not finished when this page was made", "interrupted": "was interrupted"}


def build(page: Page) -> Section | None:
    broken = [entry for entry in page.entries if entry.result.is_broken]
    skipped = [entry for entry in page.entries if entry.result.status == "skipped"]
    warnings = [(page.which(records.run), notice.text) for records in page.runs for notice in records.notices]
    unfinished = [
        f"R{run_name(records.run)[1:]} {_UNFINISHED[records.run.state]}, so results may be missing."
        for records in page.runs
        if records.run.state in _UNFINISHED
    ]
    if not (broken or skipped or warnings or unfinished):
        return None
    alarms = [*unfinished, *([_alarm(broken, len(page.entries))] if broken else [])]
    gaps = [entry for entry in skipped if not is_percentile(entry)]
    notes = [counted(len(gaps), "skipped result")] * bool(gaps)
    notes += [counted(len(warnings), "warning")] * bool(warnings)
    context = {
        "broken": _rows(broken),
        "skipped": _rows(gaps),
        "percentiles": _rows([entry for entry in skipped if is_percentile(entry)]),
        "warnings": [*(("", text) for text in unfinished), *warnings],
    }
    answers = [f"See {listed(notes)} below."] if notes else []
    return Section("problems", "Gaps and warnings", context, answers, alarms)


def _alarm(broken: Sequence[Entry], total: int) -> str:
    statuses = Counter(entry.result.status for entry in broken)
    tally = listed([f"{count} {status}" for status, count in statuses.items()])
    subjects = distinct(comparable.title(entry.result) for entry in broken)
    named = subjects if len(subjects) <= 4 else [*subjects[:3], f"{len(subjects) - 3} more"]
    return f"{len(broken):,} of {counted(total, 'result')} cannot be used ({tally}), for {listed(named)}."


def _rows(entries: Sequence[Entry]) -> list[dict[str, object]]:
    """One cause is one row, however many operations and metrics it took down."""

    def cause(entry: Entry) -> tuple[str | None, ...]:
        result = entry.result
        origin = "" if result.origin == "measured" else result.origin
        where = joined(entry.series, result.place, origin)
        return result.status, entry.name, where, result.reason

    return [
        {
            "status": status,
            "name": name,
            "where": where,
            "reason": reason,
            "operations": distinct(
                entry.result.operation + f" {entry.result.metric[-3:]}" * is_percentile(entry)
                for entry in members
            ),
        }
        for (status, name, where, reason), members in grouped(entries, cause).items()
    ]
