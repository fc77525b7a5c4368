"""Runs, platforms and builds against a reference."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pqlab.model import metrics
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, few, joined, listed
from pqlab.views import sides
from pqlab.views.blocks import Block, Fold, Menu, Paragraph, Quote, Section
from pqlab.views.entries import caveat
from pqlab.views.multiples import times
from pqlab.views.names import Namer
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio
from pqlab.views.sides import SideBySide
from pqlab.views.tables import Table, TableRow, Text

# With more sides and more cells than these, the page has only the chosen reference's table.
_MOST_VIEWS, _MOST_CELLS = 6, 5000
_MOST_NAMED = 3
_WAYS = {"faster": "faster", "better": "better", "tie": "tied", "slower": "slower", "worse": "worse"}
_VERBS = {"rate": "carries", "cost": "costs", "cost per byte": "costs"}
_INTRODUCTION = Paragraph(
    "Each figure is a multiple of the reference's: 0.80× is 80% of its cost, or of its rate. It is a tie if"
    " its interval has 1 in it, or if two timings are within 1%, which the luck of code layout can account"
    " for. The command pqlab compare settles a small difference."
)
_NO_MENU = Paragraph("There are too many for a menu. For another reference: pqlab report --reference NAME")


def sections(page: Page) -> Iterator[Section]:
    found, asked = sides.of(page), page.reference
    every = distinct(side for each in found for side in each.sides)
    if asked and not any(_is_named(side, asked) for side in every):
        raise InputError(f'"{asked}" is not among what is compared.', suggest(asked, every))
    blocks: list[Block] = [_INTRODUCTION]
    answers, unlike = [], list[Ratio]()
    for each in found:
        reference = _reference(each, asked)
        has_menu = len(each.sides) <= _MOST_VIEWS or len(each.sides) ** 2 * len(each.rows) <= _MOST_CELLS
        offered = distinct([reference, *each.sides]) if has_menu else [reference]
        menu = Menu("Reference", {side: table for side in offered if (table := _table(each, side)).rows})
        inside: list[Block] = [menu] if has_menu else [_NO_MENU, menu]
        blocks.append(Fold(joined(each.title, each.about), inside, each is found[0], is_heading=True))
        ratios = [pair for _, own in each.ratios(reference) for pair in own.items()]
        answers.append(_answer(each, reference, ratios))
        unlike += [ratio for _, ratio in ratios if ratio.unlike]
    ways = few(distinct(way for ratio in unlike for way in ratio.unlike))
    caution = f"In {counted(len(unlike), 'ratio')}, the sides may not have done the same work: {ways}."
    if found:
        yield Section("comparison", "Comparison", blocks, answers, cautions=[caution] if unlike else [])


def _is_named(side: str, name: str) -> bool:
    """`run 3 (vendor)` is also `3` and `vendor`, and `liboqs:avx2` also `liboqs`."""
    number, _, label = side.removeprefix("run ").partition(" (")
    spellings = [side, side.partition(":")[0], number, label.removesuffix(")")]
    return name.casefold() in map(str.casefold, spellings)


def _reference(compared: SideBySide, asked: str | None) -> str:
    """The one asked for; or the first run; or of builds, the one that is most often the fastest."""
    usable = [side for side in compared.sides if next(compared.ratios(side), None)]
    if named := [side for side in usable if asked and _is_named(side, asked)]:
        return min(named, key=len)
    if compared.title != "Builds":
        return usable[0]

    def wins(side: str) -> int:
        return sum(all(r.interval.value >= 1 for r in found.values()) for _, found in compared.ratios(side))

    return max(usable, key=wins)


def _table(compared: SideBySide, reference: str) -> Table:
    found = list(compared.ratios(reference))
    alike = grouped(
        (own for own, _ in found), lambda e: (e.name, e.result.operation, e.build, e.result.place)
    )
    namer = Namer([entry.result for entry in some] for some in alike.values())
    rows: list[TableRow] = []
    for own, ratios in found:
        result, names_builds = own.result, compared.title == "Platforms"
        note = joined(result.counter, result.build if names_builds else "")
        cells = dict.fromkeys([reference, *compared.sides], Text())
        cells[reference] = Text.quoting(own, note=note, scope={})  # No filter hides the reference.
        for side, ratio in ratios.items():
            metric = "" if ratio.bottom is own else f"by {ratio.top.result.metric}"
            cells[side] = ratio.cell(joined(metric, ratio.top.result.build if names_builds else ""))
        where = joined(result.build, result.place) if compared.title == "Runs" else ""
        subject = joined(own.name, namer.of(result))
        rows.append({"Subject": subject, "Operation": result.operation, "Where": where, **cells})
    return Table(f"{compared.title} against {reference}", rows, compared.about, is_headline=False)


def _answer(compared: SideBySide, reference: str, ratios: Sequence[tuple[str, Ratio]]) -> Quote:
    parts = []
    by_side = grouped(ratios, lambda p: (p[0], _VERBS.get(metrics.of(p[1].top.result).group, "has")))
    for (side, verb), own in list(by_side.items())[:_MOST_NAMED]:
        values = sorted(ratio.interval.value for _, ratio in own)
        ways = Counter(_WAYS.get(ratio.verdict, "undecided") for _, ratio in own)
        span = " to ".join(distinct(f"{times(value)}×" for value in (values[0], values[-1])))
        tally = ", ".join(f"{way} in {ways[way]}" for way in [*_WAYS.values(), "undecided"] if ways[way])
        parts.append(f"{side} {verb} {span} as much ({tally})")
    if rest := len(by_side) - len(parts):
        parts.append(f"the table has {rest} more")
    quoted = [entry for _, ratio in ratios for entry in ratio.sides]
    where = f" {compared.about}" if compared.title == "Builds" else ""
    return Quote(f"Against {reference}{where}, {listed(parts)}{caveat(quoted)}.", quoted)
