"""Keeps like results apart, or with --pool makes them samples of one, if all else agrees."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.exchange.formats.base import SETTINGS, sampled
from pqlab.model.key import ResultKey
from pqlab.model.records import Facts, Notice, Point, Result
from pqlab.model.words import few, printable


@dataclass(frozen=True)
class Launch:
    """The results of one run of a tool, or of one table."""

    file: str
    results: Sequence[Result]
    facts: Facts  # those that stay the same between repeats


def arranged(launches: Sequence[Launch], *, pool: bool) -> Iterator[Result | Notice]:
    differing = _differing_settings(result for launch in launches for result in launch.results)
    if differing:
        launches = [replace(each, results=[_with(r, differing) for r in each.results]) for each in launches]
    sources = _sources(launches)
    yield from _pools(launches, sources) if pool else _told_apart(launches, sources)


def _settings(result: Result) -> Facts:
    return {**result.details.get(SETTINGS, {}), "machine": result.details.get("machine")}


def _differing(tables: Iterable[Facts]) -> list[str]:
    """The names that have two values. What a file does not say differs from nothing."""
    values: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        for name, value in table.items():
            if value not in (None, ""):
                values[name].add(json.dumps(value, sort_keys=True))
    return [name for name, seen in values.items() if len(seen) > 1]


def _differing_settings(results: Iterable[Result]) -> dict[ResultKey, list[str]]:
    alike: dict[ResultKey, list[Result]] = defaultdict(list)
    for result in results:
        alike[result.key].append(result)
    found = {key: _differing(map(_settings, some)) for key, some in alike.items() if len(some) > 1}
    return {key: names for key, names in found.items() if names}


def _with(result: Result, differing: dict[ResultKey, list[str]]) -> Result:
    settings = _settings(result)
    more = {name: settings[name] for name in differing.get(result.key, ()) if settings.get(name)}
    return replace(result, params={**more, **result.params}) if more else result


def _sources(launches: Sequence[Launch]) -> list[str]:
    """Each one's file, with its number there if the file has several."""
    totals, numbers, found = Counter(launch.file for launch in launches), Counter[str](), []
    for launch in launches:
        numbers[launch.file] += 1
        found.append(f"{launch.file}#{numbers[launch.file]}" if totals[launch.file] > 1 else launch.file)
    return found


def _numbered(launch: Launch) -> Iterator[tuple[Result, int]]:
    """A tool that prints one name twice in one run has measured two things."""
    repeats = Counter[ResultKey]()
    for result in launch.results:
        repeats[result.key] += 1
        yield result, repeats[result.key]


def _sourced(result: Result, source: str, repeat: int) -> Result:
    return replace(
        result, params={**result.params, "source": f"{source} ({repeat})" if repeat > 1 else source}
    )


def _told_apart(launches: Sequence[Launch], sources: Sequence[str]) -> Iterator[Result]:
    """Results that agree in every name may yet be of two builds or tunnels, so their file goes with them."""
    totals = Counter(result.key for launch in launches for result in launch.results)
    for launch, source in zip(launches, sources, strict=True):
        if all(totals[result.key] == 1 for result in launch.results):
            yield from launch.results
        else:
            yield from (_sourced(result, source, repeat) for result, repeat in _numbered(launch))


def _pools(launches: Sequence[Launch], sources: Sequence[str]) -> Iterator[Result | Notice]:
    """A failure stays one, beside the pool."""
    alike: dict[ResultKey, list[tuple[Result, int, int]]] = defaultdict(list)
    for place, launch in enumerate(launches):
        for result, repeat in _numbered(launch):
            alike[result.key].append((result, place, repeat))
    causes: dict[str, None] = {}
    for members in alike.values():
        good = [member for member in members if member[0].status == "ok"]
        differing = _differing(launches[place].facts for _, place, _ in good) if len(good) > 1 else []
        causes |= dict.fromkeys(differing)
        pools: dict[object, list[tuple[Result, int, int]]] = defaultdict(list)
        for result, place, repeat in good:
            facts = json.dumps([launches[place].facts.get(name) for name in differing], sort_keys=True)
            pools[facts, repeat, None if result.samples else place].append((result, place, repeat))
        for pool in pools.values():
            _, place, repeat = pool[0]
            whole = _pooled([result for result, _, _ in pool])
            yield _sourced(whole, sources[place], repeat) if len(pools) > 1 else whole
        yield from (result for result, _, _ in members if result.status != "ok")
    if causes:
        yield Notice(printable(f"--pool keeps runs apart that differ in {few(list(causes))}."))


def _pooled(results: Sequence[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    values: list[float] = []
    series: list[Point] = []
    for result in results:
        series += [replace(point, seq=point.seq + len(values)) for point in result.series]
        values += [sample.value for sample in result.samples]
    details = {**results[0].details, "file": ", ".join(dict.fromkeys(r.details["file"] for r in results))}
    return sampled(replace(results[0], series=tuple(series), details=details), values)
