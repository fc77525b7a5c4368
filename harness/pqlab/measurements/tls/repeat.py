"""Measures a bundle's handshakes again, in pinned libraries or the user's own builds."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from pqlab.builds.platform import COUNTED
from pqlab.builds.spec import Spec
from pqlab.config import lab, options
from pqlab.ipsec import testbeds
from pqlab.measurements import settings
from pqlab.measurements.base import Repeat
from pqlab.measurements.timing.repeat import emulator_for, spec_of
from pqlab.measurements.tls import KIND
from pqlab.measurements.tls.plan import LINK_OPTIONS, Options, TlsJob, plan
from pqlab.measurements.tls.proofs import Peers
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result, RunRecords

_OWN_CHAIN = "It used its author's own certificates, and a bundle never has their key."
_MEASURES = {"first-byte": "latency", "serve": "capacity"}


def repeats(published: RunRecords, results: Sequence[Result], own: Sequence[Spec]) -> Iterator[Repeat]:
    results = [result for result in results if result.kind == KIND]
    by_build = grouped(results, lambda result: result.build_id)
    builds = {build_id: spec_of(published, some[0], own) for build_id, some in by_build.items()}

    def job(result: Result) -> Hashable:
        """Why it cannot be measured again, or else what it shares with the results of its job."""
        found = _OWN_CHAIN if "chain" in result.params else builds[result.build_id]
        link = tuple(result.params.get(name) for name in (*LINK_OPTIONS, "server_cores"))
        return found if isinstance(found, str) else (result.platform, result.testbed, link)

    for key, some in grouped(results, job).items():
        if isinstance(key, str):
            yield Repeat(some, key)
        else:
            chosen = [builds[build_id] for build_id in distinct(result.build_id for result in some)]
            yield Repeat(some, [_job(published, some, [spec for spec in chosen if isinstance(spec, Spec)])])


def _job(published: RunRecords, results: Sequence[Result], specs: Sequence[Spec]) -> TlsJob:
    """The bundle only chooses among pqlab's own groups, certificates, emulators and testbeds."""
    wanted = distinct((r.subject, r.params["certificate"], r.params["handshake"]) for r in results)
    groups, certificates, handshakes = (distinct(column) for column in zip(*wanted, strict=True))
    given = {"groups": groups, "certificates": certificates, "handshakes": handshakes}
    planned = plan(options.parse(Options, **given, **_where(published, results)), lab.find())
    setups = [each for each in planned.setups if (each.group, each.chain.algorithm, each.handshake) in wanted]
    return replace(planned, setups=setups, specs=specs, peers=Peers(specs, may_build_more=True), named={})


def _where(published: RunRecords, results: Sequence[Result]) -> dict[str, object]:
    first = results[0]
    if first.testbed:
        link = {name: first.params.get(name) for name in (*LINK_OPTIONS, "server_cores")}
        testbed = first.testbed if first.testbed in testbeds.BUILT_IN else testbeds.DEFAULT
        measures = distinct(_MEASURES[result.operation] for result in results)
        return {"testbeds": [testbed], "measure": measures, **settings.spelled(link)}
    if any(result.counter == COUNTED for result in results):
        architecture = published.facts("build", first.build_id)["architecture"]
        return {"platforms": [emulator_for(first.platform, architecture)]}
    return {}
