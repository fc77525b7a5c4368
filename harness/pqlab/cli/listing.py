"""pqlab list."""

import json
from typing import Annotated

import typer

from pqlab.cli import options


def list_names(
    what: Annotated[
        str | None,
        typer.Argument(
            help="algorithms, builds, platforms, scenarios, daemons, suites, claims or runs. [default: all]"
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every run, not only the latest 20.")
    ] = False,
    lab: options.LabFile = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.AsJson = False,
) -> None:
    """List the algorithms, builds, suites and other names that commands take, or the stored runs."""
    from pqlab.config import lab as lab_file
    from pqlab.model.errors import unknown
    from pqlab.runner import catalogue
    from pqlab.views import run_list
    from pqlab.views.terminal import print_table

    topics = catalogue.topics(lab_file.find(lab))
    known = [*topics, "runs"]
    if what and what.casefold() not in known:
        raise unknown("topic", what, known)
    wanted = [what.casefold()] if what else known
    listed = {topic: names() for topic, names in topics.items() if topic in wanted}
    runs, earlier = catalogue.runs(db, everything=everything) if "runs" in wanted else ([], 0)
    if as_json:
        if "runs" in wanted:
            listed["runs"] = {run_id: "  ".join(filter(None, cells)) for run_id, *cells in runs}
        print(json.dumps(listed, indent=2))
        return
    for topic, names in listed.items():
        print_table(None, [topic.capitalize(), ""], names.items())
    run_list.print_rows(runs)
    if earlier:
        print(f"\n`pqlab list runs --all` lists the {earlier:,} before these too.")
    elif wanted == ["runs"] and not runs:
        print(f"There are no runs in {db} yet.")
