"""A series of like results through the runs, and how each was measured."""

import functools
import json
from collections.abc import Sequence
from dataclasses import replace

from pqlab.analysis import changes, selectors
from pqlab.config.claims import Selector
from pqlab.model import comparable
from pqlab.model.errors import InputError
from pqlab.model.records import Facts, Result, RunRecords
from pqlab.store import foreign, queries, series
from pqlab.store.database import Database
from pqlab.store.series import SeriesPoint


def is_of_two_builds(result: Result) -> bool:
    """The ratio that a comparison or a gate measured. It has no series, as its reference changes."""
    return result.metric == "ratio" and "against_build_id" in result.details


class History:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.runs = {run.run_id: run for run in queries.runs(db)}
        self.records = functools.cache(self._records)
        self.figures = functools.cache(functools.partial(series.figures, db))
        self._cpus = functools.cache(self._read_cpus)
        self._machines = functools.cache(functools.partial(foreign.machines, db))
        self.provenance = functools.cache(self._read_provenance)

    @functools.cached_property
    def comparisons(self) -> set[int]:
        return series.comparisons(self.db)

    def chosen(self, selector: Selector, default: RunRecords) -> RunRecords:
        """The latest run that the selector names, if it names any."""
        wanted = {key: value for key, value in selector.items() if key in selectors.RUN_COLUMNS}
        if not wanted:
            return default
        for run in reversed(self.runs.values()):
            if selectors.is_of_run(wanted, run):
                return self.records(run.run_id)
        raise InputError(f"no run has {' and '.join(f'{key} {value!r}' for key, value in wanted.items())}.")

    def points(self, r: Result) -> dict[int, SeriesPoint]:
        """Its series' ok result in each run, oldest first. Of several in a run, the most like it."""

        @functools.cache
        def is_of_series(params: str) -> bool:
            return replace(r, params=json.loads(params)).key.series == r.key.series

        def likeness(point: SeriesPoint) -> tuple[bool, bool]:
            same_source = json.loads(point.params).get("source") == r.params.get("source")
            return same_source, (point.counter, point.data_plane) == (r.counter, r.data_plane)

        found: dict[int, SeriesPoint] = {}
        for point in series.points(self.db, r):
            rival = found.get(point.run_id)
            if is_of_series(point.params) and (rival is None or likeness(point) >= likeness(rival)):
                found[point.run_id] = point
        return found

    def whole(self, result: Result) -> Result:
        """A bare result, with its samples, checks and details."""
        return queries.results_where(self.db, "result_id = ?", [result.result_id])[0]

    def setting(self, result: Result) -> dict[str, object]:
        """What must not change if a difference is to be blamed on the code."""
        # A tunnel's hosts are its testbed's; a run may or may not also describe the controller.
        place = ("testbed", result.testbed) if result.testbed else ("platform", result.platform)
        own = {"counter": result.counter, "data plane": result.data_plane, "origin": result.origin}
        if result.origin == "imported":
            own["machine"] = self._machines(result.run).get(result.id)
        return {"CPU": self._cpus(result.run, place), **own}

    def unlike(self, old: Result, new: Result) -> str | None:
        """Why the two stored figures say nothing of the code, as a sentence."""
        if obstacle := comparable.obstacle(old, new):
            return obstacle
        settings = changes.between(self.setting(old), self.setting(new))
        if None in settings.get("machine", ()):  # Not every file says.
            del settings["machine"]
        changed = changes.describe(settings)
        return f"They were not measured alike: {'; '.join(changed)}." if changed else None

    def facts(self, result: Result) -> dict[str, object]:
        """Its provenance, flattened, under names such as `build compiler`."""
        provenance = self.provenance(result.run)
        found = changes.of_build(provenance.get(("build", result.build_id or result.build or ""), {}))
        found["source"] = result.params.get("source") or ("pinned" if result.build_id else None)
        for scope, name in (("platform", result.platform), ("testbed", result.testbed)):
            found.update(changes.flattened(scope, provenance.get((scope, name or ""), {})))
        return found | {"pqlab version": self.runs[result.run].version}

    def what_changed(self, old: Result, new: Result, earlier: Sequence[Result] = ()) -> list[str]:
        """In the build and the machine. `earlier` results show which facts change every night anyway."""
        restless = changes.restless([self.facts(result) for result in earlier], {0})
        # What a user's own tunnel used is in the details, which only a whole result has.
        before, after = (self.facts(r) | {"algorithms": r.details.get("algorithms")} for r in (old, new))
        changed = changes.between(before, after)
        if changes.COMMIT in changed:
            restless.add("source")  # A git source is named by its revision.
        return changes.describe({key: both for key, both in changed.items() if key not in restless})

    def _records(self, run_id: int) -> RunRecords:
        return queries.load_run(self.db, self.runs[run_id])

    def _read_cpus(self, run_id: int, place: tuple[str, str]) -> str | None:
        return " and ".join(cpus(self.provenance(run_id).get(place, {}))) or None

    def _read_provenance(self, run_id: int) -> dict[tuple[str, str], Facts]:
        return {(p.scope, p.name): p.facts for p in queries.provenance(self.db, self.runs[run_id])}


def cpus(facts: Facts) -> list[str]:
    """The CPU models that a platform's or a testbed's provenance names."""
    return sorted(
        {
            str(value)
            for key, value in changes.flattened("", facts)
            if key.endswith((" cpu", " cpu model")) and isinstance(value, str)
        }
    )
