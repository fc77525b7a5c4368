"""What the terminal and the page both say of rapid rekeying."""

from collections.abc import Callable, Iterator, Sequence

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.params import describe
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.views.frame_rows import Table

_SWEPT = {"window": "", "rotate": "s", "load": "bit/s"}


def is_of_rekeying(result: Result) -> bool:
    return result.operation in ("rekeying", "ping", "recovery")


def is_simulated(result: Result) -> bool:
    return (result.origin, result.kind) == ("simulated", "tunnel")


def heading(result: Result) -> str:
    named = {"sas": "SAs", "memory": "Agent's memory", "returned": "Pings returned", "time": "Recovery"}
    return named.get(result.metric) or result.metric.replace("_", " ").capitalize()


def swept(result: Result, name: str) -> str:
    value = result.params.get(name, "")
    return units.format_value(value, _SWEPT[name]) if _SWEPT[name] else str(value)


def sweep_title(result: Result) -> str:
    link = [describe(key, v) for key, v in result.params.items() if key not in (*_SWEPT, "seconds")]
    return joined(*link, f"{result.details['runs']} runs of {result.params['seconds']} s")


def sweep_tables(results: Sequence[Result], figure: Callable[[Result], str]) -> Iterator[Table]:
    """For the terminal. The titles carry the marks that every cell would have."""

    def cell(result: Result) -> str:
        return figure(result).partition(" (")[0] if result.status == "ok" else "none"

    def cells(some: Sequence[Result], column: Callable[[Result], str], columns: Sequence[str]) -> list[str]:
        """A run may have several sweeps, which need not have the same settings."""
        return ["\n".join(distinct(cell(r) for r in some if column(r) == name)) for name in columns]

    def load(result: Result) -> str:
        return swept(result, "load")

    for title, alike in grouped(results, sweep_title).items():
        safe = [result for result in alike if result.metric == "safe_window"]
        rest = [result for result in alike if result.metric != "safe_window"]
        settings = grouped(
            rest, lambda result: tuple(swept(result, name) for name in ("rotate", "load", "window"))
        )
        headings, loads = distinct(map(heading, rest)), distinct(map(load, safe))
        yield (
            f"Rapid rekeying, simulated: {title}, with 95% intervals",
            ["Period", "Load", "Window", *headings],
            [[*setting, *cells(some, heading, headings)] for setting, some in settings.items()],
        )
        yield (
            "The smallest safe window of those simulated",
            ["Period", *loads],
            [
                [period, *cells(some, load, loads)]
                for period, some in grouped(safe, lambda r: swept(r, "rotate")).items()
            ],
        )
