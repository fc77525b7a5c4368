"""What tools and spreadsheets wrote, as the records of one run."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.exchange.formats import iperf3, iperf3_reports
from pqlab.exchange.formats.base import SETTINGS, UNKNOWN, VARYING_FACTS, Batch, ImportFile
from pqlab.exchange.formats.iperf3 import TrialEnd
from pqlab.exchange.importing import pooling, trials
from pqlab.exchange.importing.marking import ImportOptions, mark, renamer
from pqlab.model.records import Notice, Provenance, RawOutput, Record, Result
from pqlab.model.words import printable
from pqlab.traffic import iperf3_json
from pqlab.traffic.iperf3_json import MalformedError

TITLE = "import of "  # of a file's provenance, before its name


@dataclass(frozen=True, kw_only=True)
class Found:
    """A batch, in its file."""

    batch: Batch
    source: ImportFile
    name: str  # of the file, in the run
    fingerprint: str
    older_fingerprint: str  # as databases have it that were filled before a file's machine counted
    trial_marks: Sequence[str]  # by which the other end of an iperf3 trial finds it


def found(source: ImportFile, name: str, batches: Iterable[Batch], options: ImportOptions) -> Iterator[Found]:
    for batch in batches:
        given = options.platform, options.subject if batch.tool == iperf3.TOOL else None, options.pool
        report = batch.report if isinstance(batch, TrialEnd) else None
        settings = sorted({json.dumps(r.details.get(SETTINGS), sort_keys=True) for r in batch.results})
        older = batch.fingerprint(*given)
        yield Found(
            batch=batch,
            source=source,
            name=name,
            fingerprint=_digest(older, batch.machine.name, settings, report and report.is_server),
            older_fingerprint=older,
            trial_marks=[_digest(each, given) for each in trials.marks(report)] if report else [],
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def evidence(every: Sequence[Found]) -> Iterator[Record]:
    """Each file, with its provenance."""
    of_file: dict[str, list[Found]] = defaultdict(list)
    for each in every:
        of_file[each.name].append(each)
    for name, own in of_file.items():
        first = own[0].batch
        facts = {
            "format": first.tool,
            **first.facts,
            "fingerprints": " ".join(each.fingerprint for each in own),
            "trials": " ".join(mark for each in own for mark in each.trial_marks),
        }
        yield Provenance("job", TITLE + name, {k: v for k, v in facts.items() if v not in (None, "")})
        yield RawOutput(name, own[0].source.text.encode())


def figures(every: Sequence[Found], options: ImportOptions) -> Iterator[Result | Notice]:
    launches = []
    for name, batch, files in _whole(every):
        yield from (Notice(f"{name}: {printable(warning)}") for warning in batch.warnings)
        if batch.operation_is:
            yield Notice(batch.operation_is)
        facts = {key: value for key, value in batch.facts.items() if key not in VARYING_FACTS}
        results = list(_marked(batch, files, options))
        launches.append(pooling.Launch(name, results, {"format": batch.tool, **facts}))
    yield from pooling.arranged(launches, pool=options.pool)


def partners(every: Sequence[Found]) -> dict[int, int]:
    """The place of each iperf3 client whose server is among these, with the place of that."""
    ends = {at: each.batch.report for at, each in enumerate(every) if isinstance(each.batch, TrialEnd)}
    places = list(ends)
    try:
        with iperf3_json.well_formed():
            pairs = trials.pairs(list(ends.values()))
    except MalformedError as error:
        raise every[places[0]].source.error("with the other files", str(error)) from None
    return {places[client]: places[server] for client, server in pairs.items()}


def _whole(every: Sequence[Found]) -> Iterator[tuple[str, Batch, str]]:
    """Each batch, with its file and all that it rests on. The two ends of a trial make one."""
    servers = partners(every)
    taken = set(servers.values())
    for place, each in enumerate(every):
        if place in servers:
            server = every[servers[place]]
            yield each.name, _both_ends(each, server), ", ".join(dict.fromkeys([each.name, server.name]))
        elif place not in taken:
            yield each.name, each.batch, each.name


def _both_ends(client: Found, server: Found) -> Batch:
    assert isinstance(client.batch, TrialEnd) and isinstance(server.batch, TrialEnd)
    try:
        with iperf3_json.well_formed():
            return iperf3.trial(iperf3_reports.together(client.batch.report, server.batch.report))
    except MalformedError as error:
        raise client.source.error(f"with {server.source.path}", str(error)) from None


def _marked(batch: Batch, files: str, options: ImportOptions) -> Iterator[Result]:
    renamed, unnamed = renamer(options.platform, batch.results), batch.machine.name
    subject = options.subject if batch.tool == iperf3.TOOL else None
    details = {"file": files, "format": batch.tool}
    if machine := batch.machine.described(is_named=bool(options.platform)):
        details["machine"] = machine
    for r in batch.results:
        platform = unnamed if r.platform == UNKNOWN and not options.platform else renamed(r.platform)
        yield mark(replace(r, subject=subject or r.subject, details={**r.details, **details}), platform)


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with its folder where two have the same."""
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        top = os.path.commonpath([path.absolute().parent for path in paths])
        names = [str(path.absolute().relative_to(top)) for path in paths]
    return list(map(printable, names))
