"""pqlab report."""

from pathlib import Path
from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.model.errors import InputError


def report(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Ids or labels. [default: the latest run]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Where to write it. [default: reports/out/RUN/report.html]"),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The run, platform, testbed or build to set the others against."),
    ] = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Write stored runs as one offline HTML page, and print its path."""
    from pqlab.measurements.report import write_report
    from pqlab.runner import folders
    from pqlab.store import queries
    from pqlab.store.database import Database

    # Also keeps a slip such as `--out results.db` from overwriting the results.
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f'{out}: the report is one HTML file. Give --out a name that ends in ".html".')
    with Database(db) as database:
        records = [queries.load_run(database, run) for run in queries.find_runs(database, runs)]
    if out is None:
        out = folders.claim(db, [each.run for each in records]) / "report.html"
    write_report(records, out, reference=reference)
    typer.echo(out)
