"""No handshake is measured until it has been seen to be the one that was asked for, and to be right.

The executable holds every later handshake, timed or not, to the first of these checks as well.
"""

import functools
from collections.abc import Generator, Sequence
from dataclasses import replace

from pqlab.builds import platform as platforms
from pqlab.builds import spec as specs
from pqlab.builds.build import Build
from pqlab.builds.driver import Driver, WrongAnswerError
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.hosts.process import HostLostError
from pqlab.measurements.tls import building
from pqlab.measurements.tls.cases import Figure, HandshakeCase
from pqlab.measurements.tls.setups import SIDES, Setup
from pqlab.model.errors import InputError, PqlabError, UnavailableError
from pqlab.model.groups import grouped
from pqlab.model.records import Record

_USUAL_PEERS = ("wolfssl", "openssl")  # the quicker to build first
_HANDSHAKES = 16
_MOST_TURNS = 7


class Peers:
    """The libraries that a build may shake hands with. They run on this machine, wherever the build does."""

    def __init__(self, named: Sequence[Spec], *, may_build_more: bool) -> None:
        self._named, self._may_build_more = named, may_build_more
        self._built: dict[str, Build] = {}

    @functools.cached_property
    def platform(self) -> Platform:
        return platforms.local()

    def find(self, spec: Spec, setup: Setup) -> Build | str:
        """One of another maker that has this handshake, or why there is none."""
        why = "no other library was named"
        for candidate in self._candidates(spec):
            try:
                build = self._build(candidate)
                with Driver(self.platform, build.executable) as driver:
                    _shake(driver, setup, 1)
                return build
            except PqlabError as error:
                why = f"{candidate} cannot be its peer: {error}"
        return why

    def build_ahead(self, spec: Spec) -> None:
        for candidate in self._candidates(spec)[:1]:
            self._build(candidate)

    def _candidates(self, spec: Spec) -> list[Spec | str]:
        own = building.maker(spec)
        usual = [name for name in _USUAL_PEERS if name != own and self._may_build_more]
        return [*(other for other in self._named if building.maker(other) != own), *usual[:1]]

    def _build(self, candidate: Spec | str) -> Build:
        if str(candidate) not in self._built:
            spec = specs.parse(candidate) if isinstance(candidate, str) else candidate
            self._built[str(candidate)] = building.obtain(spec, self.platform)
        return self._built[str(candidate)]


def proven(
    platform: Platform, cases: Sequence[HandshakeCase], peers: Peers, figures: Sequence[Figure]
) -> Generator[Record, None, list[HandshakeCase]]:
    """Builds and checks. For a case that cannot be measured, it yields the reason in place of `figures`."""
    passed = []
    for own in grouped(cases, lambda case: id(case.spec)).values():
        try:
            build = building.obtain(own[0].spec, platform)
        except (InputError, HostLostError):
            raise
        except PqlabError as error:
            yield from (result for case in own for result in case.lacking(figures, error))
            continue
        yield build.provenance
        with Driver(platform, build.executable) as driver:
            for case in own:
                checked, failure = _check(driver, replace(case, build=build), peers)
                if failure:
                    yield from checked.lacking(figures, failure)
                else:
                    passed.append(checked)
    return sorted(passed, key=lambda case: [each.setup for each in cases].index(case.setup))


def _check(driver: Driver, case: HandshakeCase, peers: Peers) -> tuple[HandshakeCase, PqlabError | None]:
    name = "tls-as-asked"
    try:
        case = replace(case, flights=_shake(driver, case.setup, _HANDSHAKES))
        case = case.checked(
            name, "pass", _HANDSHAKES, "as asked, and so was each handshake that was measured"
        )
        name = "tls-forgery"
        case = case.checked(name, "pass", _refuses_forgeries(driver, case.setup), "refused")
        name, peer = "tls-interop", peers.find(case.spec, case.setup)
        if isinstance(peer, str):
            return case.checked(name, "skip", 0, peer), None
        with Driver(peers.platform, peer.executable) as other:
            _relay(case.setup, driver, other, f"as a client of {peer}")
            _relay(case.setup, other, driver, f"as a server to {peer}")
        return case.checked(name, "pass", 2, f"with {peer}, both ways"), None
    except HostLostError:
        raise
    except WrongAnswerError as error:
        return case.checked(name, "fail", 1, str(error)), error
    except PqlabError as error:
        return case, error


def _shake(driver: Driver, setup: Setup, count: int) -> list[list[int]]:
    """The bytes of each flight of each handshake."""
    reply = driver.ask("tls-shake", timeout=600, count=count, **setup.words(*SIDES))
    if "unsupported" in reply:
        raise UnavailableError(reply["unsupported"])
    return [handshake["flights"] for handshake in reply["handshakes"]]


def _refuses_forgeries(driver: Driver, setup: Setup) -> int:
    forgeries = {"client": replace(setup, chain=setup.chain.forged())}
    if setup.client_chain:
        forgeries["server"] = replace(setup, client_chain=setup.client_chain.forged())
    for side, forged in forgeries.items():
        try:
            _shake(driver, forged, 0)
        except WrongAnswerError as error:
            if error.problem.startswith(f"the {side} refused"):
                continue
        raise WrongAnswerError(f"the {side} did not refuse a certificate whose signature was altered")
    return len(forgeries)


def _relay(setup: Setup, client: Driver, server: Driver, role: str) -> None:
    """Two connections, since only the second can be resumed. Each end proves its own."""
    try:
        client.ask("tls-turn", timeout=600, side="client", **setup.words("client"))
        server.ask("tls-turn", timeout=600, side="server", **setup.words("server"))
        for _ in range(2):
            _converse(client, server)
    except WrongAnswerError as error:
        raise WrongAnswerError(f"{role}, {error}") from None


def _converse(client: Driver, server: Driver) -> None:
    flight = ""
    for turn in range(_MOST_TURNS):
        speaker = server if turn % 2 else client
        reply = speaker.ask("tls-turn", flight=flight)
        if reply["done"] and speaker is client:
            return
        flight = reply["flight"]
    raise WrongAnswerError("the handshake did not finish")
