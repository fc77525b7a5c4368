"""Puts names, counts and lists into sentences."""

from collections.abc import Sequence

from pqlab.model import comparable, params
from pqlab.model.records import Result, Run


def joined(*parts: str | None, sep: str = ", ") -> str:
    return sep.join(part for part in parts if part)


def listed(parts: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(part for part in (", ".join(parts[:-1]), *parts[-1:]) if part)


def few(names: Sequence[str]) -> str:
    """`a, b, c and 5 more`."""
    return listed(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"])


def span(counts: Sequence[int]) -> str:
    """`5 to 20`, or `5` if they all agree."""
    return f"{min(counts):,}" + (f" to {max(counts):,}" if max(counts) > min(counts) else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def run_name(run: Run) -> str:
    return f"run {run.run_id}" + (f" ({run.label})" if run.label else "")


def result_name(result: Result) -> str:
    """`ML-DSA-65 sign cycles (liboqs:avx2, local, message_bytes 32)`."""
    said = [params.describe(k, value) for k, value in result.params.items() if not params.of(k).is_said_apart]
    what = f"{comparable.title(result)} {result.operation} {result.metric}"
    return f"{what} ({joined(result.build, result.place, *said)})"


def printable(text: str) -> str:
    """Someone else's text, with nothing in it that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)
