"""pqlab doctor."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.model.errors import ExitStatus


def doctor(
    platforms: Annotated[
        list[str] | None, typer.Option("--platform", metavar="P", help="Examine this platform.")
    ] = None,
    testbeds: Annotated[
        list[str] | None, typer.Option("--testbed", metavar="T", help="Examine this testbed.")
    ] = None,
    lab: options.LabFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Say what is ready, what is in the way, and the command that mends it. It changes nothing."""
    from pqlab.config import lab as lab_file
    from pqlab.runner.doctor import diagnose
    from pqlab.views.terminal import print_table

    findings = diagnose(lab_file.find(lab), platforms or (), testbeds or ())
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        print_table(None, ["What", "State", "Remedy"], ([f.what, f.state, f.remedy or ""] for f in findings))
    raise typer.Exit(ExitStatus.FAILED if any(finding.remedy for finding in findings) else ExitStatus.OK)
