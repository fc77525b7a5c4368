"""The errors that pqlab explains to its user. Any other exception is a bug."""

import difflib
import errno
import os
from collections.abc import Iterable
from enum import IntEnum

_MOST_CHOICES = 20  # that an error lists in full


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3

    @classmethod
    def worst(cls, statuses: Iterable["ExitStatus"]) -> "ExitStatus":
        best_first = [cls.OK, cls.INCONCLUSIVE, cls.FAILED, cls.BAD_INPUT]
        return max(statuses, key=best_first.index, default=cls.OK)


class PqlabError(Exception):
    """Something failed. The problem says what and where, and the remedy what to do."""

    exit_status = ExitStatus.FAILED

    def __init__(self, problem: str, remedy: str | None = None) -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy


class InputError(PqlabError):
    """Bad usage or a bad file."""

    exit_status = ExitStatus.BAD_INPUT


class UnavailableError(PqlabError):
    """This machine lacks a privilege or a program. The remedy says what would enable the work."""


class Inconclusive(PqlabError):
    """A claim could be neither shown nor refuted. Robot puts this name before the message."""

    exit_status = ExitStatus.INCONCLUSIVE


def full_disk(path: object) -> OSError:
    """No `PqlabError`, which would fail one result: it ends the run, as interrupted."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def is_full_disk(error: object) -> bool:
    """By its words, since it may come from a compiler, or through Robot."""
    return os.strerror(errno.ENOSPC) in str(error)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a mistyped one."""
    by_fold = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_fold, n=3, cutoff=0.55)
    if not nearest and len(by_fold) > _MOST_CHOICES:
        nearest = difflib.get_close_matches(name.casefold(), by_fold, n=3, cutoff=0)
    if nearest:
        return "Did you mean " + " or ".join(f'"{by_fold[match]}"' for match in nearest) + "?"
    return f"The choices are: {', '.join(by_fold.values()) or 'none'}."


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f'unknown {what} "{name}".', suggest(name, known))
