"""Every file of a bundle that follows from its database. Publishing writes them, and verifying again."""

import json
import re
import shlex
import sqlite3
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import tomli_w

from pqlab import measurements
from pqlab.exchange.bundle import method, patches
from pqlab.files.spreadsheet import csv_lines
from pqlab.measurements import report, settings
from pqlab.model.groups import distinct
from pqlab.model.records import RawOutput, Run, RunRecords
from pqlab.model.words import run_name
from pqlab.store import queries
from pqlab.store.database import Database
from pqlab.views import latex
from pqlab.views.artifacts import Artifacts, caption

_VIEWS = {"results": "result_id", "samples": "result_id, seq", "series": "result_id, seq", "checks": "run_id"}
_SEEDED = ("run", *measurements.COMMANDS)
_README = """\
A bundle of results, written by `pqlab publish`.

    pqlab verify .                    recomputes every figure's data from the samples
    pqlab verify . --remeasure        runs the work on your machine, and compares
    pqlab report --db results.db      writes the whole report as one page

method.txt, method.tex    A paragraph of method
figures/                  Each figure as SVG and PDF, and its data as CSV
tables/                   Each table's numbers as CSV, and the table as LaTeX (booktabs, longtable, T1)
data/                     The database's public views as CSV
results.db                The runs, with the tools' raw output
commands.txt              The command that measured each run
configuration.json        Each job's resolved settings, and the machines
scenarios/                Each tunnel's resolved scenario, as a file for `pqlab tunnel`
builds.json, patches/     Each build's toolchain, flags and sources, and what a source had beyond its revision
manifest.json             The SHA-256 of every other file

User names, host names, addresses and absolute paths have stand-ins, such as host-1 and path-1.
Packet captures are left out.
"""


@dataclass(frozen=True)
class Contents:
    runs: Sequence[RunRecords]
    raw: Mapping[int, Sequence[RawOutput]]  # by run
    artifacts: Artifacts
    files: Mapping[str, bytes]  # by path within the bundle


def of(db: Database) -> Contents:
    runs, raw = stored(db)
    artifacts, paragraph = report.artifacts(runs), method.paragraph(runs)
    diffs = {r.name: r.content for own in raw.values() for r in own if re.fullmatch(patches.NAME, r.name)}
    texts = {
        "README.txt": _readme(artifacts),
        "method.txt": textwrap.fill(paragraph, 100, break_on_hyphens=False, break_long_words=False) + "\n",
        "method.tex": latex.text(paragraph) + "\n",
        "commands.txt": "".join(_command(records.run) for records in runs),
        "configuration.json": _json([_configuration(records) for records in runs]),
        "builds.json": _json(_builds(runs, diffs)),
        **dict(_scenarios(runs)),
        **{f"figures/{name}.csv": figure.csv for name, figure in artifacts.figures.items()},
        **{f"tables/{name}.csv": table.csv for name, table in artifacts.tables.items()},
        **{f"tables/{name}.tex": latex.table(table, name) for name, table in artifacts.tables.items()},
    }
    files = {name: text.encode(errors="replace") for name, text in texts.items()} | views(db.connection)
    return Contents(runs, raw, artifacts, files | {name: diff for name, diff in diffs.items() if diff})


def stored(db: Database) -> tuple[list[RunRecords], dict[int, list[RawOutput]]]:
    runs = [queries.load_run(db, run) for run in queries.runs(db)]
    return runs, {records.run.run_id: list(queries.raw_outputs(db, records.run)) for records in runs}


def views(connection: sqlite3.Connection) -> dict[str, bytes]:
    files = {}
    for view, order in _VIEWS.items():
        rows = connection.execute(f"SELECT * FROM {view} ORDER BY {order}")
        text = csv_lines([[column[0] for column in rows.description], *rows])
        files[f"data/{view}.csv"] = text.encode(errors="replace")
    return files


def _readme(artifacts: Artifacts) -> str:
    lines = [f"figures/{name}\n    {caption(figure)}" for name, figure in artifacts.figures.items()]
    lines += [f"tables/{name}\n    {caption(table)}" for name, table in artifacts.tables.items()]
    return "\n".join([_README, *lines, ""])


def _command(run: Run) -> str:
    words = list(run.command)
    if words[1:2] and words[1] in _SEEDED and not any(word.startswith("--seed") for word in words):
        words[2:2] = ["--seed", str(run.seed)]
    return f"# {' '.join(run_name(run).split())}\n{shlex.join(words)}\n"


def _configuration(records: RunRecords) -> dict[str, object]:
    scopes = {"job": "jobs", "platform": "platforms", "testbed": "testbeds"}
    parts = {
        title: {part.name: part.facts for part in records.provenance if part.scope == scope}
        for scope, title in scopes.items()
    }
    return asdict(records.run) | parts | {"warnings": [notice.text for notice in records.notices]}


def _builds(runs: Sequence[RunRecords], diffs: Mapping[str, bytes]) -> dict[str, object]:
    def with_patch(source: Mapping[str, object]) -> Mapping[str, object]:
        if "folder" not in source:
            return source
        name = next((name for name in patches.names_of(source) if name in diffs), None)
        if name is None:
            return {**source, "patch": "unknown"}
        return {**source, "patch": name if diffs[name] else None}

    return {
        part.name: {**part.facts, "sources": list(map(with_patch, part.facts.get("sources", ())))}
        for records in runs
        for part in records.provenance
        if part.scope == "build"
    }


def _scenarios(runs: Sequence[RunRecords]) -> Iterator[tuple[str, str]]:
    """A scenario is named after its file, so a second form of one goes in a folder of its own."""
    forms: dict[str, list[str]] = {}
    for job in (job for records in runs for job in records.jobs("tunnels")):
        for name, resolved in job.get("scenarios", {}).items():
            stem = re.sub("[^a-z0-9_-]+", "-", name.lower())[:100].strip("-") or "scenario"
            forms.setdefault(stem, []).append(tomli_w.dumps(settings.scenario(resolved)))
    for stem, texts in forms.items():
        for number, text in enumerate(distinct(texts), start=1):
            folder = f"scenarios/{number}" if number > 1 else "scenarios"
            yield f"{folder}/{stem}.toml", text


def _json(value: object) -> str:
    return json.dumps(value, indent=1, sort_keys=True) + "\n"
