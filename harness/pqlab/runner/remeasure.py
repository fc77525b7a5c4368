"""Settles a regression claim by measuring the baseline's cached build again, beside the new one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pqlab.analysis.change import Change, from_alternation
from pqlab.builds import build, cache, loaded
from pqlab.builds.driver import PROTOCOL_VERSION, Driver
from pqlab.builds.implementations import Implementation, in_build
from pqlab.builds.platform import Platform
from pqlab.config.lab import Lab
from pqlab.measurements.compare.measure import METRIC, compare
from pqlab.measurements.compare.paired import Terms
from pqlab.microbench import platforms
from pqlab.microbench.platforms import Target
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Check, Provenance, RawOutput, Record, Result
from pqlab.runner.session import Session


def remeasure(
    session: Session, lab: Lab, pairs: Sequence[tuple[Result, Result]], threshold: float
) -> dict[int, Change | str]:
    """For the new result of each (baseline, new) pair: its change, or why it could not be measured."""
    groups: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
    for base, new in pairs:
        groups[new.platform, base.build_id or "", new.build_id or ""].append(new)
    rows = len({(key, new.subject, Task.of(new)) for key, results in groups.items() for new in results})
    terms = Terms(threshold=threshold, rows=rows)
    found: dict[int, Change | str] = {}
    for (platform, base_id, new_id), results in groups.items():
        changes: Sequence[Change | str]
        try:
            changes = _measure(session, platforms.find(platform, lab), (base_id, new_id), results, terms)
        except PqlabError as error:
            changes = [_excuse(str(error))] * len(results)
        found |= {result.id: change for result, change in zip(results, changes, strict=True)}
    return found


def _measure(
    session: Session, target: Target, build_ids: Sequence[str], results: Sequence[Result], terms: Terms
) -> list[Change | str]:
    tasks = {
        name: list(dict.fromkeys(Task.of(result) for result in results if result.subject == name))
        for name in dict.fromkeys(result.subject for result in results)
    }
    with target.open() as platform:
        base, new = (_cached(platform, build_id, list(tasks)) for build_id in build_ids)
        records = list(compare(platform, base, new, terms, session.seed, tasks))
    table = {(row.subject, Task.of(row)): row for row in session.record(_evidence(records, build_ids[0]))}
    trouble = {r.subject: r.reason for r in records if isinstance(r, Result) and r.status != "ok"}
    changes: list[Change | str] = []
    for result in results:
        row = table.get((result.subject, Task.of(result)))
        if row is None:
            changes.append(_excuse(trouble.get(result.subject) or "the comparison gave no figure"))
        elif row.status != "ok":
            changes.append(_excuse(row.reason or row.status))
        elif row.is_disturbed:
            changes.append(_excuse("other work shared the core"))
        else:
            changes.append(from_alternation(row))
    return changes


def _cached(platform: Platform, build_id: str, algorithms: Sequence[str]) -> Mapping[str, Implementation]:
    name = f"the build {build_id[:12]}"
    try:
        cached = build.cached(build_id)
    except (TypeError, KeyError, ValueError):
        raise UnavailableError(f"{name} was made by another version of pqlab") from None
    if cached is None or not all(map(cache.is_whole, cache.entries_in(cached.link))):
        raise UnavailableError(f"{name} is not in the cache")
    loaded.require_unchanged(cached, platform)
    with Driver(platform, cached.executable) as driver:
        if driver.ask("describe")["protocol"] != PROTOCOL_VERSION:
            raise UnavailableError(f"{name} was made by another version of pqlab")
    has = in_build(cached, platform)
    if lacking := [algorithm for algorithm in algorithms if algorithm not in has]:
        raise UnavailableError(f"{name} no longer offers {', '.join(lacking)}")
    return {algorithm: has[algorithm] for algorithm in algorithms}


def _evidence(records: Sequence[Record], base_id: str) -> Iterator[Record]:
    """What the judged run gains. It keeps its own costs, and its own account of the platform."""
    for record in records:
        match record:
            case Result(status="ok") if record.metric == METRIC:
                yield record
            case Provenance("build") if record.name == base_id:
                yield record
            case RawOutput() | Check(is_fatal=True):
                yield record


def _excuse(cause: str) -> str:
    return f"The two builds could not be measured again: {cause.rstrip('.')}."
