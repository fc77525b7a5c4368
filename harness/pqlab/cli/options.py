"""The options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from pqlab.model.errors import InputError
from pqlab.store.database import DEFAULT_PATH

DEFAULT_DB = DEFAULT_PATH

Db = Annotated[Path, typer.Option("--db", metavar="FILE", help="The database of results.")]
LabelOption = Annotated[
    str | None,
    typer.Option(
        "--label", metavar="TEXT", help="A name for this run. Runs with the same label share a baseline."
    ),
]
LabFile = Annotated[
    Path | None,
    typer.Option(
        "--lab", metavar="FILE", help="The lab file, which describes your machines. [default: lab.toml]"
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
SeedOption = Annotated[
    int | None,
    typer.Option(
        "--seed",
        metavar="N",
        min=0,
        max=2**63 - 1,
        help="Give an earlier run's seed to repeat its inputs and their order.",
    ),
]
PlatformOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--platform",
        metavar="P",
        help="The machine or emulator to measure on. Repeat it for several. [default: local]",
    ),
]
Everything = Annotated[
    bool,
    typer.Option(
        "--all", help="Also print percentiles, sizes, memory, the client's and server's costs, and checks."
    ),
]
AllowInconclusive = Annotated[
    bool,
    typer.Option("--allow-inconclusive", help="Exit with status 0, not 3, if a verdict is inconclusive."),
]
Junit = Annotated[
    Path | None,
    typer.Option("--junit", metavar="FILE.xml", help="Also write the verdicts to this file as JUnit XML."),
]
Markdown = Annotated[
    Path | None,
    typer.Option(
        "--markdown",
        metavar="FILE.md",
        help="Also write the verdicts to this file as Markdown, for a pull request.",
    ),
]


def refuse_to_overwrite(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    for out in outputs:
        if out and out.resolve() in map(Path.resolve, inputs):
            raise InputError(f"{out}: writing there would destroy a file that this command reads.")
