"""Where counted instructions go, and what a cheaper Keccak permutation would gain."""

from collections.abc import Iterator, Sequence

from pqlab.builds.toolchain import SIMULATED_VARIANTS
from pqlab.microbench.parts import LABELS
from pqlab.model import comparable
from pqlab.model.groups import grouped
from pqlab.stats.intervals import Interval
from pqlab.views.blocks import Block, Heading, Section, folded
from pqlab.views.entries import Entry, by, having
from pqlab.views.page import Page
from pqlab.views.ratios import multiple_cell
from pqlab.views.tables import Amount, Content, Table, TableRow, Text, share_cell

_BY_PART = "Where the instructions go, and the speed-up from a cheaper permutation"
_WITH_INSTRUCTION = "With a Keccak instruction, and its loads and stores"
_BY_PART_WITH_IT = "Where the instructions go, with a Keccak instruction"


def sections(page: Page) -> Iterator[Section]:
    blocks: list[Block] = []
    for platform, entries in by(having(page.ok("micro"), counter="qemu"), "platform").items():
        simulated = [entry for entry in entries if entry.result.variant in SIMULATED_VARIANTS]
        real = [entry for entry in entries if entry.result.variant not in SIMULATED_VARIANTS]
        # A what-if goes with the count that it starts from. A simulated build has a count for each cost.
        operations = grouped(real, lambda e: (e.series, e.work.without("keccak_cost", "origin")))
        parts = [row for own in operations.values() for row in _by_part(own)]
        priced = grouped(simulated, lambda entry: (entry.series, entry.work))
        parts_left = [row for own in priced.values() for row in _by_part(own)]
        functions = [row for entry in entries for row in _by_function(entry)]
        blocks += [
            Heading(f"On {platform}", "emulated"),
            folded(Table(_BY_PART, parts, f"on {platform}"), is_open=not blocks),
            folded(Table(_WITH_INSTRUCTION, list(_gains(entries)), f"on {platform}"), is_open=not blocks),
            folded(Table(_BY_PART_WITH_IT, parts_left, f"on {platform}", is_headline=False)),
            folded(Table("The costliest functions", functions, f"on {platform}", is_headline=False)),
        ]
    yield Section("counts", "Instruction counts", blocks)


def _labels(total: Entry) -> dict[str, str]:
    return {"Algorithm": total.name, "Operation": total.result.operation, "Build": total.series}


def _gains(entries: Sequence[Entry]) -> Iterator[TableRow]:
    """Each simulated count, beside the same work in its library's builds that have a scalar permutation."""
    costs = [e for e in having(entries, metric="instructions") if e.result.operation not in comparable.ROLES]
    for alike in grouped(
        costs, lambda e: (e.run.run_id, e.work.without("variant", "origin", "keccak_cost"))
    ).values():
        simulated = having(alike, origin="simulated")
        for scalar in having(alike, origin="emulated") if simulated else ():
            row: dict[str, Content | list[Content]] = {**_labels(scalar), "Scalar Keccak": scalar}
            for entry in sorted(simulated, key=lambda entry: -entry.result.params["keccak_cost"]):
                gain = multiple_cell(Interval(scalar.value / entry.value), [entry])
                row[f"If it cost {entry.result.params['keccak_cost']:,}"] = [entry, gain]
            yield row


def _by_part(entries: Sequence[Entry]) -> Iterator[TableRow]:
    found = {entry.result.metric: entry for entry in entries}
    parts = {heading: found.get(f"instructions_{part}") for part, heading in LABELS.items()}
    if not (total := found.get("instructions")) or not total.value or not any(parts.values()):
        return
    cells = {
        heading: share_cell(part.value / total.value, [total, part])
        for heading, part in parts.items()
        if part
    }
    if number := found.get("keccak_permutations"):
        each = number.result.details.get("instructions_each")  # A CSV does not bring it.
        cells["Permutations"] = Text.quoting(
            number, f"{number.value:,.1f}" + (f" × {each:,.0f}" if each else "")
        )
    what_ifs = [entry for entry in having(entries, metric="speedup") if "keccak_cost" in entry.result.params]
    for speedup in sorted(what_ifs, key=lambda entry: -entry.result.params["keccak_cost"]):
        heading = f"If one cost {speedup.result.params['keccak_cost']:,}"
        cells[heading] = multiple_cell(Interval(speedup.value), [total, speedup])
    yield {**_labels(total), **cells}


def _by_function(total: Entry) -> Iterator[TableRow]:
    for function, part, mean in total.result.details.get("functions", ()):
        yield {
            **_labels(total),
            "Function": function,
            "Part": LABELS[part],
            "Instructions": Text(f"{mean:,.0f}", [total], amounts=[Amount(mean, "instructions")]),
            "Share": share_cell(mean / total.value, [total]),
        }
