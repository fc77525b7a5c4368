"""The commands. Each imports its work when it runs, so that `pqlab --help` starts at once."""

import signal
import sys
from typing import Annotated

import typer

from pqlab import __version__
from pqlab.cli import (
    clean,
    diff,
    doctor,
    drift,
    exporting,
    gate,
    importing,
    listing,
    measuring,
    publish,
    report,
    run,
    runs,
    show,
    verify,
)
from pqlab.files import outputs, paths
from pqlab.model.errors import PqlabError, is_full_disk
from pqlab.runner.progress import show_progress

app = typer.Typer(
    cls=measuring.LazyCommands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
measuring.list_in(app)
app.command()(gate.gate)
app.command()(diff.diff)
app.command()(drift.drift)
app.command()(show.show)
app.add_typer(runs.app, name="runs")
app.command("import")(importing.import_files)
app.command()(exporting.export)
app.command()(report.report)
app.command()(publish.publish)
app.command()(verify.verify)
app.command("list")(listing.list_names)
app.command()(doctor.doctor)
app.command()(clean.clean)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pqlab {__version__}")
        raise typer.Exit


@app.callback()
def _pqlab(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure what post-quantum security costs, with the evidence for every number."""


def main() -> None:
    show_progress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Undo the run's work, as for Ctrl-C.
    try:
        app(prog_name="pqlab")
    except PqlabError as error:
        print(f"pqlab: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        if not is_full_disk(error):
            raise
        where = f"{error.filename}: the" if error.filename else "a"
        sys.exit(
            f"pqlab: {where} disk is full. The finished results are stored. Free some space,"
            " and run the command again."
        )
    finally:
        outputs.hand_back(paths.cache())
