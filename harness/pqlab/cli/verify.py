"""pqlab verify."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options
from pqlab.model.errors import InputError
from pqlab.model.verdicts import overall

if TYPE_CHECKING:
    from pqlab.builds.spec import Spec
    from pqlab.model.records import RunRecords
    from pqlab.model.verdicts import VerdictRow

_MOST_SHOWN = 20  # of each verdict


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A bundle that `pqlab publish` wrote.")],
    redraw: Annotated[
        bool,
        typer.Option("--redraw", help="Also draw each figure again, and compare it with the bundle's SVG."),
    ] = False,
    remeasure: Annotated[
        bool,
        typer.Option(
            "--remeasure",
            help="Also repeat the measurements on this machine, and compare them with the bundle's.",
        ),
    ] = False,
    builds: Annotated[
        list[str] | None,
        typer.Option(
            "--build",
            metavar="B",
            help="For --remeasure: your own copy of a source that pqlab does not pin. Repeat it for more.",
        ),
    ] = None,
    tolerance: Annotated[
        str,
        typer.Option(
            metavar="SHARE",
            help="For --remeasure: how far a ratio of two timings may differ from the published ratio.",
        ),
    ] = "10%",
    db: Annotated[
        Path | None,
        typer.Option(
            "--db", metavar="FILE", help="For --remeasure: store the new measurements in this database."
        ),
    ] = None,
    allow_inconclusive: options.AllowInconclusive = False,
    as_json: options.AsJson = False,
) -> None:
    """Work a bundle's figures out again from its samples. Exit with 1 if anything was altered."""
    from pqlab.builds import spec
    from pqlab.builds.contents import file_hash
    from pqlab.exchange.bundle import manifest, verifying
    from pqlab.model import units
    from pqlab.model.verdicts import VerdictRow, exit_status
    from pqlab.views import verdicts

    share = units.parse_quantity(tolerance, "ratio")
    if not 0 < share < 1:
        raise InputError("the tolerance must be between 0% and 100%.")
    if (builds or db) and not remeasure:
        raise InputError("--build and --db are for --remeasure. The bundle's own database is always read.")
    if db and db.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{db}: writing there would alter the bundle. Give --db a file outside it.")
    own = spec.parse_all(builds or [])
    audit = verifying.verify(folder, redraw=redraw)
    rows = audit.faults or [VerdictRow(str(folder), "holds", audit.summary)]
    if remeasure and audit.contents and overall(rows) != "fails":
        rows += _remeasured(audit.contents.runs, own, share, db)
    elif remeasure:
        rows.append(VerdictRow("--remeasure", "skipped", "An altered bundle is not measured again."))
    digest = file_hash(folder / manifest.NAME)
    if as_json:
        verdict = overall(rows)
        found = [row._asdict() for row in rows]
        print(json.dumps({"verdict": verdict, "manifest_sha256": digest, "findings": found}, indent=2))
    else:
        _print(rows)
        print(f"\nFindings: {verdicts.tally(rows)}.\nThe SHA-256 of {manifest.NAME} is {digest}.")
    raise typer.Exit(exit_status(rows, allow_inconclusive=allow_inconclusive))


def _remeasured(
    runs: Sequence["RunRecords"], own: Sequence["Spec"], tolerance: float, db: Path | None
) -> list["VerdictRow"]:
    from pqlab.model.verdicts import VerdictRow
    from pqlab.runner import replication, session

    rows = []
    for published in runs:
        with session.open_session(
            db or Path(":memory:"), label="remeasured", seed=published.run.seed
        ) as here:
            rows += replication.remeasure(here, published, own, tolerance)
    if all(row.verdict == "skipped" for row in rows):
        rows.append(VerdictRow("--remeasure", "inconclusive", "Nothing in the bundle could be compared."))
    return rows


def _print(rows: Sequence["VerdictRow"]) -> None:
    from pqlab.model.groups import grouped
    from pqlab.model.words import printable

    for verdict, some in grouped(rows, lambda row: row.verdict).items():
        for row in some[:_MOST_SHOWN]:
            print(f"{verdict.upper()}  {printable(row.name)}\n  {printable(row.text)}")
        if len(some) > _MOST_SHOWN:
            print(f"{verdict.upper()}  {len(some) - _MOST_SHOWN:,} more, which --json lists")
