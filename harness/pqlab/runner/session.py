"""One run: where its records go, and how it ends."""

import contextlib
import functools
import json
import logging
import os
import secrets
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.files import outputs
from pqlab.hosts import scratch
from pqlab.measurements.base import Job
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check, Notice, Record, Result, RunRecords, Step
from pqlab.runner import folders
from pqlab.store import failures, queries, steps
from pqlab.store.database import Database

log = logging.getLogger(__name__)

_RUN_VARIABLE = "PQLAB_RUN"  # tells the keywords, in this process or another, which run to join


@dataclass(frozen=True)
class JobResult:
    """What one job added to a run."""

    results: Sequence[Result]
    checks: Sequence[Check]  # with the earlier failures that still stand against the builds that it checked
    fruitless: Sequence[str]  # what was asked for by name, and yielded nothing


class Session:
    def __init__(self, db: Database, run_id: int, folder: Path | None = None) -> None:
        """Join a run that has begun."""
        self.db = db
        self.run_id = run_id
        self._run = queries.find_run(db, str(run_id))
        self.seed = self._run.seed
        self._folder = folder
        self._warned: set[str] = set()
        self._step_id: int | None = None
        self._earlier: steps.Attempt | None = None

    @property
    def folder(self) -> Path:
        """For the report and logs."""
        if self._folder is None:
            self._folder = folders.claim(self.db.path, [self._run])
        return self._folder

    def leave_folder(self) -> None:
        if self._folder:
            folders.release_if_unused(self._folder)
            outputs.hand_back(self._folder)

    def measure(self, job: Job) -> JobResult:
        kept = self._store(job.records(self))
        results = [self._as_it_stands(record) for record in kept if isinstance(record, Result)]
        checks = [record for record in kept if isinstance(record, Check)]
        checks += list(queries.failures_elsewhere(self.db, checks))
        return JobResult(results, checks, job.fruitless(results, checks))

    def record(self, records: Iterable[Record]) -> list[Result]:
        """Returns the results among them."""
        return [self._as_it_stands(record) for record in self._store(records) if isinstance(record, Result)]

    def _store(self, records: Iterable[Record]) -> list[Result | Check]:
        """Each as it comes."""
        kept: list[Result | Check] = []
        try:
            for record in records:
                added = self.db.add(self.run_id, record, self._step_id)
                if isinstance(added, Result | Check):
                    kept.append(added)
                elif isinstance(added, Notice) and added.text not in self._warned:
                    self._warned.add(added.text)
                    log.warning(added.text)
        finally:
            if isinstance(records, Generator):
                records.close()  # So that it undoes its work now, if we were interrupted between records.
        return kept

    def standing_failure(self, build_id: str, subject: str) -> Check | None:
        return queries.standing_failure(self.db, build_id, subject)

    def _as_it_stands(self, result: Result) -> Result:
        if not failures.any_stands(self.db.connection):
            return result
        return next(iter(queries.results_where(self.db, "result_id = ?", [result.result_id])), result)

    def records(self) -> RunRecords:
        return queries.load_run(self.db, queries.find_run(self.db, str(self.run_id)))

    def begin_step(self, step: Step) -> None:
        self._step_id, self._earlier = step.step_id, steps.attempt(self.db, self.run_id, step)

    def drop_earlier_attempt(self) -> None:
        """A resumed step's old results stay until its new ones are there to be judged in their place."""
        if self._earlier:
            steps.remove(self.db, self._earlier)
        self._earlier = None

    def finish_step(self, step: Step) -> None:
        with self.db.transaction():
            self.drop_earlier_attempt()
            steps.save(self.db, self.run_id, [step])
        self._step_id = None

    def share(self) -> None:
        """From now on, `shared` gives this run, in this process and in those that it starts."""
        os.environ[_RUN_VARIABLE] = json.dumps([str(self.db.path.absolute()), self.run_id, str(self.folder)])


def shared() -> Session | None:
    return _join(os.environ[_RUN_VARIABLE]) if _RUN_VARIABLE in os.environ else None


@functools.cache
def _join(named: str) -> Session:
    path, run_id, folder = json.loads(named)
    return Session(Database(Path(path)), run_id, Path(folder))


@contextlib.contextmanager
def open_session(
    path: Path,
    *,
    label: str | None = None,
    seed: int | None = None,
    folder: Path | None = None,
    resume: int | None = None,
    command: Sequence[str] | None = None,
) -> Iterator[Session]:
    """Begin a run, or resume one. It is complete if the block ends without an exception."""
    scratch.sweep()
    with Database(path, create=True) as db:
        if resume:
            db.resume_run(run_id := resume)
        else:
            seed = secrets.randbelow(2**32) if seed is None else seed
            run_id = db.begin_run(label=label, command=command or ["pqlab", *sys.argv[1:]], seed=seed)
        session = Session(db, run_id, folder)
        try:
            yield session
        except BaseException:
            with contextlib.suppress(OSError, PqlabError):  # Then whoever next opens the database marks it.
                db.finish_run(run_id, "interrupted")
            raise
        finally:
            session.leave_folder()
        db.finish_run(run_id, "complete")


def stored(path: Path, run_id: int) -> RunRecords:
    """A run that has ended, as the database has it."""
    with Database(path) as db:
        return queries.load_run(db, queries.find_run(db, str(run_id)))
