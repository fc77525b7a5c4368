"""pqlab bench."""

from typing import Annotated

import typer

from pqlab.cli import options
from pqlab.cli.lab_file import LabFile


def bench(
    algorithms: Annotated[
        list[str], typer.Argument(help="Names, families (ML-KEM) or globs, in any letter case.")
    ],
    builds: options.Builds = None,
    platforms: options.Platforms = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ALGORITHM", help="Also give each cost as a multiple of this one's, such as X25519."
        ),
    ] = None,
    precision: Annotated[
        str, typer.Option(metavar="SHARE", help="Measure until the interval is this narrow.")
    ] = "1%",
    time_limit: Annotated[
        str, typer.Option(metavar="TIME", help="The most for one operation of one build.")
    ] = "5s",
    count: Annotated[
        int | None, typer.Option(metavar="N", help="Time exactly this many inputs instead.")
    ] = None,
    message_bytes: Annotated[int, typer.Option(metavar="N", help="The length of what is signed.")] = 32,
    keccak_costs: Annotated[
        list[int] | None,
        typer.Option(
            "--keccak-cost",
            metavar="N",
            help="With instruction counts: the speed-up if a permutation took N. [default: 100]",
        ),
    ] = None,
    counter: options.Counter = None,
    everything: options.Everything = False,
    cc: options.Cc = None,
    cflags: options.Cflags = None,
    cmake_options: options.CmakeOptions = None,
    seed: options.Seed = None,
    lab: LabFile = None,
    db: options.Db = options.DEFAULT_DB,
    label: options.Label = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure what each operation of an algorithm costs."""
    from pqlab.builds.toolchain import Settings
    from pqlab.cli.output import conclude, stored
    from pqlab.lab.bench import plan
    from pqlab.lab.session import open_session

    job = plan(
        algorithms,
        builds=builds or (),
        on=platforms or (),
        against=against or (),
        precision=precision,
        time_limit=time_limit,
        count=count,
        message_bytes=message_bytes,
        keccak_costs=keccak_costs or (),
        counter=counter,
        settings=Settings.given(cc, cflags, cmake_options or ()),
    )
    with open_session(db, label=label, seed=seed) as session:
        results = job.run(session)
    conclude(
        stored(db, session.run_id),
        as_json=as_json,
        everything=everything,
        fruitless=job.selection.fruitless(results),
    )
