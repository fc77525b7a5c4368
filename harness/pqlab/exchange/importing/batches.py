"""What tools and spreadsheets wrote, as the records of one run."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.exchange.formats import iperf3
from pqlab.exchange.formats.base import UNKNOWN, Batch, ImportFile, sampled
from pqlab.exchange.importing.marking import ImportOptions, mark, renamer
from pqlab.model.records import Notice, Provenance, RawOutput, Record, Result
from pqlab.model.words import printable


def records(
    files: Sequence[tuple[ImportFile, Sequence[Batch]]],
    fingerprints: Mapping[str, int],
    options: ImportOptions,
    known: Mapping[Path, set[int]],
) -> Iterator[Record]:
    """Of the batches that are new. For each other one, the run that has it goes into `known`."""

    def subject_of(batch: Batch) -> str | None:
        return options.subject if batch.tool == iperf3.TOOL else None

    def fingerprint_of(batch: Batch) -> str:
        return batch.fingerprint(options.platform, subject_of(batch), options.pool)

    if options.pool and any(fingerprint_of(b) not in fingerprints for _, batches in files for b in batches):
        fingerprints = {}  # One more sample makes a new result, of all of them.
    seen: set[str] = set()
    new: list[list[Result]] = []
    for (source, batches), name in zip(files, _short_names([s.path for s, _ in files]), strict=True):
        fresh: dict[str, Batch] = {}
        for batch in batches:
            subject, fingerprint = subject_of(batch), fingerprint_of(batch)
            if fingerprint in fingerprints:
                known[source.path].add(fingerprints[fingerprint])
            elif fingerprint not in seen:
                seen.add(fingerprint)
                fresh[fingerprint] = batch
                renamed = renamer(options.platform, batch.results)
                new.append([])
                for r in batch.results:
                    named = replace(r, subject=subject or r.subject, details={**r.details, "file": name})
                    is_unnamed = r.platform == UNKNOWN and not options.platform
                    new[-1].append(mark(named, batch.machine.name if is_unnamed else renamed(r.platform)))
                if batch.operation_is:
                    yield Notice(batch.operation_is)
                yield from (Notice(f"{name}: {printable(warning)}") for warning in batch.warnings)
        if fresh:
            first = next(iter(fresh.values()))
            facts = {"format": first.tool, **first.facts, "fingerprints": " ".join(fresh)}
            yield Provenance(
                "job", f"import of {name}", {k: v for k, v in facts.items() if v not in (None, "")}
            )
            yield RawOutput(name, source.text.encode())
    if options.pool:
        alike: dict[object, list[Result]] = defaultdict(list)
        for result in itertools.chain.from_iterable(new):
            alike[result.key].append(result)
        yield from (result for group in alike.values() for result in _pooled(group))
    else:
        yield from _told_apart(new)


def _pooled(results: Sequence[Result]) -> list[Result]:
    """One result with the samples of all. A failure among them stays one."""
    good = [result for result in results if result.status == "ok" and result.samples]
    if len(good) > 1:
        values, series = list[float](), []
        for result in good:
            series += [replace(point, seq=point.seq + len(values)) for point in result.series]
            values += [sample.value for sample in result.samples]
        details = {**good[0].details, "file": ", ".join(dict.fromkeys(r.details["file"] for r in good))}
        good = [sampled(replace(good[0], series=tuple(series), details=details), values)]
    return good + [result for result in results if result.status != "ok" or not result.samples]


def _told_apart(batches: Sequence[Sequence[Result]]) -> Iterator[Result]:
    """Results that agree in every name may yet be of two builds or tunnels, so their file goes with them."""
    totals = Counter(result.key for batch in batches for result in batch)
    of_file = Counter(batch[0].details["file"] for batch in batches)
    numbers = Counter[str]()
    for batch in batches:
        name = batch[0].details["file"]
        numbers[name] += 1
        if all(totals[result.key] == 1 for result in batch):
            yield from batch
            continue
        repeats = Counter[object]()
        for result in batch:
            repeats[result.key] += 1
            source = f"{name}#{numbers[name]}" if of_file[name] > 1 else name
            source += f" ({repeat})" if (repeat := repeats[result.key]) > 1 else ""
            yield replace(result, params={**result.params, "source": source})


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with its folder where two have the same."""
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        top = os.path.commonpath([path.absolute().parent for path in paths])
        names = [str(path.absolute().relative_to(top)) for path in paths]
    return list(map(printable, names))
