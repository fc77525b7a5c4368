"""Keywords for TLS."""

from robot.api.deco import keyword

from pqlab.builds import spec
from pqlab.config.options import split
from pqlab.keywords import current
from pqlab.measurements.tls.building import has_tls
from pqlab.measurements.tls.plan import LINK_OPTIONS
from pqlab.microbench.selection import is_all
from pqlab.model.records import Result


@keyword("Measure TLS Handshakes")  # type: ignore[untyped-decorator]
def measure_tls_handshakes(*groups: str, **options: str) -> list[Result]:
    """Proves each kind of TLS 1.3 handshake in each build, and then measures them in alternation.

    The options are those of ``pqlab tls``, and an empty one has its default. ``certificates``, ``builds``,
    ``handshakes``, ``measure`` and ``testbeds`` take commas. Costs are measured on the platforms of
    ``pqlab run --platform``. With ``measure=latency`` or ``capacity``, the testbeds are by default those of
    ``pqlab run --testbed``.

    It fails if a result is invalid or failed, or if something named yields nothing. It is skipped if nothing
    at all can be measured here. It returns the results.

    | Measure TLS Handshakes | X25519 | X25519MLKEM768 | certificates=ECDSA-P256, ML-DSA-65 |
    | Measure TLS Handshakes | measure=latency | delay=50ms | testbeds=guest |
    """
    measures = {name.casefold() for name in current.names([options.get("measure", "")])}
    places: dict[str, object] = {}
    if measures - {"cost"} or any(options.get(name) for name in (*LINK_OPTIONS, "testbeds")):
        places["testbeds"] = options.get("testbeds") or current.listed("TESTBEDS")
    if measures & {"cost", "all"} or not places:
        places["platforms"] = current.listed("PLATFORMS")
    done = current.measure("tls", groups=current.names(groups), **{**options, **places})
    current.judge(done.results)
    if done.fruitless:
        raise AssertionError(f"Nothing was measured of {', '.join(done.fruitless)}.")
    return list(done.results)


def get_builds_that_have_tls(builds: str) -> str:
    """Returns those of ``builds`` that can make a TLS handshake. ``all`` stays as it is.

    | ${having} = | Get Builds That Have TLS | liboqs, openssl |
    """
    if is_all(split(builds)):
        return builds
    return ", ".join(name for name in split(builds) if has_tls(spec.parse(name)))
