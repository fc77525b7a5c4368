"""The machines, builds and commands: what it takes to measure again."""

import shlex

from pqlab.analysis.history import cpus
from pqlab.model.records import Provenance, RunRecords
from pqlab.model.words import run_name
from pqlab.views.page import Page, Section

_SCOPES = {"platform": "Machine", "testbed": "Testbed", "build": "Build", "job": "Job"}


def build(page: Page) -> Section:
    runs = [
        {
            "name": run_name(records.run),
            "facts": {
                "command": shlex.join(records.run.command),
                "started": records.run.started_at,
                "finished": records.run.finished_at,
                "state": records.run.state,
                "seed": str(records.run.seed),
                "pqlab": records.run.version,
            },
            "parts": [
                {"title": _title(records, part), "facts": part.facts, "open": part.scope == "platform"}
                for scope in _SCOPES
                for part in records.provenance
                if part.scope == scope
            ],
        }
        for records in page.runs
    ]
    return Section("provenance", "Machine and provenance", {"runs": runs})


def _title(records: RunRecords, part: Provenance) -> str:
    if part.scope == "build":
        for result in records.results:
            if result.build_id == part.name and result.build:
                return f"Build {result.build} on {result.platform} ({part.name[:12]})"
        return f"Build {part.facts.get('build', '')} ({part.name[:12]})"
    processors = " and ".join(cpus(part.facts))
    return f"{_SCOPES[part.scope]} {part.name}" + (f": {processors}" if processors else "")
