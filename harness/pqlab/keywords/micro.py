"""Keywords for microbenchmarks."""

from pqlab.builds import spec
from pqlab.config.options import split
from pqlab.keywords import current
from pqlab.keywords.claims import conclude
from pqlab.measurements.timing.sums import sums
from pqlab.microbench import platforms, selection
from pqlab.model.records import Result
from pqlab.model.verdicts import VerdictRow
from pqlab.views import comparison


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
    profile: bool = False,
    platforms: str = "",
) -> list[Result]:
    """Checks each algorithm in each build, then times its operations, the builds in alternation.

    The arguments are those of ``pqlab bench``; ``builds``, ``against`` and ``keccak_costs`` take commas.
    So does ``platforms``, which takes the place of the run's own.
    It fails if a result is invalid or failed, or if something named yields nothing. It returns the results.

    | Measure Algorithms | ML-KEM | Falcon-512 | builds=liboqs:avx2, pqclean | against=X25519 |
    """
    done = current.measure(
        "bench",
        algorithms=current.names(algorithms),
        builds=builds,
        platforms=platforms or current.listed("PLATFORMS"),
        against=against,
        precision=precision,
        time_limit=time_limit,
        count=count,
        message_bytes=message_bytes,
        keccak_costs=keccak_costs,
        counter=counter,
        profile=profile,
    )
    if done.fruitless:
        raise AssertionError(f"Nothing was measured of {', '.join(done.fruitless)}.")
    current.judge(done.results)
    return list(done.results)


def add_up_operations(results: list[Result], name: str, *operations: str) -> None:
    """Stores the sum of some operations' costs as the operation ``name``, for each algorithm and build.

    ``results`` is what `Measure Algorithms` returned. An algorithm adds up the operations that it has.

    | Add Up Operations | ${results} | key-owner | keygen | decaps | sign |
    """
    current.session().record(sums(results, name, operations))


def get_builds_of_every_variant(library: str = "liboqs") -> str:
    """Returns the library in each variant that the run's platforms have, for ``builds``.

    On a recent x86 machine that is ``liboqs:avx2, liboqs:portable``.
    """
    targets = platforms.resolve(current.listed("PLATFORMS"), current.lab())
    variants = [one for target in targets for one in spec.parse(library).library.variants(target.variants)]
    head, at, source = library.partition("@")
    return ", ".join(dict.fromkeys(f"{head}:{variant.name}{at}{source}" for variant in variants))


def get_real_platforms() -> str:
    """Returns the run's platforms with this machine in place of each emulator, for ``platforms``.

    An emulator counts instructions, and cannot say where the time goes.
    """
    names = current.listed("PLATFORMS") or [platforms.DEFAULT]
    real = [
        platforms.DEFAULT if platforms.find(name, current.lab()).profile.emulator else name for name in names
    ]
    return ", ".join(dict.fromkeys(real))


def get_builds_that_have(*algorithms: str, builds: str) -> str:
    """Returns those of ``builds`` that have any of the algorithms. Naming another would be a failure.

    ``all`` stays as it is, since that passes over such libraries by itself.

    | ${having} = | Get Builds That Have | Falcon | builds=liboqs, openssl |
    """
    if selection.is_all(split(builds)):
        return builds
    wanted = set(selection.select(current.names(algorithms), split(builds)).algorithms)
    return ", ".join(name for name in split(builds) if wanted & set(spec.parse(name).offered()))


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
    options = {"algorithms": current.names(algorithms), "threshold": threshold, "time_limit": time_limit}
    rows: list[VerdictRow] = []
    for platform in current.listed("PLATFORMS") or [""]:
        done = current.measure("compare", base=base, new=new, platform=platform, **options)
        rows += comparison.rows(done.results, done.fruitless)
    conclude(rows, allow_inconclusive)
