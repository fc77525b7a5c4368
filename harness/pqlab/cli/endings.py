"""How a command that measures ends: what it prints, and its exit status."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.measurements.base import Job
from pqlab.measurements.compare import sections as compared
from pqlab.measurements.conformance import policy
from pqlab.measurements.report import print_run
from pqlab.model.errors import ExitStatus
from pqlab.model.records import RunRecords
from pqlab.model.verdicts import exit_status
from pqlab.model.words import listed
from pqlab.runner import session
from pqlab.runner.session import JobResult
from pqlab.views import comparison, rows, terminal, verdicts
from pqlab.views.page import Page
from pqlab.views.sections import problems


@dataclass(frozen=True)
class Planned:
    job: Job
    db: Path
    label: str | None
    seed: int | None

    def run(self) -> tuple[RunRecords, JobResult]:
        with session.open_session(self.db, label=self.label, seed=self.seed) as run:
            done = run.measure(self.job)
        return session.stored(self.db, run.run_id), done


def usual(
    planned: Planned, everything: options.Everything = False, as_json: options.AsJson = False
) -> ExitStatus:
    records, done = planned.run()
    print_run(records, as_json=as_json, everything=everything)
    return _status(records, done, "nothing was measured of")


def _of_compare(
    planned: Planned,
    allow_inconclusive: options.AllowInconclusive = False,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> ExitStatus:
    options.refuse_to_overwrite([junit, markdown], [planned.db])
    records, done = planned.run()
    table = comparison.rows(done.results, done.fruitless)
    [job] = (part for part in records.provenance if part.scope == "job")
    title = f"{job.name.removeprefix('compare ')}, threshold {job.facts['threshold'] * 100:g}%"
    if as_json:
        print_run(records, as_json=True)
    else:
        print(f"Run {records.run.run_id}: {title}, with 95% intervals")
        _print_comparison(records)
        if done.fruitless:
            print(f"\nThe new build does not have {listed(done.fruitless)}.")
    if junit:
        verdicts.write_junit(table, junit, title=title, allow_inconclusive=allow_inconclusive)
    if markdown:
        verdicts.write_markdown(table, markdown, title=title)
    return exit_status(table, allow_inconclusive=allow_inconclusive)


def _print_comparison(records: RunRecords) -> None:
    """Its own section, and what failed. That section tells of what was skipped."""
    broken = replace(records, results=tuple(result for result in records.results if result.is_broken))
    for section in (*compared.sections(Page([records])), *problems.sections(Page([broken]))):
        terminal.print_section(section, everything=False)


def _of_conform(
    planned: Planned,
    everything: Annotated[bool, typer.Option("--all", help="Also print each check that passed.")] = False,
    as_json: options.AsJson = False,
) -> ExitStatus:
    records, done = planned.run()
    if as_json:
        marks = {"as_of": policy.as_of(), "subjects": list(map(asdict, policy.of_runs([records])))}
        print(json.dumps({**rows.run_as_json(records), "policy": marks}, indent=2))
    else:
        print_run(records, everything=everything)
    return _status(records, done, "nothing could be checked of")


def _status(records: RunRecords, done: JobResult, lacking: str) -> ExitStatus:
    if done.fruitless:
        print(f"pqlab: {lacking} {', '.join(done.fruitless)}.", file=sys.stderr)
    return ExitStatus.FAILED if done.fruitless or records.has_failed else ExitStatus.OK


OWN: dict[str, Callable[..., ExitStatus]] = {"compare": _of_compare, "conform": _of_conform}
