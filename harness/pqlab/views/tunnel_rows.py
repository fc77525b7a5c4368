"""What the terminal and the page both say of tunnels' results."""

from collections.abc import Callable, Iterator, Sequence

from pqlab.analysis.wording import ratio_text
from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.params import describe
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.stats import ratios
from pqlab.views.frame_rows import Table

# The params that tell apart the results of one run of one scenario. The others are the run's settings.
_PARTS = {
    "flow": "{}",
    "event": "after the {}",
    "frame": "frames of {} B",
    "layer": "layer {}",
    "host": "{}",
    "process": "{}",
    "under": "under {}",
}


def part(result: Result) -> str:
    """`gateway A, charon`."""
    params = dict(result.params) | ({"host": "the machine"} if result.params.get("host") == "all" else {})
    return joined(*(words.format(params[key]) for key, words in _PARTS.items() if key in params))


def settings(result: Result) -> str:
    return joined(*(describe(key, value) for key, value in result.params.items() if key not in _PARTS))


def against(result: Result, others: Sequence[Result]) -> str:
    """`-4.7% (-4.8% to -4.6%) against plain`, from their trials in the same rounds.

    A goodput or a cost per byte stands against that of the first scenario on its testbed. That one stands
    against its own on the first testbed, unless only one of the two is emulated.
    """
    if result.metric not in ("goodput", "cpu_per_byte") or result.status != "ok":
        return ""
    others = [other for other in others if other.status == "ok" and other.value]
    alike = [o for o in others if _kind(o) == _kind(result) and ratios.pairs(result, o)]
    first = next((other for other in alike if other.testbed == result.testbed), result)
    name = first.subject
    if first is result:
        first = next((other for other in alike if other.subject == result.subject), result)
        name = f"{first.subject} on {first.testbed}"
    if first is result:
        return ""
    return f"{ratio_text(ratios.of_results(result, first))} against {name}"


def _kind(result: Result) -> object:
    return result.operation, result.metric, result.origin, result.generator, result.params


def tables(results: Sequence[Result], figure: Callable[[Result], str]) -> Iterator[Table]:
    """For the terminal, a table for each set of settings. `figure` writes one result."""
    for shared, alike in grouped(results, settings).items():
        yield _table(shared, alike, figure)


def _table(shared: str, results: Sequence[Result], figure: Callable[[Result], str]) -> Table:
    """A testbed or a data plane that is the same in every row moves into the title."""
    columns: dict[str, list[str]] = {
        "Scenario": [result.subject for result in results],
        "Testbed": [result.testbed or "" for result in results],
        "Measure": [joined(f"{result.operation} {result.metric}", part(result)) for result in results],
        "Generator": [result.generator or "" for result in results],
        "Measured": [figure(result) for result in results],
        "Model (unexplained)": [_model(result) for result in results],
        "Limit": [result.bound or "" for result in results],
        "Change": [against(result, results) for result in results],
        "Data plane": [result.data_plane or "" for result in results],
    }
    if len(set(columns["Generator"]) - {""}) == 1:
        del columns["Generator"]
    title = "Tunnels"
    for heading, words in [("Testbed", " on {}"), ("Data plane", " (data plane {})")]:
        if len(values := set(columns[heading]) - {""}) == 1:
            title += words.format(*values)
            del columns[heading]
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return joined(title, shared, "with 95% intervals"), list(columns), rows


def _model(result: Result) -> str:
    if not result.expected:
        return ""
    text = units.format_value(result.expected, result.unit)
    if result.status != "ok" or result.value is None:
        return text
    return f"{text} ({units.format_percent(result.value / result.expected - 1, signed=True)})"
