"""Imports files: all of them or none, and nothing twice."""

import itertools
import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.builds.contents import file_hash
from pqlab.config import reading
from pqlab.exchange import formats
from pqlab.exchange.formats import runs
from pqlab.exchange.formats.base import Batch, ImportFile
from pqlab.exchange.formats.runs import WholeRun
from pqlab.exchange.importing import batches, other_ends, whole_runs
from pqlab.exchange.importing.batches import Found
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.model.errors import InputError
from pqlab.model.records import Notice, Record, Result
from pqlab.store import foreign, queries
from pqlab.store.database import Database

log = logging.getLogger(__name__)


@dataclass
class Imported:
    run_ids: list[int] = field(default_factory=list)  # those that are new, or have grown
    results: int = 0
    failed: int = 0
    known: dict[Path, set[int]] = field(default_factory=lambda: defaultdict(set))  # the runs that had it
    # The runs that had the other end of one of its iperf3 trials.
    completed: dict[Path, set[int]] = field(default_factory=lambda: defaultdict(set))


def import_files(db_path: Path, paths: Sequence[Path], options: ImportOptions) -> Imported:
    """Tools' files make one run together. Each run of another pqlab stays a run."""
    given = {"--platform": options.platform, "--subject": options.subject, "--label": options.label}
    for flag, name in given.items():
        if name is not None:
            formats.check_name(flag, name)
    files: list[tuple[ImportFile, list[Batch]]] = []
    whole: list[tuple[Path, Iterable[WholeRun]]] = []
    for path in dict.fromkeys(paths):
        if path.is_dir() or formats.is_database(path):
            # It is read a run at a time, since it may have years of them.
            theirs = runs.of_database(_database_of_bundle(path) if path.is_dir() else path)
            whole.append((path, itertools.chain([next(theirs)], theirs)))
        else:
            source, parts = formats.read(path, options.decimal)
            files.append((source, [part for part in parts if isinstance(part, Batch)]))
            whole.append((path, [part for part in parts if isinstance(part, WholeRun)]))
    outcome = Imported()
    with Database(db_path, create=True) as db, db.transaction():
        for path, others in whole:
            for run in others:
                _add_whole(db, path, run, options, outcome)
        names = batches.short_names([source.path for source, _ in files])
        found = (
            batches.found(source, name, own, options)
            for (source, own), name in zip(files, names, strict=True)
        )
        records = _add_batches(db, list(itertools.chain.from_iterable(found)), options, outcome)
    for notice in dict.fromkeys(record for record in records if isinstance(record, Notice)):
        log.warning(notice.text)
    return outcome


def _add_batches(
    db: Database, every: Sequence[Found], options: ImportOptions, outcome: Imported
) -> list[Record]:
    """Returns what was stored."""
    fingerprints = dict(foreign.fingerprints(db))
    distinct: dict[str, Found] = {}
    known: list[tuple[Path, int]] = []
    new = []
    for each in every:
        if run_id := fingerprints.get(each.fingerprint) or fingerprints.get(each.older_fingerprint):
            known.append((each.source.path, run_id))
        elif each.fingerprint not in distinct:
            new.append(each)
        distinct.setdefault(each.fingerprint, each)
    completions = list(other_ends.find(db, new, options))
    completing = {each.fingerprint for completion in completions for each in completion.new}
    new = [each for each in new if each.fingerprint not in completing]
    if options.pool and new:  # One more sample makes a new result, of all of them.
        new, known, completions = list(distinct.values()), [], []
    for path, run_id in known:
        outcome.known[path].add(run_id)
    stored: list[Record] = []
    for completion in completions:
        run_id, records = completion.stored.run.run_id, other_ends.complete(db, completion, options)
        _store(db, run_id, records, outcome)
        stored += records
        for each in completion.new:
            outcome.completed[each.source.path].add(run_id)
    if new:
        records = [*batches.figures(new, options), *batches.evidence(new)]
        run_id = db.begin_run(label=options.label, command=["pqlab", *sys.argv[1:]], seed=0)
        _store(db, run_id, records, outcome)
        db.finish_run(run_id, "complete")
        stored += records
    return stored


def _database_of_bundle(folder: Path) -> Path:
    """Only if it is as it was published."""
    path, manifest = folder / "results.db", folder / "manifest.json"
    if not path.is_file() or not manifest.is_file():
        raise InputError(
            f"{folder}: this folder is not a bundle from `pqlab publish`. To import the files"
            " in it, name each file."
        )
    listed = reading.parse_json(manifest, reading.read_data(manifest))
    hashes = listed.get("files") if isinstance(listed, dict) else None
    if not isinstance(hashes, dict) or hashes.get(path.name) != file_hash(path):
        raise InputError(
            f"{path}: its hash differs from the hash in the manifest. `pqlab verify {folder}`"
            " says what was altered."
        )
    return path


def _add_whole(db: Database, path: Path, whole: WholeRun, options: ImportOptions, outcome: Imported) -> None:
    formats.check_names(path, whole.records.results)
    theirs = whole_runs.marked(whole.records, path, options.platform)
    run = theirs.run
    run_id, records = whole_runs.lacking(db, theirs, whole.raw)
    if run_id and not records:
        outcome.known[path].add(run_id)
    else:
        if not run_id:
            run_id = db.begin_run(label=options.label or run.label, command=run.command, seed=run.seed)
            db.set_note(run_id, run.note)
        _store(db, run_id, records, outcome)
        db.finish_run(run_id, "complete" if run.state == "complete" else "interrupted")
        foreign.date_as(db, run_id, run)
    if run.retracted_at:
        ours = queries.load_run(db, queries.find_run(db, str(run_id), retracted_too=True))
        if whole_runs.is_import(ours) and not ours.run.retracted_at:
            db.set_retracted(run_id)
            log.warning(f"{path}: its run {run.run_id} was retracted, so run {run_id} here is too.")


def _store(db: Database, run_id: int, records: Iterable[Record], outcome: Imported) -> None:
    outcome.run_ids.append(run_id)
    for record in records:
        db.add(run_id, record)
        if isinstance(record, Result):
            outcome.results += 1
            outcome.failed += record.is_broken
