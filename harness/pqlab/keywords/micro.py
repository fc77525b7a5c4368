"""Keywords for microbenchmarks."""

from pqlab.builds import spec
from pqlab.keywords import current
from pqlab.keywords.claims import conclude
from pqlab.lab import bench, compare, plan
from pqlab.records import Result
from pqlab.report import comparison, verdicts


def measure_algorithms(
    *algorithms: str,
    builds: str = "",
    against: str = "",
    precision: str = "1%",
    time_limit: str = "5s",
    count: int | None = None,
    message_bytes: int = 32,
    keccak_costs: str = "",
    counter: str = "",
) -> list[Result]:
    """Checks each algorithm in each build, then times its operations, the builds in alternation.

    The arguments are those of ``pqlab bench``; ``builds``, ``against`` and ``keccak_costs`` take commas.
    It fails if a result is invalid or failed, or if something named yields nothing. It returns the results.

    | Measure Algorithms | ML-KEM | Falcon-512 | builds=liboqs:avx2, pqclean | against=X25519 |
    """
    job = bench.plan(
        [name for names in algorithms for name in current.split(names)],
        builds=current.split(builds),
        on=current.listed("PLATFORMS"),
        against=current.split(against),
        precision=precision,
        time_limit=time_limit,
        count=count,
        message_bytes=message_bytes,
        keccak_costs=[int(cost) for cost in current.split(keccak_costs)],
        counter=counter,
    )
    results = job.run(current.session())
    if fruitless := job.selection.fruitless(results):
        raise AssertionError(f"Nothing was measured of {', '.join(fruitless)}.")
    current.judge(results)
    return results


def add_up_operations(results: list[Result], name: str, *operations: str) -> None:
    """Stores the sum of some operations' costs as the operation ``name``, for each algorithm and build.

    ``results`` is what `Measure Algorithms` returned. An algorithm adds up the operations that it has.

    | Add Up Operations | ${results} | key-owner | keygen | decaps | sign |
    """
    current.session().record(bench.sums(results, name, operations))


def get_builds_of_every_variant(library: str = "liboqs") -> str:
    """Returns the library in each variant that the run's platforms have, for ``builds``.

    On a recent x86 machine that is ``liboqs:avx2, liboqs:portable``.
    """
    return ", ".join(bench.builds_of_every_variant(library, current.listed("PLATFORMS")))


def get_builds_that_have(*algorithms: str, builds: str) -> str:
    """Returns those of ``builds`` that have any of the algorithms. Naming another would be a failure.

    | ${having} = | Get Builds That Have | Falcon | builds=liboqs, openssl |
    """
    names = [name for listed in algorithms for name in current.split(listed)]
    wanted = set(plan.select(names, current.split(builds)).algorithms)
    return ", ".join(name for name in current.split(builds) if wanted & set(spec.parse(name).offered()))


def build_should_not_be_slower(
    new: str,
    base: str,
    *algorithms: str,
    threshold: str = "1%",
    time_limit: str = "5s",
    allow_inconclusive: bool = False,
) -> None:
    """Measures the two builds in alternation, as ``pqlab compare`` does, and fails if ``new`` is slower.

    | Build Should Not Be Slower | liboqs@. | liboqs@../main | ML-KEM | threshold=1% |
    """
    names = [name for listed in algorithms for name in current.split(listed)]
    rows: list[verdicts.Row] = []
    for platform in current.listed("PLATFORMS") or [""]:
        job = compare.plan(base, new, names, on=platform, threshold=threshold, time_limit=time_limit)
        results = job.run(current.session())
        rows += comparison.rows(results, job.uncovered(results))
    conclude(rows, allow_inconclusive)
