"""What every section starts from: some runs, and their results under names that tell them apart."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from pqlab.analysis.history import History
from pqlab.model import comparable, kinds
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import COLUMNS
from pqlab.model.records import Facts, Result, Run, RunRecords, Scope
from pqlab.model.words import joined, run_name
from pqlab.views.entries import Entry
from pqlab.views.names import Namer, said_apart


class Page:
    def __init__(
        self, runs: Sequence[RunRecords], history: History | None = None, reference: str | None = None
    ) -> None:
        self.runs = runs
        self.history = history  # of the database that the runs are in
        self.reference = reference  # the run, platform or build that the user wants the others set against
        self.entries = list(self._entries())
        self._by_id = {entry.result.result_id: entry for entry in self.entries}

    def ok(self, kind: str | None = None) -> list[Entry]:
        """The only results that may be plotted or quoted. A paper's figure shows only in its study."""
        ours = (entry for entry in self.entries if "study" not in entry.result.params)
        return [entry for entry in ours if entry.result.status == "ok" and kind in (None, entry.result.kind)]

    def entry(self, result: Result) -> Entry:
        """Of a result on the page, or of one from an earlier run."""
        if result.result_id not in self._by_id:
            assert self.history
            whole, run = self.history.whole(result), self.history.runs[result.run]
            self._by_id[result.id] = Entry(whole, run, comparable.title(result), run_name(run))
        return self._by_id[result.result_id]

    def which(self, run: Run) -> str:
        """The run's name, where the page has several."""
        return run_name(run) if len(self.runs) > 1 else ""

    def facts(self, run_id: int, scope: Scope, name: str | None) -> Facts:
        """The provenance of a run on the page, or of an earlier one."""
        for records in self.runs:
            if records.run.run_id == run_id:
                return records.facts(scope, name)
        return self.history.provenance(run_id).get((scope, name or ""), {}) if self.history else {}

    def facts_of(self, scope: Scope, names: Iterable[str | None]) -> list[Facts]:
        """What each run on the page recorded of these."""
        wanted = distinct(names)
        return [facts for records in self.runs for name in wanted if (facts := records.facts(scope, name))]

    def _entries(self) -> Iterator[Entry]:
        every = [result for records in self.runs for result in records.results]
        namer = Namer(grouped(every, _likeness).values(), *COLUMNS, *said_apart())
        for records in self.runs:
            twins = grouped(records.results, lambda result: (result.key, result.status))
            build_ids = {key: {result.build_id for result in some} for key, some in twins.items()}
            seen: Counter[Hashable] = Counter()
            for result in records.results:
                key = result.key, result.status
                build_id = f"build {result.build_id!s:.8}" if len(build_ids[key]) > 1 else ""
                build = joined(result.build, build_id, self.which(records.run))
                seen[key, result.build_id] += 1
                count = seen[key, result.build_id]
                repeat = f"repeat {count}" if count > 1 else ""
                name = joined(comparable.title(result), namer.of(result))
                yield Entry(result, records.run, name, joined(build, repeat), build, repeat)


def is_imported(records: RunRecords) -> bool:
    """A check has no origin of its own. Each imported file has a part in its run's provenance."""
    return any(part.scope == "job" and part.name.startswith("import of ") for part in records.provenance)


def _likeness(result: Result) -> Hashable:
    subject = None if kinds.of(result).shares_params else result.subject
    return result.kind, subject, result.operation, result.metric, "study" in result.params
