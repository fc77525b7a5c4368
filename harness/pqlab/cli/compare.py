"""pqlab compare."""

from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.cli.lab_file import LabFile


def compare(
    base: Annotated[str, typer.Argument(help="LIBRARY[:VARIANT][@SOURCE]")],
    new: Annotated[str, typer.Argument(help="LIBRARY[:VARIANT][@SOURCE]")],
    algorithms: Annotated[
        list[str] | None, typer.Argument(help="[default: ML-KEM, Kyber, ML-DSA, Dilithium and Falcon]")
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar="P", help="Where to measure. [default: local]")
    ] = None,
    threshold: Annotated[str, typer.Option(metavar="SHARE", help="The smallest change that matters.")] = "1%",
    time_limit: Annotated[str, typer.Option(metavar="TIME", help="The most for one operation.")] = "5s",
    counter: options.Counter = None,
    allow_inconclusive: options.AllowInconclusive = False,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    cc: options.Cc = None,
    cflags: options.Cflags = None,
    cmake_options: options.CmakeOptions = None,
    seed: options.Seed = None,
    lab: LabFile = None,
    db: options.Db = options.DEFAULT_DB,
    label: options.Label = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure two builds in alternation. Exit 1 if the new one is slower at anything."""
    from pqlab.builds.toolchain import Settings
    from pqlab.cli.output import print_run, stored
    from pqlab.lab.compare import plan
    from pqlab.lab.session import open_session
    from pqlab.report import comparison, verdicts

    options.refuse_to_overwrite([junit, markdown], [db])
    settings = Settings.given(cc, cflags, cmake_options or ())
    job = plan(
        base,
        new,
        algorithms or (),
        on=platform,
        threshold=threshold,
        time_limit=time_limit,
        counter=counter,
        settings=settings,
    )
    with open_session(db, label=label, seed=seed) as session:
        results = job.run(session)
    rows = comparison.rows(results, job.uncovered(results))
    title = f"{job.title}, threshold {threshold}"
    if as_json:
        print_run(stored(db, session.run_id), as_json=True)
    else:
        comparison.print_rows(f"Run {session.run_id}: {title}, with 95% intervals", rows)
    if junit:
        verdicts.write_junit(rows, junit, title=title, allow_inconclusive=allow_inconclusive)
    if markdown:
        verdicts.write_markdown(rows, markdown, title=title)
    raise typer.Exit(verdicts.exit_status(rows, allow_inconclusive=allow_inconclusive))
