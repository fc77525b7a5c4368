"""pqlab runs."""

from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.store.database import Database

app = typer.Typer(
    no_args_is_help=True,
    help="Accept, retract, label, annotate or delete a stored run. `pqlab list runs` lists them.",
)

RunName = Annotated[str, typer.Argument(metavar="RUN", help="The run's id, or a label for its latest run.")]
Undo = Annotated[bool, typer.Option("--undo", help="Undo this action for the run.")]


@app.command()
def accept(run: RunName, undo: Undo = False, db: options.Db = options.DEFAULT_DB) -> None:
    """Make a run the baseline that later runs with its label are compared with, even if it is slower."""
    from pqlab.runner import runs

    with Database(db) as database:
        print(runs.withdraw_acceptance(database, run) if undo else runs.accept(database, run))


@app.command()
def retract(run: RunName, undo: Undo = False, db: options.Db = options.DEFAULT_DB) -> None:
    """Set a run aside. It is kept, but no baseline, trend or report uses its results or its checks."""
    from pqlab.runner import runs

    with Database(db) as database:
        print(runs.restore(database, run) if undo else runs.retract(database, run))


@app.command()
def label(
    run: RunName,
    text: Annotated[str, typer.Argument(metavar="TEXT", help='The new label, or "" for none.')],
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Give a run another label."""
    from pqlab.runner import runs

    with Database(db) as database:
        print(runs.relabel(database, run, text or None))


@app.command()
def note(
    run: RunName,
    text: Annotated[str, typer.Argument(metavar="TEXT", help='The new note, or "" for none.')],
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Write a note on a run, in place of any earlier one."""
    from pqlab.runner import runs

    with Database(db) as database:
        print(runs.annotate(database, run, text or None))


@app.command()
def delete(
    run: RunName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Delete a run for good, after asking."""
    from pqlab.runner import runs
    from pqlab.store import queries

    with Database(db) as database:
        found = queries.find_run(database, run, retracted_too=True)
        if not yes and not _confirms(runs.deletion_question(database, found)):
            typer.echo("Nothing was deleted. A script can answer with --yes.", err=True)
            raise typer.Exit(1)
        print(runs.delete(database, found))


def _confirms(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:  # There is no terminal, or Ctrl-C was pressed.
        typer.echo(err=True)
        return False
