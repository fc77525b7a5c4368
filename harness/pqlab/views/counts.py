"""Where counted instructions go, and what a cheaper Keccak permutation would gain."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from pqlab.model import comparable, units
from pqlab.model.records import Result
from pqlab.views.operations import Names

_PARTS = {"keccak": "Keccak", "ntt": "NTT", "sampling": "Sampling", "other": "The rest"}
Namer = Callable[[Result], tuple[str, str, str]]
Table = tuple[str, list[str], list[list[str]]]  # a title, headers and rows


def is_profile(result: Result) -> bool:
    """Whether it shows in these tables, rather than among the costs."""
    return result.metric.startswith("instructions_") or result.metric in ("keccak_permutations", "speedup")


def by_part(results: Sequence[Result]) -> Table:
    operations: dict[tuple[str, ...], dict[object, Result]] = defaultdict(dict)
    name = namer(results)
    for result in filter(_is_counted, results):
        operations[name(result)][result.params.get("keccak_cost", result.metric)] = result
    costs = sorted({r.params["keccak_cost"] for r in results if "keccak_cost" in r.params}, reverse=True)
    rows = []
    for labels, own in operations.items():
        if own.keys() >= {"instructions", *(f"instructions_{part}" for part in _PARTS)}:
            total = own["instructions"].value or 1
            shares = [units.format_percent((own[f"instructions_{p}"].value or 0) / total) for p in _PARTS]
            number = own.get("keccak_permutations")
            each = number and number.details.get("instructions_each")  # A CSV does not bring it.
            permutations = f"{number.value:,.1f} × {each:,.0f}" if number and each else ""
            speedups = [units.format_value(own[n].value or 0, "×") if n in own else "" for n in costs]
            rows.append([*labels, *shares, permutations, *speedups])
    headers = ["Algorithm", "Operation", "Build", *_PARTS.values(), "Permutations"]
    headers += [f"If one cost {cost:,}" for cost in costs]
    return (
        "Where the instructions go (emulated), and the speed-up from a cheaper permutation (simulated)",
        headers,
        rows,
    )


def by_function(results: Sequence[Result]) -> Table:
    name = namer(results)
    rows = [
        [
            *name(result),
            function,
            _PARTS[part],
            f"{mean:,.0f}",
            units.format_percent(mean / (result.value or 1)),
        ]
        for result in results
        for function, part, mean in result.details.get("functions", ())
    ]
    headers = ["Algorithm", "Operation", "Build", "Function", "Part", "Instructions", "Share"]
    return "The costliest functions (emulated)", headers, rows


def namer(results: Sequence[Result]) -> Namer:
    """Gives a row's algorithm, operation and build, with whatever tells it from another row."""
    counted = list(filter(_is_counted, results))
    operations, platforms = Names(counted), {result.platform for result in counted}
    builds = {(result.platform, result.build, result.subject, result.build_id) for result in counted}
    twins = Counter(build[:3] for build in builds)

    def name(result: Result) -> tuple[str, str, str]:
        build = result.build or ""
        if twins[result.platform, result.build, result.subject] > 1:
            build += f", build {result.build_id!s:.8}"
        if len(platforms) > 1:
            build += f" on {result.platform}"
        return comparable.title(result), operations.of(result), build

    return name


def _is_counted(result: Result) -> bool:
    return result.status == "ok" and result.counter == "qemu"
