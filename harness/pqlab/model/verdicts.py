"""Every word that a verdict can be, and what each means for the exit status."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from pqlab.model.errors import ExitStatus

Verdict = Literal["holds", "inconclusive", "fails"]  # on a claim or a run; the best first
CheckVerdict = Literal["pass", "fail", "skip"]
Comparison = Literal["slower", "faster", "same", "inconclusive", "added", "removed"]  # new against base
Status = Literal["ok", "invalid", "failed", "skipped"]  # of a result

Word = Verdict | Comparison | Status
_PASSING: tuple[Word, ...] = ("holds", "same", "faster", "ok")
_SKIPPED: tuple[Word, ...] = ("skipped", "added", "removed")


class VerdictRow(NamedTuple):
    """One line of what a gate, a comparison or a verification found."""

    name: str
    verdict: Word
    text: str
    lacks_results: bool = False  # Then it does not pass even where an inconclusive verdict is allowed.

    @property
    def counts_as(self) -> Verdict | None:
        """None if it was skipped. A word that is not known to pass fails."""
        if self.verdict == "inconclusive":
            return "inconclusive"
        if self.verdict in _SKIPPED and not self.lacks_results:
            return None
        return "holds" if self.verdict in _PASSING else "fails"


def rank(verdict: Verdict) -> int:
    """The worse, the higher."""
    return get_args(Verdict).index(verdict)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=rank)


def overall(rows: Iterable[VerdictRow]) -> Verdict:
    return worst(["holds", *(row.counts_as or "holds" for row in rows)])


def exit_status(rows: Sequence[VerdictRow], *, allow_inconclusive: bool = False) -> ExitStatus:
    if overall(rows) == "fails":
        return ExitStatus.FAILED
    open_rows = [row for row in rows if row.counts_as == "inconclusive"]
    if any(row.lacks_results or not allow_inconclusive for row in open_rows):
        return ExitStatus.INCONCLUSIVE
    return ExitStatus.OK
