"""pqlab publish."""

from pathlib import Path
from typing import Annotated

import typer

from pqlab.cli import options


def publish(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder to write. It must be new, empty, or an earlier bundle."
        ),
    ],
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...", help="The runs to publish, by id or label. [default: the latest run]"
        ),
    ] = None,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Another private name to keep out of the bundle. Repeat it for several."
        ),
    ] = None,
    lab: options.LabFile = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Write a bundle for a paper: the runs' figures, tables, data and method, with no private names."""
    from pqlab.builds.contents import file_hash
    from pqlab.config import lab as lab_file
    from pqlab.exchange.bundle import manifest, publishing
    from pqlab.model.words import counted
    from pqlab.store import queries
    from pqlab.store.database import Database

    with Database(db) as database:
        found = queries.find_runs(database, runs)
        made = publishing.publish(database, found, folder, lab_file.find(lab), hide or [])
    parts = {"run": made.runs, "figure": made.artifacts.figures, "table": made.artifacts.tables}
    print(f"{folder}: {', '.join(counted(len(some), noun) for noun, some in parts.items())}.")
    print(f"The SHA-256 of {manifest.NAME} is {file_hash(folder / manifest.NAME)}.")
