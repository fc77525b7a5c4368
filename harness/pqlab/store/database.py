"""Opens the database, and writes to it. Each record is one transaction, so none is ever half written."""

import contextlib
import itertools
import json
import logging
import os
import shutil
import sqlite3
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from typing_extensions import Self

from pqlab import __version__
from pqlab.files import outputs
from pqlab.model.errors import InputError, PqlabError, full_disk, is_full_disk
from pqlab.model.records import Check, Interim, Notice, Provenance, RawOutput, Record, Result, RunState
from pqlab.model.verdicts import Verdict, worst
from pqlab.store import damage, failures
from pqlab.store.presence import Presence
from pqlab.store.schema import APPLICATION_ID, MIGRATIONS

log = logging.getLogger(__name__)

DEFAULT_PATH = Path("results.db")
MAX_LABEL_CHARACTERS = 500
_NOT_IN_A_LABEL = ("Cc", "Cs", "Zl", "Zp")  # controls, bytes that are not UTF-8, and line breaks
_WAIT_FOR_WRITER_SECONDS = 60
_SIGNS_OF_DAMAGE = (sqlite3.Error, zlib.error, ValueError, TypeError, LookupError, AttributeError)
_IN_OTHER_TABLES = ("samples", "series", "checks")


class Database:
    """Use it in a `with`. `pqlab.store.queries` reads it."""

    def __init__(self, path: Path, *, create: bool = False, read_only: bool = False) -> None:
        """Without `create`, a bundle's database and one that we may not write to are read-only too."""
        self.path = path
        is_new = not path.exists()
        if is_new and not create:
            raise InputError(f"{path}: there is no such database. Measure something first, or give --db.")
        with contextlib.ExitStack() as undo:
            try:
                if create:
                    outputs.make_folder(path.parent)
                self._presence = undo.enter_context(contextlib.closing(Presence(path)))
                self.connection = _connect(path)
                undo.callback(lambda: self.connection.close())
                if is_new:
                    outputs.hand_back(path)  # SQLite gives its journal to the same owner.
                if read_only or (not create and _is_to_stay_as_it_is(path)):
                    self._leave_file_alone()
                else:
                    self._migrate()
                self._mark_the_dead()
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                if is_full_disk(error):
                    raise
                if damage.says(error, "database disk image is malformed", "malformed database schema"):
                    raise self._damaged(error) from None
                raise InputError(f"{path}: cannot open it as a database: {error}.") from None
            self._resources = undo.pop_all()
        self._interim: dict[str, list[tuple[Result, Result]]] = {}  # each as it came, and as it is stored

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._resources:
            if error and damage.is_busy(error):
                raise PqlabError(f"{self.path}: another program keeps it locked. Try again later.") from None
            if isinstance(error, _SIGNS_OF_DAMAGE) and (finding := damage.find(self.connection)):
                raise self._damaged(finding) from None

    def _damaged(self, finding: object) -> InputError:
        return InputError(
            f"{self.path}: the database is damaged: {finding}. Restore it from a backup, or give another"
            " file with --db. `pqlab export RUN --format json` still saves any run that the damage spared."
        )

    def _leave_file_alone(self) -> None:
        """An older format is migrated in a temporary copy."""
        if self._format() < len(MIGRATIONS):
            with contextlib.closing(self.connection) as original:
                self.connection = _connect("")
                original.backup(self.connection)
            self._migrate(back_up=False)
        self.connection.execute("PRAGMA query_only = ON")

    def begin_run(self, *, label: str | None, command: Sequence[str], seed: int) -> int:
        check_label(label)
        row = {"label": label, "started_at": _now(), "state": "running", "seed": seed, "version": __version__}
        with self.transaction():
            run_id = self._insert("run", {**row, "command": json.dumps(list(command))})
            self._presence.show(run_id)
        return run_id

    def resume_run(self, run_id: int) -> None:
        with self.transaction():
            self._refuse_if_going_on(run_id, "resumed")
            self._presence.show(run_id)
            self.connection.execute(
                "UPDATE run SET state = 'running', finished_at = NULL WHERE run_id = ?", (run_id,)
            )

    def finish_run(self, run_id: int, state: RunState) -> None:
        with self.transaction():
            self.connection.execute(
                "UPDATE run SET state = ?, finished_at = ? WHERE run_id = ?", (state, _now(), run_id)
            )

    def set_accepted(self, run_id: int, accepted: bool = True) -> None:
        self._set(run_id, "accepted_at", _now() if accepted else None)

    def set_retracted(self, run_id: int, retracted: bool = True) -> None:
        with self.transaction():
            self._refuse_if_going_on(run_id, "retracted")
            self._set(run_id, "retracted_at", _now() if retracted else None)
            failures.refresh(self.connection)

    def set_label(self, run_id: int, label: str | None) -> None:
        check_label(label)
        self._set(run_id, "label", label)

    def set_note(self, run_id: int, note: str | None) -> None:
        self._set(run_id, "note", note and note.encode(errors="replace").decode())

    def set_verdict(self, run_id: int, verdict: Verdict | None) -> None:
        self._set(run_id, "verdict", verdict)

    def add_verdict(self, run_id: int, verdict: Verdict) -> None:
        """One more gate has judged the run, which keeps the worst verdict."""
        with self.transaction():
            query = "SELECT verdict FROM run WHERE run_id = ?"
            [earlier] = self.connection.execute(query, (run_id,)).fetchone()
            self.set_verdict(run_id, worst([earlier or verdict, verdict]))

    def delete_run(self, run_id: int) -> None:
        """Its id is never used again."""
        with self.transaction():
            self._refuse_if_going_on(run_id, "deleted")
            results = self.connection.execute("SELECT result_id FROM result WHERE run_id = ?", (run_id,))
            self.remove_results([result_id for (result_id,) in results])
            for table in ("verdict", "step", "provenance", "raw_output", "notice", "run"):
                self.connection.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
            failures.refresh(self.connection)

    def _set(self, run_id: int, column: str, value: str | None) -> None:
        with self.transaction():
            self.connection.execute(f"UPDATE run SET {column} = ? WHERE run_id = ?", (value, run_id))

    def _refuse_if_going_on(self, run_id: int, action: str) -> None:
        if self._presence.is_shown(run_id):
            raise InputError(f"{self.path}: run {run_id} is still going on, so it cannot be {action}.")

    def add(self, run_id: int, record: Record, step_id: int | None = None) -> Record:
        """Store a record, and return it as stored: a result gains its ids."""
        for given, stored in itertools.chain.from_iterable(self._interim.values()):
            if given is record:
                return stored
        with self.transaction():
            match record:
                case Result():
                    return self._add_result(replace(record, run_id=run_id), step_id)
                case Interim(key, results):
                    self.remove_results([old.id for _, old in self._interim.get(key, ())])
                    self._interim[key] = [
                        (result, self._add_result(replace(result, run_id=run_id), step_id))
                        for result in results
                    ]
                case Check():
                    self._insert("verdict", {**asdict(record), "run_id": run_id, "step_id": step_id})
                    if record.verdict == "fail" or failures.any_stands(self.connection, record.subject):
                        failures.refresh(self.connection)
                case Provenance(scope, name, facts):
                    row = {"run_id": run_id, "scope": scope, "name": name, "facts": _json(facts)}
                    self._insert("provenance", row, verb="REPLACE")
                    if scope == "build" and isinstance(code_id := facts.get("code_id"), str):
                        self._insert("build", {"build_id": name, "code_id": code_id}, "INSERT OR IGNORE")
                        failures.refresh(self.connection)
                case RawOutput(name, content):
                    deflated = zlib.compress(content)
                    self._insert("raw_output", {"run_id": run_id, "name": name, "deflated": deflated})
                case Notice(text):
                    self._insert("notice", {"run_id": run_id, "text": text}, verb="REPLACE")
        return record

    def remove_results(self, result_ids: Sequence[int]) -> None:
        with self.transaction():
            for table in ("sample", "point", "verdict", "result"):
                statement = f"DELETE FROM {table} WHERE result_id = ?"
                self.connection.executemany(statement, [(result_id,) for result_id in result_ids])

    def _add_result(self, result: Result, step_id: int | None) -> Result:
        row = {f.name: getattr(result, f.name) for f in fields(result) if f.name not in _IN_OTHER_TABLES}
        row |= {"result_id": None, "n": result.n, "step_id": step_id}
        row |= {"params": _json(result.params), "details": _json(result.details)}
        result_id = self._insert("result", row)
        self.connection.executemany(
            "INSERT INTO sample VALUES (?, ?, ?, ?)",
            [(result_id, seq, sample.pair_id, sample.value) for seq, sample in enumerate(result.samples)],
        )
        self.connection.executemany(
            "INSERT INTO point VALUES (?, ?, ?, ?)", [(result_id, p.seq, p.x, p.value) for p in result.series]
        )
        shared = {key: row[key] for key in ("platform", "subject", "library", "variant", "build_id")}
        checks = tuple(replace(check, result_id=result_id, **shared) for check in result.checks)
        for check in checks:
            self._insert("verdict", {**asdict(check), "run_id": result.run_id, "step_id": step_id})
        return replace(result, result_id=result_id, checks=checks)

    def _insert(self, table: str, row: Mapping[str, Any], verb: str = "INSERT") -> int:
        statement = f"{verb} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.connection.execute(statement, tuple(row.values())).lastrowid or 0

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written inside it is kept, or nothing. One inside another is a part of it."""
        if self.connection.in_transaction:
            yield
            return
        try:
            with self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.OperationalError as error:
            raise self._refusal(error) from None

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """All that is read inside it is of one moment, whoever else writes."""
        self.connection.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.connection.execute("RELEASE snapshot")

    def _refusal(self, error: sqlite3.OperationalError) -> Exception:
        if damage.says(error, "database or disk is full"):
            return full_disk(self.path)
        if damage.says(error, "attempt to write a readonly database"):
            return PqlabError(f"{self.path}: it is read-only, or belongs to a bundle. Work on a copy of it.")
        return PqlabError(f"{self.path}: cannot write to it: {error}.")

    def _mark_the_dead(self) -> None:
        """A run whose process was killed could not mark itself. When it ended is not known."""

        def dead() -> list[tuple[int]]:
            running = self.connection.execute("SELECT run_id FROM run WHERE state = 'running'").fetchall()
            return [(run_id,) for (run_id,) in running if not self._presence.is_shown(run_id)]

        if dead():
            with contextlib.suppress(PqlabError, OSError), self.transaction():  # We may only be able to read.
                self.connection.executemany("UPDATE run SET state = 'interrupted' WHERE run_id = ?", dead())

    def _migrate(self, *, back_up: bool = True) -> None:
        if self._format() == len(MIGRATIONS):
            return
        with self.transaction():
            found = self._format()  # Read again: another process may have been first.
            if back_up and 0 < found < len(MIGRATIONS):
                self._back_up(found)
            for migration in MIGRATIONS[found:]:
                for statement in migration:
                    self.connection.execute(statement)
            failures.refresh(self.connection)
            self.connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _back_up(self, found: int) -> None:
        """Nobody writes meanwhile, as we hold the right to. No earlier backup is overwritten."""
        stems = (f"{self.path.name}.format-{found}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        backup = next(path for stem in stems if not (path := self.path.with_name(f"{stem}.db")).exists())
        draft = backup.with_suffix(".part.db")
        draft.unlink(missing_ok=True)
        try:
            with (
                contextlib.closing(sqlite3.connect(self.path)) as reader,
                contextlib.closing(sqlite3.connect(draft)) as copy,
            ):
                shutil.copymode(self.path, draft)
                reader.backup(copy)
            outputs.hand_back(draft)
            draft.replace(backup)
        finally:
            draft.unlink(missing_ok=True)
        log.info(
            "Upgrading %s to format %d. A copy of the old file is in %s",
            self.path,
            len(MIGRATIONS),
            backup.name,
        )

    def _format(self) -> int:
        owner, version, objects = self.connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and (owner or version or objects):
            raise InputError(f"{self.path}: this is another program's database. Give another file with --db.")
        if version > len(MIGRATIONS):
            raise InputError(
                f"{self.path}: it has format {version}, and pqlab {__version__} reads up to"
                f" format {len(MIGRATIONS)}. Upgrade pqlab."
            )
        return int(version)


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_WAIT_FOR_WRITER_SECONDS, isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _is_to_stay_as_it_is(path: Path) -> bool:
    """A bundle's manifest has its database's hash."""
    if not all(os.access(each, os.W_OK) for each in (path, path.resolve().parent)):
        return True
    try:
        manifest = json.loads(path.with_name("manifest.json").read_bytes())
        return "pqlab" in manifest and path.name in manifest["files"]
    except (OSError, ValueError, TypeError, LookupError):
        return False


def check_label(label: str | None) -> None:
    if label is None:
        return
    if len(label) > MAX_LABEL_CHARACTERS:
        raise InputError(f"the label {label!r:.40} is over the limit of {MAX_LABEL_CHARACTERS} characters.")
    if any(unicodedata.category(char) in _NOT_IN_A_LABEL for char in label):
        raise InputError(f"the label {label!r} has a line break or a control character. Give plain text.")
    if not label.strip() or label.isdigit():
        raise InputError(f'the label "{label}" needs a letter, so that it cannot be taken for a run id.')


def _json(facts: Mapping[str, Any]) -> str:
    return json.dumps(dict(facts), sort_keys=True, default=str)


def _now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
