"""Times or counts a bundle's algorithms again, in pinned libraries or the user's own builds."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.analysis import replication
from pqlab.builds import spec as specs
from pqlab.builds.platform import COUNTED, local
from pqlab.builds.spec import Spec
from pqlab.config import files, lab, options, profile
from pqlab.config.library import shipped
from pqlab.measurements.base import Repeat
from pqlab.measurements.timing.plan import Options, plan
from pqlab.microbench import platforms
from pqlab.microbench.selection import Selection
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES
from pqlab.model.errors import UnavailableError
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result, RunRecords


def repeats(published: RunRecords, results: Sequence[Result], own: Sequence[Spec]) -> Iterator[Repeat]:
    results = [result for result in results if result.kind == "micro"]
    builds = {key: spec_of(published, some[0], own) for key, some in grouped(results, _build_of).items()}
    counts = [job.get("count") for job in published.jobs("bench")]
    sizes = {r.subject: r.params["message_bytes"] for r in results if r.operation in ("sign", "verify")}

    def job(result: Result) -> str | tuple[str, str, int | None, int]:
        found = builds[_build_of(result)]
        if isinstance(found, str):
            return found
        if result.subject not in found.offered():
            return f"{found} does not have it."
        size = sizes.get(result.subject, next(iter(sizes.values()), DEFAULT_MESSAGE_BYTES))
        if result.counter != COUNTED:
            return result.platform, platforms.DEFAULT, None, size
        architecture = str(published.facts("build", result.build_id).get("architecture"))
        if not (emulator := emulator_for(result.platform, architecture)):
            return "pqlab has no emulator for its architecture."
        return result.platform, emulator, result.n if result.n in counts else None, size

    # Algorithms that shared their executables do so again, since what is linked in moves a count a little.
    executables = {name: frozenset(map(_build_of, own)) for name, own in grouped(results, _subject).items()}
    for (key, _), some in grouped(results, lambda r: (job(r), executables[_subject(r)])).items():
        if isinstance(key, str):
            yield Repeat(some, key)
            continue
        _, platform, count, size = key
        chosen = [found for name in distinct(map(_build_of, some)) if isinstance(found := builds[name], Spec)]
        selection = Selection(chosen, distinct(result.subject for result in some), {}, builds_were_named=True)
        costs = distinct(r.params["keccak_cost"] for r in some if "keccak_cost" in r.params)
        given = options.parse(
            Options, platforms=[platform], count=count, message_bytes=size, keccak_costs=costs
        )
        planned = plan(given, lab.find())
        yield Repeat(some, [replace(planned, selection=selection)])


def _subject(result: Result) -> tuple[str, str]:
    return result.platform, result.subject


def _build_of(result: Result) -> tuple[str | None, str | None]:
    return result.build, result.build_id


def spec_of(published: RunRecords, result: Result, own: Sequence[Spec]) -> Spec | str:
    """The user's or the pinned library that has the published build's source files, or why there is none."""
    pinned = [specs.parse(result.library)] if result.library in shipped() else []
    for spec in [*own, *pinned]:
        if spec.name == result.library and _hashes_here(spec) == replication.source_hashes(published, result):
            return replace(spec, variant=result.variant)
    return (
        "This pqlab does not pin its source, and never builds code just because a bundle names it."
        " If you trust the source that builds.json describes, get it, and name it with --build."
    )


def _hashes_here(spec: Spec) -> tuple[str, ...] | None:
    try:
        return tuple(source.sha256 for source in spec.on(local()).library.sources)
    except UnavailableError:
        return None


@functools.cache
def emulator_for(published: str, architecture: str) -> str | None:
    """The shipped profile that the published run used, or else its architecture's with the most features."""
    profiles = {name: files.load(path, profile.Profile) for name, path in profile.shipped().items()}
    names = [name for name, each in profiles.items() if each.emulator and each.architecture == architecture]
    return max(names, key=lambda name: (name == published, len(profiles[name].features)), default=None)
