"""pqlab export."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from pqlab.cli import options
from pqlab.files import outputs
from pqlab.model.errors import InputError


def export(
    run: Annotated[
        str | None, typer.Argument(help="The run to export: an id or a label. [default: the latest run]")
    ] = None,
    form: Annotated[
        Literal["csv", "json"] | None,
        typer.Option(
            "--format", help="csv or json. [default: json if --out ends in .json, and otherwise csv]"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file to write. [default: standard output]")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Write a stored run as CSV, a row for each result, or as JSON, with its checks and provenance."""
    from pqlab.exchange import exporting
    from pqlab.store import queries
    from pqlab.store.database import Database

    options.refuse_to_overwrite([out], [db])
    if out and out.suffix.casefold() in (".db", ".sqlite", ".sqlite3"):
        raise InputError(
            f"{out}: an export is CSV or JSON, and no database. To copy runs into that database:"
            f" pqlab import {db} --db {out}"
        )
    with Database(db) as database:
        records = queries.load_run(database, queries.find_run(database, run))
    is_json = form == "json" if form else out is not None and out.suffix.casefold() == ".json"
    content = exporting.as_json(records) if is_json else exporting.as_csv(records)
    if out:
        outputs.write(out, content)
    else:
        sys.stdout.buffer.write(content.encode())
