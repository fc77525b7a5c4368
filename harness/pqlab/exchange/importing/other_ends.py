"""The other end of an iperf3 trial that was imported earlier goes into that run, and is no second sample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.exchange import formats
from pqlab.exchange.formats import iperf3
from pqlab.exchange.formats.base import Batch, ImportFile
from pqlab.exchange.formats.iperf3 import TrialEnd
from pqlab.exchange.importing import batches
from pqlab.exchange.importing.batches import Found
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.model.errors import InputError
from pqlab.model.records import Notice, Record, Result, RunRecords
from pqlab.store import foreign, queries
from pqlab.store.database import Database


@dataclass(frozen=True)
class Completion:
    stored: RunRecords
    earlier: Sequence[Found]  # the ends that the run has
    new: Sequence[Found]  # other ends of those


def find(db: Database, new: Sequence[Found], options: ImportOptions) -> Iterator[Completion]:
    """Each earlier run that has one end of a trial whose other end is new. The latest comes first."""
    wanted = {mark for each in new for mark in each.trial_marks}
    run_ids = (
        {run_id for mark, run_id in foreign.fingerprints(db, "trials") if mark in wanted} if wanted else ()
    )
    left = [each for each in new if each.trial_marks]
    for run_id in sorted(run_ids, reverse=True):
        run = queries.find_run(db, str(run_id), retracted_too=True)
        if run.retracted_at or not left:
            continue
        stored = queries.load_run(db, run)
        earlier = _ends(db, stored, options)
        pairs = (sorted(pair) for pair in batches.partners([*earlier, *left]).items())
        places = {last - len(earlier) for first, last in pairs if first < len(earlier) <= last}
        if places:
            yield Completion(stored, earlier, [left[place] for place in sorted(places)])
            left = [each for place, each in enumerate(left) if place not in places]


def _ends(db: Database, stored: RunRecords, options: ImportOptions) -> list[Found]:
    """Read again from the run's raw output. None, unless all that its results rest on are found again."""
    raw = {output.name: output.content for output in queries.raw_outputs(db, stored.run)}
    ends = []
    for provenance in stored.provenance:
        name = provenance.name.removeprefix(batches.TITLE)
        if provenance.facts.get("format") != iperf3.TOOL and "trials" not in provenance.facts:
            continue
        source = ImportFile(Path(name), raw.get(name, b"").decode(errors="replace"))
        try:
            parts = [part for part in formats.parse(source) if isinstance(part, Batch)]
        except InputError:
            return []
        own = {each.fingerprint: each for each in batches.found(source, name, parts, options)}
        listed = str(provenance.facts.get("fingerprints", "")).split()
        if not listed or not own.keys() >= set(listed):
            return []
        ends += [own[fingerprint] for fingerprint in listed if isinstance(own[fingerprint].batch, TrialEnd)]
    return ends


def complete(db: Database, completion: Completion, options: ImportOptions) -> list[Record]:
    """Takes out of the run what the new ends change, and returns the records that it then lacks."""
    stored, new = completion.stored, list(_renamed(completion))
    figures = list(batches.figures([*completion.earlier, *new], options))
    old: dict[object, list[Result]] = defaultdict(list)
    for result in stored.results:
        if result.details.get("format") == iperf3.TOOL:
            old[_content(result)].append(result)
    lacking: list[Record] = []
    for record in figures:
        if isinstance(record, Result) and (same := old[_content(record)]):
            same.pop()
        else:
            lacking.append(record)
    db.remove_results([result.id for results in old.values() for result in results])
    notices = {record for record in figures if isinstance(record, Notice)}
    for record in batches.figures(completion.earlier, options):
        if isinstance(record, Notice) and record not in notices:
            foreign.remove_notice(db, stored.run.run_id, record.text)
    return [*lacking, *batches.evidence(new)]


def _renamed(completion: Completion) -> Iterator[Found]:
    """Both ends' files may have one name."""
    taken = {provenance.name.removeprefix(batches.TITLE) for provenance in completion.stored.provenance}
    for each in completion.new:
        name, number = each.name, 1
        while name in taken:
            number += 1
            name = f"{number}/{each.name}"
        yield replace(each, name=name)


def _content(result: Result) -> object:
    values = tuple(sample.value for sample in result.samples)
    return result.key, result.status, result.reason, values, result.series, result.details.get("machine")
