"""What the baseline has, and a run lacks."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from pqlab.analysis import selectors
from pqlab.analysis.baselines import Lineage
from pqlab.analysis.verdicts import Finding
from pqlab.config.claims import Selector
from pqlab.model import comparable, metrics, words
from pqlab.model.key import ResultKey
from pqlab.model.records import Result, RunRecords
from pqlab.store import series

_RECENT_RUNS = 5  # whose results are expected too, since a label gains results after its baseline


def expected_runs(lineage: Lineage, baselines: Iterable[Result] = ()) -> list[int]:
    """The runs whose results the judged run must have, the latest first."""
    if lineage.named:
        return [lineage.named.run_id]
    accepted = lineage.accepted
    since = [run for run in lineage.runs.values() if not accepted or run.run_id >= accepted.run_id]
    used = {base.run_id for base in baselines}
    # Runs with no label may have nothing to do with each other.
    kin = [run for run in since if lineage.label or run.command == lineage.judged.command]
    recent = [run for run in kin if run.verdict != "fails"][-_RECENT_RUNS:]
    first = since[:1] if lineage.label else []
    return [run.run_id for run in reversed(since) if run.run_id in used or run in (*first, *recent)]


def findings(
    selector: Selector, records: RunRecords, lineage: Lineage, baselines: Iterable[Result], *, so_far: bool
) -> Iterator[Finding]:
    """One for each subject, build and cause. If `so_far`, the run is going on, and may yet measure some."""
    lacking: dict[Hashable, tuple[Result, str, bool]] = {}
    for run_id in expected_runs(lineage, baselines):
        theirs = lineage.history.figures(run_id)
        if lineage.is_own:
            has_imports = any(result.origin == "imported" for result in records.results)
            theirs = [result for result in theirs if result.origin != "imported" or has_imports]
        absent = _absent(theirs, records.results)
        wanted = [r for r in selectors.select(selector, absent) if _matters(r, selector, records.results)]
        states = series.step_states(lineage.history.db, run_id, records.run.run_id) if wanted else {}
        for old in wanted:
            state = states.get(old.result_id)
            if so_far and (state == "planned" or (state is None and _comes_later(old, theirs, absent))):
                continue
            key = old.key.series, old.build
            lacking.setdefault(key, (old, _why(old, records, state), state == "left out"))
    alike: dict[Hashable, list[tuple[Result, str, bool]]] = defaultdict(list)
    for old, why, is_left_out in lacking.values():
        alike[old.subject, old.build, old.place, why].append((old, why, is_left_out))
    for some in alike.values():
        old, why, is_left_out = some[0]
        yield Finding(
            verdict="inconclusive" if is_left_out else "fails",
            text=f"{_name([each[0] for each in some])} is missing, and run {old.run_id} has it. {why}",
            against=old,
            is_missing=True,
            basis=why,
        )


def _absent(theirs: Sequence[Result], ours: Sequence[Result]) -> list[Result]:
    """Another source may stand in for one, but not one source for two that were measured side by side."""
    old, new = _builds(theirs), _builds([result for result in ours if result.status == "ok"])
    thinned = {series for series, builds in old.items() if len(new[series]) < len(builds)}
    return [r for r in theirs if r.key.series in thinned and r.build not in new[r.key.series]]


def _builds(results: Sequence[Result]) -> dict[ResultKey, set[str | None]]:
    found = defaultdict(set)
    for result in results:
        found[result.key.series].add(result.build)
    return found


def _matters(old: Result, selector: Selector, ours: Sequence[Result]) -> bool:
    """A run may have too few inputs for a percentile, or no meter for energy, and lack nothing."""
    if "metric" in selector or metrics.of(old).is_headline:
        return True
    work = old.place, old.subject, old.operation, old.library, old.variant
    return not any((r.place, r.subject, r.operation, r.library, r.variant) == work for r in ours)


def _comes_later(old: Result, theirs: Sequence[Result], absent: Sequence[Result]) -> bool:
    """Whether its own run measured it after all that the judged run has so far in that place."""
    lacked = {result.result_id for result in absent}
    later = (r for r in theirs if r.place == old.place and r.id > old.id)
    return all(result.result_id in lacked for result in later)


def _why(old: Result, records: RunRecords, step_state: str | None) -> str:
    # What stopped early is stored under fewer names than a figure is.
    for new in records.results:
        same = (new.place, new.subject, new.library) == (old.place, old.subject, old.library)
        if same and new.status != "ok" and new.variant in (old.variant, None):
            return f"Now it {'was' if new.status == 'skipped' else 'is'} {new.status}: {new.reason}"
    if step_state == "left out":
        return "The budget left its test out."
    return "The run did not finish." if records.run.state == "interrupted" else "The run did not measure it."


def _name(results: Sequence[Result]) -> str:
    if len(results) == 1:
        return words.result_name(results[0])
    first = results[0]
    operations = ", ".join(dict.fromkeys(result.operation for result in results))
    return f"{comparable.title(first)} {operations} ({', '.join(filter(None, [first.build, first.place]))})"
