"""pqlab doctor."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options
from pqlab.files import outputs
from pqlab.model.errors import ExitStatus

if TYPE_CHECKING:
    from pqlab.config.lab import Lab


def doctor(
    platforms: Annotated[
        list[str] | None, typer.Option("--platform", metavar="P", help="Examine this platform.")
    ] = None,
    testbeds: Annotated[
        list[str] | None, typer.Option("--testbed", metavar="T", help="Examine this testbed.")
    ] = None,
    self_test: Annotated[
        bool,
        typer.Option(help="End by timing a routine of known cost with every counter, in under a minute."),
    ] = True,
    report: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Also write a file for a bug report, with no private names."
        ),
    ] = None,
    lab: options.LabFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Check that a machine is ready to measure, and say how to fix it if not. Only the cache is changed."""
    from pqlab.config import lab as lab_file
    from pqlab.runner import bug_report
    from pqlab.runner.doctor import diagnose, targets
    from pqlab.views.terminal import print_table

    machines = lab_file.find(lab)
    if report:
        options.refuse_to_overwrite([report], [Path(machines.path)])
        outputs.refuse_if_database(report)
    findings = diagnose(machines, platforms or (), testbeds or (), with_self_test=self_test)
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        print_table(None, ["What", "State", "Remedy"], ([f.what, f.state, f.remedy or ""] for f in findings))
    if report:
        _save(
            report, bug_report.gather(findings, targets(machines, platforms or (), testbeds or ())), machines
        )
    raise typer.Exit(ExitStatus.FAILED if any(finding.remedy for finding in findings) else ExitStatus.OK)


def _save(path: Path, content: object, lab: "Lab") -> None:
    """A lab file's names for its machines are often their host names."""
    from pqlab.config import profile
    from pqlab.exchange.bundle.privacy import Redactor

    redactor = Redactor()
    redactor.learn_this_machine(lab, {*lab.machine, *lab.testbed} - {*profile.shipped()})
    outputs.write(
        path, json.dumps(redactor.redact(redactor.learn(content)), indent=2, ensure_ascii=False) + "\n"
    )
    print(f"Wrote {path}, with stand-ins for hosts, users, addresses and paths.", file=sys.stderr)
