"""pqlab show."""

from typing import Annotated

import typer

from pqlab.cli import options


def show(
    run: Annotated[
        str | None, typer.Argument(help="The run to print: an id or a label. [default: the latest run]")
    ] = None,
    everything: options.Everything = False,
    raw: Annotated[
        str | None,
        typer.Option(
            metavar="GLOB",
            help="Print the stored raw output of the tools, for each output whose name fits this pattern.",
        ),
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.AsJson = False,
) -> None:
    """Print a stored run."""
    from fnmatch import fnmatch

    from pqlab.measurements.report import print_run
    from pqlab.model.words import printable
    from pqlab.store import queries
    from pqlab.store.database import Database

    with Database(db) as database:
        found = queries.find_run(database, run, retracted_too=True)
        if found.retracted_at:
            warning = f"Run {found.run_id} was retracted at {found.retracted_at}. Nothing uses its results."
            typer.echo(warning, err=as_json or raw is not None)
        if raw is None:
            print_run(queries.load_run(database, found), as_json=as_json, everything=everything)
            if found.note and not as_json:
                typer.echo(f"\nNote: {printable(found.note)}")
            return
        for output in queries.raw_outputs(database, found):
            if fnmatch(output.name, raw):
                typer.echo(f"==> {output.name} <==", err=True)
                typer.echo(output.content)
