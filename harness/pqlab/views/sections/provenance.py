"""The machines, builds and commands: what it takes to measure again."""

import shlex
from collections.abc import Iterator

from pqlab.analysis.history import cpus
from pqlab.model.records import Provenance, RunRecords
from pqlab.model.words import run_name
from pqlab.views.blocks import Block, FactList, Fold, Heading, Section
from pqlab.views.page import Page

_SCOPES = {"platform": "Machine", "testbed": "Testbed", "build": "Build", "job": "Job"}


def sections(page: Page) -> Iterator[Section]:
    blocks: list[Block] = []
    for records in page.runs:
        run = records.run
        facts = {"command": shlex.join(run.command), "started": run.started_at, "finished": run.finished_at}
        facts |= {"state": run.state, "seed": str(run.seed), "pqlab": run.version}
        blocks += [Heading(f"R{run_name(run)[1:]}"), FactList(facts)]
        blocks += [
            Fold(_title(records, part), [FactList(part.facts)], is_open=scope == "platform")
            for scope in _SCOPES
            for part in records.provenance
            if part.scope == scope
        ]
    yield Section("provenance", "Machine and provenance", blocks)


def _title(records: RunRecords, part: Provenance) -> str:
    if part.scope == "build":
        for result in records.results:
            if result.build_id == part.name and result.build:
                return f"Build {result.build} on {result.platform} ({part.name[:12]})"
        return f"Build {part.facts.get('build', '')} ({part.name[:12]})"
    processors = " and ".join(cpus(part.facts))
    return f"{_SCOPES[part.scope]} {part.name}" + (f": {processors}" if processors else "")
