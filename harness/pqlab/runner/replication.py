"""Measures a bundle's work again, on this machine, and compares.

A bundle is a stranger's. So none of its commands, compilers, flags, sources, paths or hosts is used. It only
chooses among pqlab's own libraries, algorithms, emulators, testbeds and key sources, and gives them numbers.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pqlab import measurements
from pqlab.analysis.replication import Replication, is_compared
from pqlab.builds.spec import Spec
from pqlab.measurements.base import Repeat
from pqlab.model import words
from pqlab.model.errors import InputError, PqlabError
from pqlab.model.groups import distinct
from pqlab.model.records import RunRecords
from pqlab.model.verdicts import VerdictRow
from pqlab.model.words import joined
from pqlab.runner.session import Session

_UNREADABLE = (InputError, AttributeError, LookupError, TypeError, ValueError)  # not as pqlab writes them


def plan(published: RunRecords, own: Sequence[Spec]) -> list[Repeat]:
    results = list(filter(is_compared, published.results))
    try:
        found = [
            one for part in measurements.parts("repeat") for one in part.repeats(published, results, own)
        ]
    except _UNREADABLE as error:
        raise InputError(f"run {published.run.run_id}: its settings cannot be used: {error!s:.300}") from None
    taken = {result.result_id for repeat in found for result in repeat.results}
    if rest := [result for result in results if result.result_id not in taken]:
        found.append(Repeat(rest, "pqlab has no way to measure it again."))
    return found


def remeasure(
    session: Session, published: RunRecords, own: Sequence[Spec], tolerance: float
) -> list[VerdictRow]:
    """A row for each result that was compared, and one for each reason why some were not.

    `own` are the user's builds. Each stands in for a published one of its name with the same source files.
    """
    # The working folder may be the bundle's, where a file could pass for the user's lab file.
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as undo:
        undo.callback(os.chdir, Path.cwd())
        os.chdir(scratch)
        planned = plan(published, own)
        return [row for repeat in planned for row in _rows(session, published, repeat, tolerance)]


def _rows(session: Session, published: RunRecords, repeat: Repeat, tolerance: float) -> Iterator[VerdictRow]:
    subjects = distinct(result.subject for result in repeat.results)
    places = distinct(result.build or result.place for result in repeat.results)
    name = f"{joined(*subjects)} ({joined(*places)})"
    if isinstance(repeat.jobs, str):
        yield VerdictRow(name, "skipped", repeat.jobs)
        return
    try:
        again = [result for job in repeat.jobs for result in session.measure(job).results]
    except PqlabError as error:
        yield VerdictRow(name, "inconclusive", f"It could not be measured here: {error}")
        return
    findings = list(Replication(published, session.records(), tolerance).compare(repeat.results, again))
    yield from (
        VerdictRow(words.result_name(each.result), each.verdict, each.text)
        for each in findings
        if each.result
    )
    if not findings:
        yield VerdictRow(
            name,
            "skipped",
            "Timings are compared only as ratios, and nothing else was timed in the same rounds.",
        )
