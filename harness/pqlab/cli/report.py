"""pqlab report."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options
from pqlab.model.errors import InputError, unknown

if TYPE_CHECKING:
    from pqlab.views.artifacts import Artifacts

_FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


def report(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Ids or labels. [default: the latest run]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to write the page or the table. [default: reports/out/RUN/report.html; a table is"
            " printed]",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The run, platform, testbed or build to set the others against."),
    ] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write static pages for the whole database, or update them."),
    ] = None,
    tables: Annotated[bool, typer.Option("--tables", help="List the names of the report's tables.")] = False,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print one table. The start of its name is enough.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="markdown|latex|csv",
            help="The table's format. [default: by the name of --out, or else markdown]",
        ),
    ] = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Write stored runs as one offline HTML page, as a static site, or as one table."""
    from pqlab.measurements import report as reports
    from pqlab.runner import folders
    from pqlab.store import queries
    from pqlab.store.database import Database

    of_a_table = {"--table": table, "--format": form, "--out": out}
    if site is not None:
        _refuse("--site", {"RUN": runs, "--reference": reference, "--tables": tables, **of_a_table})
        return _write_site(db, site)
    if tables:
        _refuse("--tables", of_a_table)
    elif table is None and form:
        raise InputError("--format is for one table. Name it with --table; --tables lists the names.")
    elif table is None and out and out.suffix.lower() not in (".html", ".htm"):
        # Also keeps a slip such as `--out results.db` from overwriting the results.
        raise InputError(f'{out}: the report is one HTML file. Give --out a name that ends in ".html".')
    with Database(db) as database:
        records = [queries.load_run(database, run) for run in queries.find_runs(database, runs)]
    if tables:
        return _list(reports.tables(records, reference=reference))
    if table is not None:
        return _write_table(reports.tables(records, reference=reference), table, form, out)
    if out is None:
        out = folders.claim(db, [each.run for each in records]) / "report.html"
    reports.write_report(records, out, reference=reference)
    return typer.echo(out)


def _refuse(option: str, others: Mapping[str, object]) -> None:
    if given := [name for name, value in others.items() if value]:
        raise InputError(f"{option} does not go with {given[0]}. Give one of them.")


def _write_site(db: Path, folder: Path) -> None:
    from pqlab.exchange.site import writing
    from pqlab.model.words import counted
    from pqlab.store.database import Database

    with Database(db) as database:
        done = writing.write(database, folder)
    for path in done.left:
        typer.echo(f"{path} is not part of the site. It stays, since someone edited or copied it.", err=True)
    typer.echo(f"Wrote {counted(done.written, 'file')}, kept {done.kept:,} and removed {done.removed:,}.")
    typer.echo(done.index)


def _list(found: "Artifacts") -> None:
    from pqlab.model.words import printable
    from pqlab.views.artifacts import caption

    for name, table in found.tables.items():
        typer.echo(f"{name}\n    {printable(caption(table))}")
    if not found.tables:
        typer.echo("This report has no tables.", err=True)


def _write_table(found: "Artifacts", start: str, form: str | None, out: Path | None) -> None:
    from pqlab.files import outputs
    from pqlab.views import latex, markdown

    form = form.lower() if form else _FORMATS.get(out.suffix.lower() if out else "", "markdown")
    if form not in _FORMATS.values():
        raise unknown("format", form, _FORMATS.values())
    name = found.table_name(start)
    table = found.tables[name]
    text = {"markdown": markdown.table(table), "latex": latex.table(table, name), "csv": table.csv}[form]
    if out:
        outputs.write(out, text)
    typer.echo(f"{out}\n" if out else text, nl=False)
