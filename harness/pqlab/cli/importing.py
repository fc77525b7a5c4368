"""pqlab import."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from pqlab.cli import options
from pqlab.model.errors import ExitStatus
from pqlab.model.words import counted

_MOST_RESULTS_SHOWN = 500


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="A benchmark tool's output, a CSV file, or pqlab's own database, export or bundle.",
        ),
    ],
    platform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The machine on which the files were measured. [default: the one that each file names]",
        ),
    ] = None,
    subject: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=(
                "A name for the tunnel or link that iperf3 measured. [default: the trial's title,"
                " or else the file's name]"
            ),
        ),
    ] = None,
    pool: Annotated[
        bool,
        typer.Option(
            "--pool", help="Treat repeats of one measurement in several files as samples of one result."
        ),
    ] = False,
    decimal: Annotated[
        Literal["point", "comma"] | None,
        typer.Option(
            help="A CSV file's decimal mark, point or comma, if its values do not show which it uses."
        ),
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    label: options.LabelOption = None,
    as_json: options.AsJson = False,
) -> None:
    """Store results that were measured elsewhere, and mark them as imported."""
    from pqlab.exchange import importing
    from pqlab.exchange.importing.marking import ImportOptions
    from pqlab.measurements.report import print_run
    from pqlab.runner import session
    from pqlab.views import rows

    mark: Literal[".", ","] | None = decimal and ("," if decimal == "comma" else ".")
    said = ImportOptions(platform=platform, subject=subject, label=label, pool=pool, decimal=mark)
    outcome = importing.import_files(db, files, said)
    for path, run_ids in outcome.known.items():
        typer.echo(f"{path}: left out what is already in {_runs(sorted(run_ids))}.", err=True)
    for path, run_ids in outcome.completed.items():
        typer.echo(f"{path}: joined to the other end of its trial, in {_runs(sorted(run_ids))}.", err=True)
    if as_json:
        stored = (session.stored(db, run_id) for run_id in outcome.run_ids)
        results = [rows.result_as_json(each.run, result) for each in stored for result in each.results]
        known = {str(path): sorted(run_ids) for path, run_ids in outcome.known.items()}
        typer.echo(json.dumps({"runs": outcome.run_ids, "results": results, "known": known}, indent=2))
    elif not outcome.run_ids:
        typer.echo("Nothing is new.")
    else:
        if len(outcome.run_ids) == 1 and outcome.results <= _MOST_RESULTS_SHOWN:
            records = session.stored(db, outcome.run_ids[0])
            print_run(records, everything=not records.checks)
            typer.echo()
        failed = f", of which {outcome.failed:,} had failed" if outcome.failed else ""
        typer.echo(f"Imported {counted(outcome.results, 'result')} into {_runs(outcome.run_ids)}{failed}.")
    raise typer.Exit(ExitStatus.FAILED if outcome.failed else ExitStatus.OK)


def _runs(ids: list[int]) -> str:
    if len(ids) > 4:
        return f"{len(ids):,} runs, from {min(ids)} to {max(ids)}"
    return f"runs {', '.join(map(str, ids))}" if len(ids) > 1 else f"run {ids[0]}"
