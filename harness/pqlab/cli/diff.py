"""pqlab diff."""

import json
from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.model.errors import InputError


def diff(
    before: Annotated[
        str, typer.Argument(metavar="RUN", help="The earlier run: an id, or a label for its latest run.")
    ],
    now: Annotated[str, typer.Argument(metavar="RUN", help="The later run.")],
    everything: Annotated[
        bool, typer.Option("--all", help="Also compare percentiles, sizes, memory and every other result.")
    ] = False,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.AsJson = False,
) -> None:
    """Set two stored runs side by side, and say what changed in the builds and machines."""
    from pqlab.analysis import difference
    from pqlab.analysis.history import History
    from pqlab.store import queries
    from pqlab.store.database import Database
    from pqlab.views.diff import as_json as pairs_as_json
    from pqlab.views.diff import print_pairs

    with Database(db) as database:
        old, new = (queries.find_run(database, name) for name in (before, now))
        if old.run_id == new.run_id:
            raise InputError(f"both are run {old.run_id}. `pqlab list runs` has the ids of the others.")
        history = History(database)
        both = history.records(old.run_id), history.records(new.run_id)
        pairs = difference.pairs(*both, history, everything=everything)
    if as_json:
        print(json.dumps(pairs_as_json(old, new, pairs), indent=2))
    else:
        print_pairs(old, new, pairs)
