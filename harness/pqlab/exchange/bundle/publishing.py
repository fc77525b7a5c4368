"""Writes a bundle, whole or not at all."""

import contextlib
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pqlab.config.lab import Lab
from pqlab.exchange.bundle import contents, drawing, manifest, patches, recompute
from pqlab.exchange.bundle.contents import Contents
from pqlab.exchange.bundle.privacy import Redactor
from pqlab.files import outputs
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.records import RawOutput, Run
from pqlab.model.words import counted
from pqlab.store import excerpt, queries
from pqlab.store.database import Database

log = logging.getLogger(__name__)

_MOST_QUOTED = 5


def publish(
    db: Database, runs: Sequence[Run], folder: Path, lab: Lab, hidden: Sequence[str] = ()
) -> Contents:
    """`hidden` are names to take out, beyond those that can be told for a user's or a host's."""
    try:
        earlier = _earlier_files(folder, db.path)
        outputs.make_folder(folder.absolute().parent)
        with tempfile.TemporaryDirectory(prefix=".pqlab-", dir=folder.absolute().parent) as scratch:
            made = _write(db, runs, Path(scratch), lab, hidden)
            _replace(folder, earlier, Path(scratch))
        outputs.hand_back(folder)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot write the bundle: {error.strerror}.") from None
    return made


def _write(db: Database, runs: Sequence[Run], draft: Path, lab: Lab, hidden: Sequence[str]) -> Contents:
    with Database(draft / manifest.DATABASE, create=True) as part:
        _copy(db, part, runs, lab, hidden)
        made = contents.of(part)
    if not any(result.status == "ok" for records in made.runs for result in records.results) and not any(
        records.checks for records in made.runs
    ):
        raise InputError(f"{db.path}: there is no result or check to publish. `pqlab show` says why.")
    faults = [f for records in made.runs for f in recompute.faults(records, made.raw[records.run.run_id])]
    if faults:
        lines = [f"{db.path}: it was changed after it was measured, so nothing was published.", *faults]
        raise PqlabError("\n".join(lines[: _MOST_QUOTED + 1]))
    figures = made.artifacts.figures
    log.info("Drawing %s", counted(len(figures), "figure"))
    pictures = {f"figures/{name}": picture for name, picture in drawing.draw(figures).items()}
    for name, content in {**made.files, **pictures}.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
    manifest.write(draft, [each.run.run_id for each in made.runs], drawing.versions() if figures else {})
    return made


def _copy(db: Database, part: Database, runs: Sequence[Run], lab: Lab, hidden: Sequence[str]) -> None:
    ids = [run.run_id for run in runs]
    results = [result for run_id in ids for result in queries.bare_results(db, "run_id = ?", [run_id])]
    redactor = Redactor({name for result in results for name in (result.library, result.variant) if name})
    redactor.learn_this_machine(lab, hidden)
    edits = _edits(db, runs)

    def learn(raw: RawOutput) -> None:
        redactor.raw(raw, redactor.learn)

    def redacted(raw: RawOutput) -> RawOutput | None:
        return None if patches.has_code(raw) else redactor.raw(raw, redactor.redact)

    with Database(Path(":memory:"), create=True) as rehearsal:
        excerpt.copy_runs(db, rehearsal, ids, redactor.learn, learn)
    excerpt.copy_runs(db, part, ids, redactor.redact, redacted)
    for run_id, listed in edits:
        part.add(run_id, RawOutput(listed.name, redactor.redact(listed.content.decode()).encode()))


def _edits(db: Database, runs: Sequence[Run]) -> list[tuple[int, RawOutput]]:
    found: dict[str, tuple[int, RawOutput | None]] = {}
    for run in runs:
        kept = {raw.name for raw in queries.raw_outputs(db, run)}  # It may have come from a bundle.
        for part in queries.provenance(db, run):
            for source in part.facts.get("sources", ()) if part.scope == "build" else ():
                if (name := patches.names_of(source)[0]) not in {*found, *kept}:
                    found[name] = run.run_id, patches.changed_files(source)
    return [(run_id, listed) for run_id, listed in found.values() if listed]


def _earlier_files(folder: Path, database: Path) -> list[str]:
    """Those of a bundle that is there already. Nothing else is ever overwritten."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: it is a file. A bundle is a folder.")
    if database.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder}: it holds {database}, which is being published. Name a new folder.")
    present = manifest.hashes(folder)
    listed = manifest.read(folder).files if (folder / manifest.NAME).exists() else {}
    for name, digest in present.items():
        if listed.get(name) != digest:
            raise InputError(f"{folder}: publishing there would lose {name}. Name a new or empty folder.")
    return list(present)


def _replace(folder: Path, earlier: Sequence[str], draft: Path) -> None:
    for name in earlier:
        (folder / name).unlink()
        with contextlib.suppress(OSError):
            (folder / name).parent.rmdir()
    for name in [*manifest.hashes(draft), manifest.NAME]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
