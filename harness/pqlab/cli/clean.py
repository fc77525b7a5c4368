"""pqlab clean."""

from typing import Annotated

import typer

from pqlab.cli import options


def clean(
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Also delete every download and build in the cache, even the builds of baselines."
        ),
    ] = False,
    lab: options.LabFile = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Delete killed runs' leftovers, and trim the cache and logs to their limits. Results are kept."""
    from pqlab.builds import cache
    from pqlab.config import lab as lab_file
    from pqlab.files import paths
    from pqlab.hosts import scratch
    from pqlab.runner import tidy

    limits = lab_file.find(lab).limits
    scratch.sweep()
    removed = tidy.delete(cache.entries(), unfinished_only=not everything) + tidy.tidy(db, limits)
    print(f"Deleted {removed / 1e6:,.0f} MB.")
    if kept := sum(map(tidy.size, cache.entries())):
        rest = "Another pqlab is using them." if everything else "`pqlab clean --all` deletes those."
        print(f"{paths.cache()} has {kept / 1e6:,.0f} MB of downloads and builds. {rest}")
