"""pqlab run."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options

if TYPE_CHECKING:
    from pqlab.runner.suite_plan import Suites


def run(
    suites: Annotated[
        list[str] | None,
        typer.Argument(help="Names from `pqlab list suites`, or paths of your own suites. [default: quick]"),
    ] = None,
    platforms: options.PlatformOptions = None,
    testbeds: Annotated[
        list[str] | None,
        typer.Option(
            "--testbed", metavar="T", help="The testbed to measure tunnels on. Repeat it for several."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set one of a suite's variables.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder for the report and Robot's log. [default: reports/out/RUN]"
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="6h", help="The most time that the run should take. Tests that do not fit are left out."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and an estimate, and measure nothing.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the last run of these suites, if it was interrupted.")
    ] = False,
    seed: options.SeedOption = None,
    lab: options.LabFile = None,
    db: options.Db = options.DEFAULT_DB,
    label: options.LabelOption = None,
    as_json: options.AsJson = False,
) -> None:
    """Run Robot Framework suites on one or more platforms, and write a report."""
    from pqlab.config import lab as lab_file
    from pqlab.measurements.report import print_run, write_report
    from pqlab.model.verdicts import VerdictRow
    from pqlab.runner import suite_plan, tidy, verdict
    from pqlab.runner import suites as lab_suites
    from pqlab.runner.session import open_session, stored
    from pqlab.store import queries, steps
    from pqlab.store.database import Database
    from pqlab.views.verdicts import as_text

    machines = lab_file.find(lab)
    plan = suite_plan.plan(
        suites or ["quick"], machines, settings or [], platforms or [], testbeds or [], budget
    )
    if resume:
        with Database(db) as database:
            unfinished = suite_plan.resumed(database, plan, exactly=bool(settings or platforms or testbeds))
            if not unfinished:
                last = queries.find_run(database, str(steps.last_run_of(database, plan.facts["suites"])))
                said = f"Run {last.run_id} of these suites is complete, so there is nothing to resume."
                typer.echo(said + (f" Its verdict: {last.verdict}." if last.verdict else ""), err=True)
                raise typer.Exit(verdict.status_of(database, last))
        plan = unfinished
    if dry_run:
        _print_plan(db, plan, as_json=as_json)
        return
    with open_session(db, label=label or plan.label, seed=seed, folder=out, resume=plan.resumes) as session:
        status = lab_suites.run(session, plan)
        is_nightly = any(path.stem == suite_plan.NIGHTLY for path in plan.paths)
        ending = verdict.conclude(session.db, session.run_id, status, is_nightly=is_nightly)
    records = stored(db, session.run_id)
    write_report([records], session.folder / "report.html")
    tidy.tidy(db, machines.limits)
    print_run(records, as_json=as_json)
    where = f"\nReport: {session.folder / 'report.html'}\nRobot's log: {session.folder / 'log.html'}"
    stream = sys.stderr if as_json else sys.stdout
    print(where, file=stream)
    if ending.verdict:
        reasons = as_text([VerdictRow(f"Run {session.run_id}", ending.verdict, "\n".join(ending.reasons))])
        print(f"\n{reasons}\n" if ending.reasons else "", file=stream)
        print(f"Verdict of run {session.run_id}: {ending.verdict}.", file=stream)
    raise typer.Exit(ending.status)


def _print_plan(db: Path, plan: "Suites", *, as_json: bool) -> None:
    from pqlab.runner import schedule, suite_plan
    from pqlab.store.database import Database
    from pqlab.views.schedule import print_plan

    with Database(db if db.exists() else Path(":memory:"), create=True) as database:
        slots = suite_plan.slots(database, plan)
    if as_json:
        columns = ("name", "place", "estimate", "state")
        steps = [{key: getattr(s.step, key) for key in columns} | {"is_guess": s.is_guess} for s in slots]
        print(json.dumps({"seconds": schedule.seconds(slots), "steps": steps}, indent=2))
    else:
        print_plan(((slot.step, slot.is_guess) for slot in slots), schedule.seconds(slots), plan.budget)
