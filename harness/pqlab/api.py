"""The Python API. Its rows are dicts with the SQL views' columns, which pandas takes as they are."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

from pqlab import measurements
from pqlab.analysis import selectors
from pqlab.config import lab as lab_file
from pqlab.config.claims import Wanted
from pqlab.model.errors import InputError
from pqlab.model.errors import PqlabError as PqlabError
from pqlab.model.records import Bound, Evidence, Origin, Result, Run, RunState
from pqlab.model.verdicts import Status, Verdict
from pqlab.runner.session import open_session, stored
from pqlab.store import queries
from pqlab.store.database import DEFAULT_PATH, Database


class RunRow(TypedDict):
    run_id: int
    label: str | None
    started_at: str
    finished_at: str | None
    state: RunState
    verdict: Verdict | None
    note: str | None


class _Names(TypedDict):
    result_id: int
    run_id: int
    label: str | None
    platform: str
    testbed: str | None
    origin: Origin
    subject: str
    operation: str
    build: str | None
    metric: str
    unit: str
    counter: str | None
    params: dict[str, Any]
    evidence: Evidence
    disturbed: bool
    lower_bound: bool
    less_work: str | None


class ResultRow(_Names):
    started_at: str
    kind: str
    library: str | None
    variant: str | None
    build_id: str | None
    data_plane: str | None
    generator: str | None
    n: int
    value: float | None
    ci_low: float | None
    ci_high: float | None
    expected: float | None
    bound: Bound | None
    status: Status
    reason: str | None
    comparison: str | None


class SampleRow(_Names):
    seq: int
    pair_id: str | None
    value: float


class Results:
    """An open database. A run is named by its id or its label, and a selector is as in a claim's `of`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def runs(self) -> list[RunRow]:
        """Oldest first, less those that were retracted."""
        names = RunRow.__annotations__
        return [cast(RunRow, {name: getattr(run, name) for name in names}) for run in queries.runs(self._db)]

    def results(self, *runs: int | str, **selector: Wanted | list[Wanted]) -> list[ResultRow]:
        """Of these runs, or else of all."""
        return [_result_row(run, result) for run, result in self._selected(runs, selector)]

    def samples(self, *runs: int | str, **selector: Wanted | list[Wanted]) -> list[SampleRow]:
        """Those of the ok results. Samples of one round of an alternation share a `pair_id`."""
        rows = []
        for run, result in self._selected(runs, {**selector, "status": "ok"}):
            names = _columns(_Names, run, result)
            for seq, sample in enumerate(result.samples):
                rows.append(
                    cast(SampleRow, names | {"seq": seq, "pair_id": sample.pair_id, "value": sample.value})
                )
        return rows

    def _selected(
        self, names: tuple[int | str, ...], selector: dict[str, Wanted | list[Wanted]]
    ) -> Iterator[tuple[Run, Result]]:
        runs = [queries.find_run(self._db, str(name)) for name in names] or queries.runs(self._db)
        for run in filter(lambda run: selectors.is_of_run(selector, run), runs):
            results = queries.results_where(self._db, "run_id = ?", [run.run_id])
            selectors.check_keys(selector, results)
            yield from ((run, result) for result in selectors.select(selector, results))


@contextlib.contextmanager
def open(path: Path | str = DEFAULT_PATH) -> Iterator[Results]:
    """Opens a database, or a bundle's, for reading. The file is never changed."""
    with Database(Path(path), read_only=True) as db:
        yield Results(db)


@dataclass(frozen=True)
class Measured:
    run_id: int
    results: list[ResultRow]
    problems: list[str]  # each failed result or check, and each thing that was asked for and gave nothing


def measure(
    command: str,
    /,
    *,
    db: Path | str = DEFAULT_PATH,
    label: str | None = None,
    seed: int | None = None,
    lab: Path | str | None = None,
    **options: object,
) -> Measured:
    """Runs `bench`, `compare`, `conform`, `tls`, `tunnel` or `simulate`, and stores the run as they do."""
    if seed is not None and not 0 <= seed < 2**63:
        raise InputError(f"the seed must be from 0 to 2**63 - 1, not {seed}.")
    job = measurements.plan(command, lab_file.find(lab), **options)
    call = ["pqlab.measure", command, *(f"{name}={value}" for name, value in options.items())]
    with open_session(Path(db), label=label, seed=seed, command=call) as session:
        done = session.measure(job)
    records = stored(Path(db), session.run_id)
    problems = [f"{r.subject} is {r.status}: {r.reason}" for r in records.results if r.is_broken]
    problems += [f"{c.subject or c.platform} failed {c.name}: {c.brief}" for c in done.checks if c.is_fatal]
    problems += [f"Nothing was measured of {name}." for name in done.fruitless]
    rows = [_result_row(records.run, result) for result in records.results]
    return Measured(session.run_id, rows, list(dict.fromkeys(problems)))


def _result_row(run: Run, result: Result) -> ResultRow:
    return cast(ResultRow, _columns(ResultRow, run, result))


def _columns(row: type, run: Run, result: Result) -> dict[str, Any]:
    others = {"label": run.label, "started_at": run.started_at, **result.doubts}
    others |= {"disturbed": result.is_disturbed, "lower_bound": result.is_lower_bound}
    return {name: others[name] if name in others else getattr(result, name) for name in row.__annotations__}
