"""The pages of a site that are no run's: the list of runs, and each series' history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.analysis import changes, drift, overnight
from pqlab.analysis.drift import LevelShift
from pqlab.analysis.history import History
from pqlab.model import comparable, metrics
from pqlab.model.groups import distinct
from pqlab.model.records import Result
from pqlab.model.words import joined, run_name
from pqlab.views import trends
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Section, folded
from pqlab.views.entries import Entry, method_of
from pqlab.views.ratios import change_cell
from pqlab.views.tables import Content, Table, TableRow, Text

Series = Sequence[Result]  # like results, one a run, oldest first

_INTRODUCTION = Paragraph(
    "Each figure follows one result through the complete runs. A step is a change of level of 1% or more that"
    " stands out from the noise. Results that are invalid or disturbed, and retracted runs, are left out."
)


def runs(rows: Sequence[Sequence[str]], addresses: Mapping[str, str]) -> Section:
    """`rows` are those of `pqlab list runs`, and `addresses` has each run's page, by its id."""
    table: list[TableRow] = []
    for run_id, started, label, verdict, results, command, note in reversed(rows):
        word, _, accepted = verdict.partition(", ")
        table.append(
            {
                "Run": Text(f"Run {run_id}", href=addresses.get(run_id, ""), prose=True),
                "Started": started.replace("T", " ").replace("Z", " UTC"),
                "Label": label,
                "Verdict": Text(badge=word, note=accepted, prose=True),
                "Results": results,
                "Command": command,
                "Note": note,
            }
        )
    return Section("runs", "Runs", [Table("Runs", table) if table else Paragraph("There are no runs yet.")])


def histories(pages: Mapping[str, Sequence[Series]], history: History) -> Section:
    """A row for each page of series, by its address."""
    rows: list[TableRow] = []
    for address, own in pages.items():
        latest = [_entry(series[-1], history) for series in own]
        scope = {name: value for name, value in latest[0].scope.items() if name != "library"}
        rows.append(
            {
                "History of": Text(latest[0].result.subject, href=address, prose=True, scope=scope),
                "On": latest[0].result.place,
                "Libraries": joined(*distinct(entry.result.library for entry in latest)),
                "Series": Text(str(len(own))),
                "Runs": Text(str(len({result.run for series in own for result in series}))),
                "Last run": Text(str(max(entry.run.run_id for entry in latest))),
            }
        )
    return Section("histories", "Histories", [Table("Histories", rows)])


def of_series(own: Sequence[Series], history: History) -> Section:
    blocks = [block for series in own for block in _series(series, history)]
    return Section("history", "History", [_INTRODUCTION, *blocks])


def _entry(result: Result, history: History) -> Entry:
    run = history.runs[result.run]
    return Entry(result, run, comparable.title(result), run_name(run))


def _series(series: Series, history: History) -> Iterator[Block]:
    entries = {result.id: _entry(result, history) for result in series}
    steps = {step.after[0].id: step for step in drift.steps_in(series, history, overnight.SMALLEST)}
    name, rows = trends.name(series[-1]), list[TableRow]()
    for entry in reversed(entries.values()):
        row = _row(entry, history)
        if step := steps.get(entry.result.id):
            row |= _step(step, [entry, entries[step.before[-1].id]])
        rows.append(row)
    yield Heading(name, is_minor=True)
    if len(series) > 1:
        figure = trends.trend(list(entries.values()), list(steps.values()), history.runs)
        yield Gallery(
            [replace(figure, title=f"{series[-1].operation} through {len(series)} runs", about=name)]
        )
    yield Table("Steps", [row for row in rows if "Step" in row], name)
    yield folded(Table("Every run, with its commit", rows, name), is_open=len(series) == 1)


def _row(entry: Entry, history: History) -> dict[str, Content]:
    facts = history.facts(entry.result)
    commits = str(facts.get(changes.COMMIT) or "").split(" and ")
    return {
        "Run": run_name(entry.run),
        "Date": entry.run.started_at[:10],
        "Result": Text.quoting(entry, method=method_of(entry.result)),
        "Commit": " and ".join(commit[:12] for commit in commits),
        "Version": str(facts.get("source version") or ""),
    }


def _step(step: LevelShift, sides: Sequence[Entry]) -> dict[str, Content]:
    way = metrics.change_word(sides[0].result, step.ratio.value) if step.comparable else "unlike"
    changed = "\n".join(step.changed) or "nothing that was recorded"
    return {"Step": change_cell(step.ratio, sides, badge=way), "What changed there": changed}
