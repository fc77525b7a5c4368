"""pqlab gate."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.cli import options
from pqlab.model.verdicts import exit_status, overall

if TYPE_CHECKING:
    from pqlab.analysis.verdicts import Finding


def gate(
    claims_file: Annotated[
        str,
        typer.Argument(
            metavar="CLAIMS.toml", help="The path of a claims file, or a name from `pqlab list claims`."
        ),
    ],
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="The run to judge. [default: the latest]")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help=(
                "Compare with the run that has this id, or with the baseline of this label."
                " [default: the baseline of the judged run's own label]"
            ),
        ),
    ] = None,
    remeasure: Annotated[
        bool,
        typer.Option(
            help="For a claim against the baseline, time the old and the new build again, in turns."
        ),
    ] = True,
    allow_inconclusive: options.AllowInconclusive = False,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    lab: options.LabFile = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.AsJson = False,
) -> None:
    """Judge claims against a stored run. Exit with 1 if a claim fails, or 3 if one is inconclusive."""
    from pqlab.config import claims
    from pqlab.config import lab as lab_file
    from pqlab.runner.gate import judge, keep
    from pqlab.store import queries
    from pqlab.store.database import Database
    from pqlab.views import verdicts

    machines = lab_file.find(lab)
    path = claims.find(claims_file)
    stated = claims.load(path)
    options.refuse_to_overwrite([junit, markdown], [db, path])
    with Database(db) as database:
        judged = queries.find_run(database, run)
        judgements = judge(database, judged, stated, baseline=baseline, lab=machines if remeasure else None)
        keep(database, judged, judgements)
    rows = [judgement.row for judgement in judgements]
    title = f"pqlab gate {path.name}"
    status = exit_status(rows, allow_inconclusive=allow_inconclusive)
    if as_json:
        listed = [
            {**row._asdict(), "findings": [_as_json(finding) for finding in judgement.findings]}
            for row, judgement in zip(rows, judgements, strict=True)
        ]
        print(json.dumps({"run_id": judged.run_id, "verdict": overall(rows), "claims": listed}, indent=2))
    else:
        print(verdicts.as_text(rows))
        unfinished = "" if judged.state == "complete" else ", which did not finish"
        print(f"\nRun {judged.run_id}{unfinished}. Claims: {verdicts.tally(rows)}.")
    if junit:
        verdicts.write_junit(rows, junit, title=title, allow_inconclusive=allow_inconclusive)
    if markdown:
        verdicts.write_markdown(rows, markdown, title=f"{title}, run {judged.run_id}")
    raise typer.Exit(status)


def _as_json(finding: "Finding") -> dict[str, object]:
    from pqlab.stats.intervals import Interval

    return {
        "verdict": finding.verdict,
        "text": finding.text,
        "method": finding.method,
        "result_id": finding.result and finding.result.result_id,
        "against_result_id": finding.against and finding.against.result_id,
        "against_run_id": finding.against and finding.against.run_id,
        **Interval.as_json(finding.interval),
        "samples_needed": finding.samples_needed,
        "missing": finding.is_missing,
        "smallest_visible_change": finding.resolution,
        "changed": finding.changed,
    }
