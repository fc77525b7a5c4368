"""A run of another pqlab, as records of ours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.exchange import formats
from pqlab.exchange.importing.marking import mark, renamer
from pqlab.model.records import Check, Notice, Provenance, RawOutput, Record, Result, RunRecords
from pqlab.model.verdicts import Status
from pqlab.model.words import printable
from pqlab.store import foreign, queries
from pqlab.store.database import MAX_LABEL_CHARACTERS, Database

_NOTICE = Notice("This run was imported: nothing in it was measured or checked here.")
_IMPORTED = "Imported."


def marked(records: RunRecords, path: Path, platform: str | None) -> RunRecords:
    run, renamed = records.run, renamer(platform, records.results)

    def check(c: Check) -> Check:
        """Its detail says where it comes from. With no `cases`, it neither fails nor clears a build here."""
        for name in (c.name, *filter(None, (c.platform, c.subject, c.library, c.variant))):
            formats.check_name(path, name)
        detail = f"{_IMPORTED} {printable(c.detail).removeprefix(_IMPORTED).strip()}".strip()
        return replace(c, platform=c.platform and renamed(c.platform), detail=detail, cases=None)

    # Their label must not become the latest of ours, such as of a baseline.
    label = None
    if run.label:
        label = printable(f"imported-{run.label.removeprefix('imported-')}")[:MAX_LABEL_CHARACTERS]
    source = {"format": "pqlab", "run": run.run_id, "label": run.label}
    return RunRecords(
        replace(run, label=label),
        tuple(
            replace(mark(r, renamed(r.platform)), checks=tuple(map(check, r.checks))) for r in records.results
        ),
        tuple(map(check, records.checks)),
        (
            *(replace(p, name=renamed(p.name)) if p.scope == "platform" else p for p in records.provenance),
            Provenance("job", f"import of {printable(path.resolve().name)}", source),
        ),
        (_NOTICE, *(Notice(printable(notice.text)) for notice in records.notices)),
    )


def lacking(db: Database, theirs: RunRecords, raw: Sequence[RawOutput]) -> tuple[int | None, list[Record]]:
    """The run here that is theirs, if any, and what it lacks: it may have gone on since its import.

    An earlier import is retracted here if results that are ok in it have since been found invalid.
    """
    wanted = _figures(theirs)
    for run in foreign.runs_begun_like(db, theirs.run):
        ours = queries.load_run(db, run)
        has = _figures(ours)
        if is_import(ours) and not run.retracted_at and _having(ours, "ok") & _disproved(theirs):
            db.set_retracted(run.run_id)
            db.set_note(run.run_id, run.note or "It was imported again, after a build had failed a check.")
            continue
        if wanted <= has:
            return run.run_id, []
        if has <= wanted and is_import(ours):
            missing: list[Record] = []
            every: list[Result | Check] = [*theirs.results, *theirs.checks]
            for record in every:
                has[_figure(record)] -= 1
                if has[_figure(record)] < 0:
                    missing.append(record)
            kept = {output.name for output in queries.raw_outputs(db, run)}
            outputs = (output for output in raw if output.name not in kept)
            return run.run_id, [*missing, *theirs.provenance, *theirs.notices, *outputs]
    return None, [*theirs.results, *theirs.checks, *theirs.provenance, *theirs.notices, *raw]


def is_import(records: RunRecords) -> bool:
    return _NOTICE in records.notices


def _having(records: RunRecords, status: Status) -> set[object]:
    return {_figure(result) for result in records.results if result.status == status}


def _disproved(records: RunRecords) -> set[object]:
    return _having(records, "invalid") - _having(records, "ok")


def _figures(records: RunRecords) -> Counter[object]:
    loose = [check for check in records.checks if check.result_id is None]
    return Counter([*map(_figure, records.results), *map(_figure, loose)])


def _figure(record: Result | Check) -> object:
    """The same for a record and for its imported copy, even if a check has made one of them invalid."""
    if isinstance(record, Check):
        return record.platform, record.subject, record.name, record.verdict, record.passed, record.total
    was_measured = record.status in ("ok", "invalid")
    values = tuple(sample.value for sample in record.samples)
    return mark(record, record.platform).key, was_measured or record.status, values
