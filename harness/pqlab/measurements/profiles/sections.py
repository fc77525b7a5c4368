"""Where each operation's time goes: its parts, and its costliest functions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.microbench.parts import LABELS
from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Quote, Section, folded
from pqlab.views.entries import Entry, by, caveat, having
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Page
from pqlab.views.tables import Amount, Content, Table, TableRow, Text

_NAMED = "share_named"
_PARTS = {f"share_{part}": label for part, label in LABELS.items()}
_IN_THE_TERMINAL = 3  # functions of each operation
_INTRODUCTION = Paragraph(
    "A timer interrupted each operation at random moments, in launches that timed nothing. A function's share"
    " is its own, without the functions that it calls. Functions are sorted into parts by their names."
)

Operation = Mapping[str, Entry]  # one operation's shares in one build, by metric


def sections(page: Page) -> Iterator[Section]:
    ours = [entry for entry in having(page.entries, kind="micro") if entry.result.metric in (_NAMED, *_PARTS)]
    blocks, answers = list[Block](), []
    for platform, entries in by(ours, "platform").items():
        alike = grouped(entries, lambda entry: (entry.series, entry.work)).values()
        every = [{entry.result.metric: entry for entry in own} for own in alike]
        operations = [own for own in every if _NAMED in own and own[_NAMED].result.status == "ok"]
        if not operations:
            continue
        first = operations[0][_NAMED].result
        machine = first.details.get("sampled_on")  # A CSV does not bring it.
        where = f"on {platform} ({machine})" if machine else f"on {platform}"
        split = [row for own in operations if (row := _by_part(own))]
        functions = [list(_by_function(own[_NAMED])) for own in operations]
        top = [row for rows in functions for row in rows[:_IN_THE_TERMINAL]]
        rest = [row for rows in functions for row in rows[_IN_THE_TERMINAL:]]
        blocks += [
            Heading(f"O{where[1:]}", names.origin(first)),
            Gallery(_plots(operations, where), "under one legend"),
            Table("Share of the time, by part", split, where),
            folded(Table("The costliest functions", top, where), is_open=not split),
            folded(Table("The next costliest functions", rest, where, is_headline=False)),
        ]
        if keccak := having(entries, metric="share_keccak", status="ok"):
            answers.append(_answer(keccak, where))
    yield Section("profiles", "Where the time goes", [_INTRODUCTION, *blocks] if blocks else [], answers)


def _labels(entry: Entry) -> dict[str, Content]:
    return {"Algorithm": entry.name, "Operation": entry.result.operation, "Build": entry.series}


def _by_part(operation: Operation) -> TableRow:
    shares = {label: operation[metric] for metric, label in _PARTS.items() if metric in operation}
    return {**_labels(operation[_NAMED]), **dict.fromkeys(_PARTS.values(), ""), **shares} if shares else {}


def _by_function(named: Entry) -> Iterator[TableRow]:
    for function, part, value, low, high in named.result.details.get("functions", ()):
        low, high = max(low, 0), min(high, 1)
        amounts = [Amount(value, "ratio", low, high)]
        share = Text(units.format_estimate(value, low, high, "ratio"), [named], amounts=amounts)
        yield {**_labels(named), "Function": function, "Part": LABELS.get(part, ""), "Share": share}


def _plots(operations: Sequence[Operation], where: str) -> Iterator[figures.Figure]:
    """One for each operation, with a group of bars for each algorithm and build."""
    shares = [
        replace(own[metric], name=joined(own[metric].series, own[metric].name), series=label)
        for metric, label in _PARTS.items()
        for own in operations
        if metric in own and own[metric].result.status == "ok"
    ]
    looks = figures.styles(shares)
    for operation, own in by(shares, "operation").items():
        yield interval_plot(operation, "share of the time", own, where, looks=looks, beside=shares)


def _answer(keccak: Sequence[Entry], where: str) -> Quote:
    ends = [extreme(keccak, key=lambda entry: entry.value) for extreme in (min, max)]
    said = distinct(
        f"{units.format_percent(end.value)} of {end.title} {end.result.operation} in {end.series}"
        for end in ends
    )
    share = f"from {said[0]} to {said[1]}" if len(said) > 1 else said[0]
    return Quote(f"O{where[1:]}, Keccak takes {share}{caveat(ends)}.", ends)
